"""A request in the making: which optional fields it sends, and which value it tries for each field."""

from __future__ import annotations

import copy
import json
from dataclasses import dataclass, field
from typing import Any, Literal

from explorer.core.naming import JsonPath, is_id_name
from explorer.core.text import words
from explorer.discover import prose, values
from explorer.discover.catalog import Field, Source
from explorer.discover.references import References
from explorer.scenario.model import Step, Upload
from explorer.spec.model import Operation
from explorer.spec.schemas import Schema, properties_of, types_of

MAX_DEPTH = 4
MAX_FIELDS = 150

Place = Literal["body", "query", "header"]
Key = tuple[Place, JsonPath]

_ENABLING = frozenset({"init", "initialize", "enabled", "enable", "active", "published", "private"})
_OWN_HEADERS = frozenset({"authorization", "content-type", "accept", "cookie", "content-length", "host"})


@dataclass
class Choices:
    """The decisions that corrections revise."""

    sent: dict[Key, bool] = field(default_factory=dict)  # optional fields that are on or off
    option: dict[Key, int] = field(default_factory=dict)
    hinted: dict[Key, Any] = field(default_factory=dict)  # values and fields that an error message asked for
    everything: bool = False
    branch: int = 0

    def copy(self) -> Choices:
        return copy.deepcopy(self)


class RequestDraft:
    def __init__(self, operation: Operation, references: References, choices: Choices) -> None:
        self.fields: list[Field] = []
        self.sent: dict[Key, Field] = {}
        self.alternatives: dict[Key, int] = {}  # how many values there are to try
        self.branches = 1  # the most alternatives that any oneOf in it has
        self._operation = operation
        self._references = references
        self._choices = choices
        self.query = self._parameters("query")
        self.headers = {name: str(value) for name, value in self._parameters("header").items()}
        self.body = self._body()

    @property
    def sources(self) -> list[Source]:
        return [field.source for field in self.sent.values() if field.source]

    def step(self, **given: Any) -> Step:
        body = self._operation.body
        payload: dict[str, Any] = {"query": self.query, "headers": self.headers}
        if body and body.kind == "text":
            media_type = "application/octet-stream" if "*" in body.media_type else body.media_type
            payload |= {"text": "${unique()}", "headers": self.headers | {"Content-Type": media_type}}
        elif body and body.kind != "json" and isinstance(self.body, dict):
            files = {name: Upload() for name in self.body if _is_file(self.sent[("body", (name,))].schema)}
            form = {name: _form_value(value) for name, value in self.body.items() if name not in files}
            payload |= {"form": form, "files": files or None}
        else:
            payload["body"] = self.body
            if body and body.media_type.endswith("+json"):
                payload["headers"] = self.headers | {"Content-Type": body.media_type}
        return Step.model_validate(given | payload)

    def _parameters(self, place: Literal["query", "header"]) -> dict[str, Any]:
        found = {}
        for parameter in self._operation.parameters:
            if parameter.location == place and parameter.name.lower() not in _OWN_HEADERS:
                schema = prose.with_stated_limits(parameter.schema, parameter.description)
                key: Key = (place, (parameter.name,))
                wanted = self._choices.sent.get(key, parameter.required)
                value = self._value(key, schema, parameter.required, wanted)
                if wanted:
                    found[parameter.name] = value
        return found

    def _body(self) -> Any:
        body = self._operation.body
        hinted = {path[0]: value for (place, path), value in self._choices.hinted.items() if place == "body"}
        if not body:
            return None
        value = self._value(("body", ()), body.schema or {"type": "object"}, required=True, wanted=True)
        for name in hinted if isinstance(value, dict) else ():
            if not any(name in field.path for field in self.fields):  # the description forgot it
                value[name] = self._value(("body", (name,)), {}, required=True, wanted=True)
        return value

    def _value(self, key: Key, schema: Schema, required: bool, wanted: bool) -> Any:
        place, path = key
        schema = prose.with_stated_limits(self._branch(schema))
        name = next((part for part in reversed(path) if isinstance(part, str)), "")
        types, source = types_of(schema), None
        index = len(self.fields)
        if "object" in types and "enum" not in schema:
            value: Any = self._object(key, schema, wanted)
        elif "array" in types:
            items = schema.get("items") or {"type": "string"}
            count = max(1, min(int(schema.get("minItems", 1)), 20)) if len(path) < MAX_DEPTH else 0
            value = [self._value((place, (*path, 0)), items, True, wanted)] * count if count else []
        else:
            sources = self._references.sources(name, schema) if name and place != "header" else []
            options = [*(source.template for source in sources), *values.options(name, schema)]
            if self._choices.hinted.get(key) is not None:
                options.insert(0, self._choices.hinted[key])
            self.alternatives[key] = len(sources if sources and is_id_name(name) else options)
            value = options[min(self._choices.option.get(key, 0), len(options) - 1)]
            source = next((source for source in sources if value is source.template), None)
        if path:
            self.fields.insert(index, made := Field(place, path, schema, required, value, source))
            if wanted:
                self.sent[key] = made
        return value

    def _object(self, key: Key, schema: Schema, wanted: bool) -> dict[str, Any]:
        place, path = key
        properties, found = properties_of(schema), {}
        if not properties:
            is_free = schema.get("additionalProperties", True) in (True, {})
            return {"note": "${unique()}"} if is_free and path else {}
        for name, inner in properties.items():
            required = name in schema.get("required", ())
            too_many = not required and (len(path) >= MAX_DEPTH - 1 or len(self.fields) > MAX_FIELDS)
            if inner.get("readOnly") or too_many or len(path) > 2 * MAX_DEPTH:
                continue
            inner_key: Key = (place, (*path, name))
            enabling = _is_enabling(name, inner) and self._operation.method == "POST"
            default = required or enabling or (self._choices.everything and self._is_guessable(name, inner))
            is_sent = self._choices.sent.get(inner_key, default or _is_file(inner))
            if enabling and "boolean" in types_of(inner):
                inner = {**inner, "default": True}
            value = self._value(inner_key, inner, required, wanted and is_sent)
            if is_sent:
                found[name] = value
        return found

    def _is_guessable(self, name: str, schema: Schema) -> bool:
        """A made-up id would only be refused."""
        return not is_id_name(name) or bool(self._references.sources(name, schema.get("items") or schema))

    def _branch(self, schema: Schema) -> Schema:
        branches = [b for b in schema.get("oneOf") or schema.get("anyOf") or () if types_of(b) != {"null"}]
        if not branches:
            return schema
        self.branches = max(self.branches, len(branches))
        chosen = branches[self._choices.branch % len(branches)]
        rest = {key: value for key, value in schema.items() if key not in ("oneOf", "anyOf")}
        properties = properties_of(rest) | properties_of(chosen)
        required = [*rest.get("required", ()), *chosen.get("required", ())]
        return {**rest, **chosen, **({"properties": properties, "required": required} if properties else {})}


def _is_enabling(name: str, schema: Schema) -> bool:
    """An optional field without which a new thing may be empty, hidden from its owner or open to all."""
    parts = set(words(name))
    if "boolean" in types_of(schema):
        return bool(parts & _ENABLING) and len(parts) <= 2
    return bool(types_of(schema) & {"integer", "number"} and parts & (values.SUPPLIES | {"balance"}))


def _is_file(schema: Schema) -> bool:
    return schema.get("format") == "binary" or "contentMediaType" in schema


def _form_value(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, dict) else value
