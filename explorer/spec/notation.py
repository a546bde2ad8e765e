"""Schemas in a compact TypeScript-like notation."""

import json
from collections import Counter, deque
from typing import Any

from explorer.spec.schemas import NamedSchema, Schema, declared_types, is_nullable, types_of

_MAX_NESTING = 10
_MAX_EXAMPLE = 60
_MIN_SHARED_OBJECT = 80
_RANGES = {"Length": "len ", "Items": "items ", "Properties": "keys ", "Contains": "matches "}
_FLAGS = ("readOnly", "writeOnly", "uniqueItems", "deprecated")
_VALUES = ("multipleOf", "default", "dependentRequired", "contentMediaType", "contentEncoding")
_CONDITIONS = ("not", "if", "then", "else", "contains", "propertyNames")


def unwrapped(text: str) -> str:
    return " ".join(text.split())


def comment(text: str) -> str:
    return f" /* {unwrapped(text)} */" if text.strip() else ""


class Notation:
    """Writes schemas, referring to named ones by name and keeping them for `definitions`."""

    def __init__(self) -> None:
        self._names: dict[int, str] = {}
        self._taken: set[str] = set()
        self._undefined: deque[NamedSchema] = deque()
        self._open: list[int] = []
        self._objects: Counter[str] = Counter()

    def write(self, schema: Schema, description: str = "") -> str:
        """`description` is said of this use, beside whatever the schema says of itself."""
        if isinstance(schema, NamedSchema):
            base = schema.base
            text = self._name(base) + ("|null" if is_nullable(schema) and not is_nullable(base) else "")
            text += _tag(schema)
            own = {key: value for key, value in schema.items() if key not in base or base[key] is not value}
        else:
            text, own = self._shape(schema), schema
        return text + _notes(own, description)

    def definitions(self, budget: int) -> list[str]:
        """The named schemas, nearest first. Past those used directly, they stop at `budget` characters."""
        lines = [self._define() for _ in range(len(self._undefined))]
        while self._undefined and budget > 0:
            lines.append(self._define())
            budget -= len(lines[-1])
        if self._undefined:
            lines.append(f"({len(self._undefined)} more deeply nested types are not shown)")
        return lines

    def without_repeats(self, text: str) -> str:
        """The text with each long unnamed object that recurs in it defined once, under a made-up name."""
        repeated = [shape for shape, count in self._objects.items() if count > 1 and len(shape) >= _MIN_SHARED_OBJECT]
        for number, shape in enumerate(sorted(repeated, key=len, reverse=True), start=1):
            if text.count(shape) > 1:
                name = self._claim(f"T{number}")
                text = f"{text.replace(shape, name)}\ntype {name} = {shape}"
        return text

    def _claim(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _define(self) -> str:
        schema = self._undefined.popleft()
        return f"type {self._names[id(schema)]} = {self._shape(schema)}{_notes(schema)}"

    def _name(self, schema: NamedSchema) -> str:
        if id(schema) not in self._names:
            # Namespaces are long and rarely tell two types apart.
            short = schema.name.rpartition(".")[2]
            name = short if short[:1].isupper() and short not in self._taken else schema.name
            self._names[id(schema)] = self._claim(name)
            self._undefined.append(schema)
        return self._names[id(schema)]

    def _shape(self, schema: Schema) -> str:
        if id(schema) in self._open or len(self._open) >= _MAX_NESTING:
            return "..."
        self._open.append(id(schema))
        choices = [self._choice(schema[key]) for key in ("oneOf", "anyOf") if key in schema]
        says_more = not choices or any(key in schema for key in ("properties", "required", "items", "enum"))
        parts = [self._own_shape(schema)] if says_more or _has_untyped_branch(schema) else []
        parts += choices + [self.write(part) for part in schema.get("allOf", ())]
        text = parts[0] if len(parts) == 1 else " & ".join(f"({part})" for part in parts)
        text += "".join(f" {key}({self.write(schema[key])})" for key in _CONDITIONS if key in schema)
        for name, dependent in schema.get("dependentSchemas", {}).items():
            text += f" if({name} given) then({self.write(dependent)})"
        self._open.pop()
        return text

    def _choice(self, branches: list[Schema]) -> str:
        return " | ".join(dict.fromkeys(map(self.write, branches)))

    def _own_shape(self, schema: Schema) -> str:
        if "const" in schema:
            return _literal(schema["const"])
        if "enum" in schema:
            return "|".join(map(_literal, schema["enum"]))
        types = declared_types(schema) or sorted(types_of(schema))
        return "|".join(self._typed(name, schema) for name in types) or "any"

    def _typed(self, name: str, schema: Schema) -> str:
        if name == "object":
            return self._object(schema)
        if name != "array":
            return {"integer": "int", "boolean": "bool"}.get(name, name)
        items = self.write(schema.get("items", {}))
        if "prefixItems" in schema:
            return f"[{', '.join(map(self.write, schema['prefixItems']))}, ...{items}]"
        return f"{items}[]" if items.replace(".", "_").isidentifier() else f"({items})[]"

    def _object(self, schema: Schema) -> str:
        required, properties = schema.get("required", ()), schema.get("properties", {})
        fields = [f"{name}{'' if name in required else '?'}: {self.write(field)}" for name, field in properties.items()]
        fields += [name for name in required if name not in properties]
        fields += [f"[/{key}/]: {self.write(field)}" for key, field in schema.get("patternProperties", {}).items()]
        others = schema.get("additionalProperties", schema.get("unevaluatedProperties"))
        if isinstance(others, dict) and others:
            fields.append(f"[key]: {self.write(others)}")
        shape = f"{{{', '.join(fields)}}}"
        self._objects[shape] += 1
        if others is False:
            return f"{shape} closed"
        return shape if fields else "object"


def _tag(schema: NamedSchema) -> str:
    """The value of a discriminator that selects this use of a type."""
    usual = schema.base.get("properties", {})
    for name, field in schema.get("properties", {}).items():
        if "const" in field and "const" not in usual.get(name, {}):
            return f"({name}={_literal(field['const'])})"
    return ""


def _has_untyped_branch(schema: Schema) -> bool:
    return not all(types_of(branch) for key in ("oneOf", "anyOf") for branch in schema.get(key, ()))


def _notes(schema: Schema, description: str = "") -> str:
    notes = [schema["format"]] if "format" in schema else []
    notes += _range("", schema.get("minimum"), schema.get("maximum"))
    for key, sign in (("exclusiveMinimum", ">"), ("exclusiveMaximum", "<")):
        notes += [f"{sign}{schema[key]}"] if key in schema else []
    for suffix, label in _RANGES.items():
        notes += _range(label, schema.get(f"min{suffix}") or None, schema.get(f"max{suffix}"))
    if "pattern" in schema:
        notes.append(f"/{schema['pattern']}/")
    notes += [flag for flag in _FLAGS if schema.get(flag)]
    notes += [f"{key} {_literal(schema[key])}" for key in _VALUES if key in schema]
    if "propertyName" in schema.get("discriminator", ()):
        notes.append(f"by {schema['discriminator']['propertyName']}")
    notes += _example(schema)
    said = dict.fromkeys((description.strip(), schema.get("description", "").strip()))
    return "".join(f" {note}" for note in notes) + comment(" ".join(said))


def _range(label: str, low: float | None, high: float | None) -> list[str]:
    if low is None and high is None:
        return []
    return [label + "..".join("" if end is None else str(end).removesuffix(".0") for end in (low, high))]


def _example(schema: Schema) -> list[str]:
    """An example only of free text, whose look nothing else conveys."""
    first = next(iter(schema.get("examples", ())), None)
    if isinstance(first, str) and len(first) <= _MAX_EXAMPLE and not schema.keys() & {"enum", "const", "format"}:
        return [f"e.g. {_literal(first)}"]
    return []


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
