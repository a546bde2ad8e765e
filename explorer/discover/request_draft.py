"""A request in the making: which optional fields it sends, and which value it tries for each input."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from explorer.apimap.model import Address, Field, InputKey, Source, label_of
from explorer.core.json_paths import last_name
from explorer.core.naming import is_exclusive_flag
from explorer.core.text import words
from explorer.discover import dates
from explorer.discover.draft import constants_in
from explorer.discover.inputs import Input
from explorer.discover.instances import next_part
from explorer.discover.knowledge import Knowledge
from explorer.discover.references import References
from explorer.discover.uploads import is_upload, uploads
from explorer.scenario import templates
from explorer.scenario.model import Step
from explorer.spec import prose, values
from explorer.spec.model import Operation
from explorer.spec.schemas import Schema, is_nullable, properties_of, types_of

MAX_DEPTH = 4
MAX_FIELDS = 150
SHARED_TEXT = "sample"  # by which one input names an entry of a list in the same request

_ENABLING = frozenset({"init", "initialize", "enabled", "enable", "active", "published", "private"})
_OWN_HEADERS = frozenset({"authorization", "content-type", "accept", "cookie", "content-length", "host"})


@dataclass(frozen=True)
class Choices:
    """The decisions that a search revises."""

    sent: Mapping[InputKey, bool] = field(default_factory=dict)  # optional fields that are on or off
    values: Mapping[InputKey, Source] = field(default_factory=dict)
    undeclared: tuple[str, ...] = ()  # fields that the description forgot
    everything: bool = False
    all_fresh: bool = False  # fresh text even where there is an example
    branch: int = 0
    timing: int = 0

    def sending(self, keys: list[InputKey]) -> Choices:
        """With these fields on, and all that hold them."""
        holders = {(place, path[:end]): True for place, path in keys for end in range(1, len(path) + 1)}
        return replace(self, sent={**self.sent, **holders})

    def without(self, keys: list[InputKey]) -> Choices:
        return replace(self, sent={**self.sent, **dict.fromkeys(keys, False)})

    def with_value(self, key: InputKey, source: Source) -> Choices:
        return replace(self.sending([key]), values={**self.values, key: source})


class RequestDraft:
    def __init__(self, known: Knowledge, operation: Operation, address: Address, actor: str, choices: Choices) -> None:
        self.operation = operation
        self.references = References(known, operation, address, actor)
        self.fields: list[Field] = []
        self.sent: dict[InputKey, Field] = {}
        self.inputs: dict[InputKey, Input] = {}  # the fields that hold one plain value
        self.files: set[InputKey] = set()
        self.dates: set[InputKey] = set()
        self.branches = 1  # the most alternatives that any oneOf in it has
        self.branching: list[InputKey] = []  # the inputs that have alternatives
        self._config = known.config
        self._map = known.api_map
        self._tenant_headers = known.tenant_headers
        self._foreign_names = known.foreign_names
        self._choices = choices
        self._references_drafted = known.api_map.outline.facts[operation.key].references
        self._parameters = {place: self._parameters_in(place) for place in ("header", "cookie", "query")}
        self.body = self._body()

    @property
    def sources(self) -> list[Source]:
        return [field.source for field in self.sent.values() if field.source]

    def step(self, **given: Any) -> Step:
        body = self.operation.body
        parts: dict[str, Any] = {
            "query": self._parameters["query"],
            "headers": self._parameters["header"],
            "cookies": self._parameters["cookie"],
        }
        if body and body.kind == "text":
            parts["text"] = self.body if isinstance(self.body, str) else "${unique()}"
        elif body and body.kind != "json" and isinstance(self.body, dict):
            uploaded = {path[0] for _, path in self.files}
            parts["form"] = {name: value for name, value in self.body.items() if name not in uploaded}
            parts["files"] = {name: value for name, value in self.body.items() if name in uploaded} or None
        else:
            parts["body"] = self.body
        return Step.model_validate(given | parts)

    def plain_options(self, wanted: Input) -> list[Any]:
        """Values that refer to nothing, best first."""
        if (wanted.place, wanted.path) in self.files:
            return uploads(f"{wanted.schema} {prose.text_of(self.operation)} {self.operation.body}")
        nothing = [None] if wanted.place == "body" and wanted.may_be_null else []
        if self.names_a_record(wanted) and types_of(wanted.schema) & {"integer", "number"}:
            return [*nothing, values.absent_key(wanted.schema)]  # a small number would name somebody's record
        if is_exclusive_flag(wanted.name) and "boolean" in types_of(wanted.schema):
            return [False]
        options = values.options(wanted.name, wanted.schema)
        options = [o for o in options if "enum" in wanted.schema or str(o) not in self._foreign_names] or options
        options = [*nothing, *options] if wanted.is_plainly_a_key else [*options, *nothing]
        return sorted(options, key=lambda option: not values.is_fresh(option)) if self._choices.all_fresh else options

    def names_a_record(self, wanted: Input) -> bool:
        is_drafted = label_of(wanted.path).removesuffix("[]") in self._references_drafted
        return wanted.can_refer and (wanted.is_plainly_a_key or is_drafted)

    def _parameters_in(self, place: Literal["query", "header", "cookie"]) -> dict[str, Any]:
        schemas, required = {}, []
        for parameter in self.operation.parameters:
            if parameter.location == place and not (place == "header" and parameter.name.lower() in _OWN_HEADERS):
                limited = prose.with_stated_limits(parameter.schema, parameter.description)
                schemas[parameter.name] = values.described(limited, parameter.description)
                required += [parameter.name] if parameter.required else []
        for chosen_place, path in self._choices.values:
            if chosen_place == place:  # a standard header, which a description need not list
                schemas.setdefault(str(path[0]), {"type": "string"})
        return self._members((place, ()), schemas, required, wanted=True)

    def _body(self) -> Any:
        body = self.operation.body
        if not body:
            return self._members(("body", ()), {}, [], wanted=True) or None
        default: Schema = {"type": "string" if body.kind == "text" else "object"}
        return self._value(Input("body", (), body.schema or default, required=True), wanted=True)

    def _value(self, given: Input, wanted: bool, moment: str | None = None) -> Any:
        assert given.place != "path"
        key: InputKey = (given.place, given.path)
        may_be_null = given.required and is_nullable(given.schema)
        if given.path and len(_branches(given.schema)) > 1:
            self.branching.append(key)
        given = replace(given, schema=prose.with_stated_limits(self._branch(given.schema)), may_be_null=may_be_null)
        types, index = types_of(given.schema), len(self.fields)
        source = self._fixed(key) or self._choices.values.get(key)
        if source is None and "object" in types and "enum" not in given.schema:
            source = Source(self._object(key, given.schema, wanted))
        elif source is None and "array" in types:
            source = Source(self._array(given, wanted))
        else:
            source = self._scalar(key, given, source, moment)
            if wanted:
                self.references.take(given, source)
        if given.path:
            reference = source if source.is_reference else None
            is_inferred = given.name in self._choices.undeclared
            drafted = Field(*key, given.schema, given.required, source.template, reference, is_inferred)
            self.fields.insert(index, drafted)
            if wanted:
                self.sent[key] = drafted
        return source.template

    def _fixed(self, key: InputKey) -> Source | None:
        if not key[1] or isinstance(key[1][-1], int):
            return None
        for name in (label_of(key[1]), last_name(key[1])):
            if (value := self._config.value_for(self.operation.key, name)) is not None:
                return Source(templates.escape(value), is_fixed=True, is_borrowed=True)
        return None

    def _scalar(self, key: InputKey, given: Input, chosen: Source | None, moment: str | None) -> Source:
        self.inputs[key] = given
        if given.place == "body" and self._is_file(given.schema):
            self.files.add(key)
        elif moment:
            self.dates.add(key)
            return chosen or Source(moment)
        elif not chosen and given.name:
            chosen = next(iter(self.references.likely(given)), None)
        return chosen or Source(self.plain_options(given)[0])

    def _array(self, given: Input, wanted: bool) -> list[Any]:
        if len(given.path) >= MAX_DEPTH + 2 or (len(given.path) >= MAX_DEPTH and not given.required):
            return []
        items = given.schema.get("items") or {"type": "string"}
        count = max(1, min(int(given.schema.get("minItems", 1)), 20))
        first = self._value(replace(given, path=(*given.path, 0), schema=items, required=True), wanted)
        choices = [choice for choice in templates.escape(items.get("enum", [])) if choice != first]
        later = templates.map_strings(first, self._in_a_later_entry)
        return [first, *choices, *[later] * count][:count]

    def _in_a_later_entry(self, text: str) -> str:
        """Entries seldom may be alike: where the first names a record's first part, the others name its second."""
        if text == SHARED_TEXT:
            return "${unique()}"
        return next_part(self._map, text) or text

    def _object(self, key: InputKey, schema: Schema, wanted: bool) -> dict[str, Any]:
        properties, others = properties_of(schema), schema.get("additionalProperties", True)
        if not properties and isinstance(others, dict) and others:  # a map, whose keys may be a fixed few
            names = schema.get("propertyNames", {}).get("enum", ["note"])
            properties = {name: others for name in names if isinstance(name, str)}
        elif not properties and key[1]:
            return {"note": "${unique()}"} if others is not False else {}
        writable = {name: inner for name, inner in properties.items() if not inner.get("readOnly")}
        return self._members(key, writable, list(schema.get("required", ())), wanted)

    def _members(self, key: InputKey, schemas: dict[str, Schema], required: list[str], wanted: bool) -> dict[str, Any]:
        place, path = key
        if key in (("body", ()), ("body", (0,))):
            required = [*required, *self._choices.undeclared]
            schemas = {name: {} for name in self._choices.undeclared} | schemas
        moments = dates.schedule(schemas, required, dates.TIMINGS[self._choices.timing])
        siblings = tuple(constants_in(schemas))
        found = {}
        for name in sorted(schemas, key=lambda name: name not in required):  # so that they choose the parents
            too_many = len(path) >= MAX_DEPTH - 1 or len(self.fields) > MAX_FIELDS
            if (too_many and name not in required) or len(path) > 2 * MAX_DEPTH:
                continue
            member = Input(place, (*path, name), schemas[name], name in required, siblings)
            if self._is_enabling(member) and "boolean" in types_of(member.schema):
                member = replace(member, schema={**member.schema, "default": True})
            is_sent = self._choices.sent.get((place, member.path), self._is_sent_at_first(member))
            value = self._value(member, wanted and is_sent, moments.get(name))
            if is_sent:
                found[name] = value
        return {name: found[name] for name in schemas if name in found}

    def _is_sent_at_first(self, member: Input) -> bool:
        assert member.place != "path"
        if member.required or self._fixed((member.place, member.path)):
            return True
        if member.place != "body":
            return member.place == "header" and member.name in self._tenant_headers
        is_file = self._is_file(member.schema) and member.schema.get("format") != "uri"
        return is_file or self._is_enabling(member) or (self._choices.everything and self._is_guessable(member))

    def _is_file(self, schema: Schema) -> bool:
        body = self.operation.body
        return bool(body and body.kind == "multipart") and is_upload(schema)

    def _is_guessable(self, member: Input) -> bool:
        """A made-up id would only be refused."""
        single = replace(member, schema=self._branch(member.schema.get("items") or member.schema))
        return not self.names_a_record(single) or bool(self.references.likely(single))

    def _is_enabling(self, member: Input) -> bool:
        """An optional field without which a new record may be empty, hidden from its owner or open to all."""
        if self.operation.method != "POST" or member.place != "body":
            return False
        parts, types = set(words(member.name)), types_of(member.schema)
        if "boolean" in types:
            return bool(parts & _ENABLING) and len(parts) <= 2
        return bool(types & {"integer", "number"} and parts & (values.SUPPLIES | {"balance"}))

    def _branch(self, schema: Schema) -> Schema:
        branches = _branches(schema)
        if not branches:
            return schema
        self.branches = max(self.branches, len(branches))
        return values.with_branch(schema, branches[self._choices.branch % len(branches)])


def _branches(schema: Schema) -> list[Schema]:
    return [branch for branch in schema.get("oneOf") or schema.get("anyOf") or () if types_of(branch) != {"null"}]
