"""Checking values against normalised schemas."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import jsonschema_rs

from explorer.spec.keywords import ANNOTATIONS
from explorer.spec.patterns import ENGINE, portable
from explorer.spec.schemas import (
    SUBSCHEMA,
    SUBSCHEMA_LISTS,
    SUBSCHEMA_MAPS,
    Schema,
    as_written,
    declared_types,
    properties_of,
)

Direction = Literal["request", "response"]

_MAX_MESSAGE = 240
_NOT_SENT = {"request": "readOnly", "response": "writeOnly"}
_IGNORED = ANNOTATIONS - {"format"}


@dataclass(frozen=True)
class Violation:
    """`path` leads to the offending value; for a missing property, to the object that lacks it."""

    path: tuple[str | int, ...]
    keyword: str
    message: str
    missing: str = ""  # the required property


def violations(schema: Schema, value: Any, direction: Direction, formats: bool = False) -> list[Violation]:
    """How a JSON value breaks a schema. Empty, too, where the schema or the value cannot be judged."""
    validator = _validator(ByIdentity(schema), direction, formats)
    if validator is None:
        return []
    try:
        errors = list(validator.iter_errors(value))
    except ValueError:
        return []
    return [_violation(error) for error in errors]


def _violation(error: jsonschema_rs.ValidationError) -> Violation:
    kind = error.kind
    missing = kind.property if isinstance(kind, jsonschema_rs.ValidationErrorKind.Required) else ""
    return Violation(tuple(error.instance_path), kind.name, _shortened(error.message), missing)


def _shortened(message: str) -> str:
    """A message starts with the whole value and ends with the reason, so the middle goes."""
    half = _MAX_MESSAGE // 2
    return message if len(message) <= _MAX_MESSAGE else f"{message[:half]}...{message[-half:]}"


@dataclass(frozen=True, eq=False)
class ByIdentity:
    schema: Schema

    def __hash__(self) -> int:
        return id(self.schema)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByIdentity) and other.schema is self.schema


@lru_cache(maxsize=256)
def _validator(key: ByIdentity, direction: Direction, formats: bool) -> jsonschema_rs.Draft202012Validator | None:
    try:
        document = _Unroller(_NOT_SENT[direction]).document(key.schema)
        return jsonschema_rs.Draft202012Validator(
            document, validate_formats=formats, retriever=_refuse, pattern_options=ENGINE
        )
    except (ValueError, jsonschema_rs.ReferencingError):
        return None


def _refuse(uri: str) -> Any:
    raise LookupError(uri)


class _Unroller:
    """Turns a cyclic graph back into a document with `$defs`."""

    def __init__(self, not_sent: str) -> None:
        self._not_sent = not_sent
        self._numbers: dict[int, int] = {}
        self._found: list[Schema] = []

    def document(self, root: Schema) -> Schema:
        reference = self._subschema(root)
        # The list grows while it is walked.
        definitions = {str(number): self._level(schema) for number, schema in enumerate(self._found)}
        return {**reference, "$defs": definitions}

    def _subschema(self, schema: Any) -> Any:
        if isinstance(schema, bool):
            return schema
        if all(schema.keys().isdisjoint(keys) for keys in (SUBSCHEMA, SUBSCHEMA_LISTS, SUBSCHEMA_MAPS)):
            return self._level(schema)
        if id(schema) not in self._numbers:
            self._numbers[id(schema)] = len(self._found)
            self._found.append(schema)
        return {"$ref": f"#/$defs/{self._numbers[id(schema)]}"}

    def _level(self, schema: Schema) -> Schema:
        schema = as_written(schema)
        level = {key: self._keyword(key, value) for key, value in schema.items() if key not in _IGNORED}
        if "required" in level:
            properties = properties_of(schema)
            unsent = {name for name, field in properties.items() if field.get(self._not_sent)}
            level["required"] = [name for name in level["required"] if name not in unsent]
        if "discriminator" in schema and "oneOf" in level and "anyOf" not in level:
            # The discriminator tells the branches apart, so they are often written to overlap.
            level["anyOf"] = level.pop("oneOf")
        if "null" in declared_types(schema) and not level.keys().isdisjoint(SUBSCHEMA_LISTS):
            return {"if": {"type": "null"}, "else": level}
        return level

    def _keyword(self, key: str, value: Any) -> Any:
        if key == "pattern":
            return portable(value)
        if key == "patternProperties":
            return {portable(pattern): self._subschema(child) for pattern, child in value.items()}
        if key in SUBSCHEMA_MAPS:
            return {name: self._subschema(child) for name, child in value.items()}
        if key in SUBSCHEMA_LISTS:
            return [self._subschema(child) for child in value]
        return self._subschema(value) if key in SUBSCHEMA else value
