"""Turning a description's schemas into a graph of plain JSON Schema 2020-12 with no references."""

import threading
from typing import Any

from explorer.spec.discriminators import CHOICES, tag_branches, tag_heir
from explorer.spec.keywords import is_null, merged, modernised, spell_out_null
from explorer.spec.parsing import mapping, sequence
from explorer.spec.references import References, name_of
from explorer.spec.schemas import SUBSCHEMA, SUBSCHEMA_LISTS, SUBSCHEMA_MAPS, NamedSchema, Schema

_MAX_INHERITANCE = 60
_STRUCTURE = SUBSCHEMA | SUBSCHEMA_LISTS | SUBSCHEMA_MAPS | {"required", "enum", "const", "$ref"}
_MAY_STAY_BOOLEAN = ("additionalProperties", "unevaluatedProperties", "unevaluatedItems")


class Normaliser:
    """Normalises each schema of one document once, when it is first asked for.

    A schema is handed out empty and filled from a queue. That closes cycles, and chains of thousands
    of references need no recursion.
    """

    def __init__(self, references: References) -> None:
        self._references = references
        self._lock = threading.Lock()
        self._components: dict[str, NamedSchema] = {}
        self._unfilled: list[tuple[Schema, Any]] = []
        self._sources: dict[int, Any] = {}  # the raw schema of each component, by the id() of the component
        self._heirs: list[NamedSchema] = []
        self._parents: list[tuple[Schema, list[Schema]]] = []
        # These are keyed by id(), so each entry holds on to its key's object.
        self._inline: dict[int, tuple[Any, Schema]] = {}
        self._flattened: dict[int, tuple[Any, Schema]] = {}
        self._conjunctions: dict[frozenset[int], Schema] = {}
        self._conjunction_ids: set[int] = set()

    def normalise(self, raw: Any) -> Schema:
        with self._lock:
            schema = self._schema_for(raw)
            while self._unfilled:
                self._fill(*self._unfilled.pop())
            # Tagging copies from other schemas, so it has to wait until all are filled.
            while self._heirs:
                tag_heir(self._heirs.pop())
            while self._parents:
                tag_branches(*self._parents.pop())
            return schema

    def _schema_for(self, raw: Any) -> Schema:
        if id(raw) in self._inline:
            return self._inline[id(raw)][1]
        reference = _sole_reference(raw)
        schema: Schema = {}
        if reference and self._references.target(reference) is not None:
            component = self._component(reference)
            if len(raw) == 1 and "$ref" in raw:
                return component
            schema = variant = NamedSchema()
            variant.name, variant.base = component.name, component
        self._inline[id(raw)] = (raw, schema)
        self._unfilled.append((schema, raw))
        return schema

    def _component(self, reference: str) -> NamedSchema:
        if reference not in self._components:
            component = self._components[reference] = NamedSchema()
            component.name, component.base = name_of(reference), component
            source = self._sources[id(component)] = self._references.target(reference)
            self._unfilled.append((component, source))
        return self._components[reference]

    def _fill(self, schema: Schema, raw: Any) -> None:
        schema.update(self._flatten(raw, ()))
        spell_out_null(schema)
        if isinstance(schema, NamedSchema):
            schema["title"] = schema.name
        for key, value in schema.items():
            if key in SUBSCHEMA_MAPS:
                schema[key] = {name: self._schema_for(child) for name, child in value.items()}
            elif key in SUBSCHEMA_LISTS:
                schema[key] = [self._schema_for(child) for child in value]
            elif key in SUBSCHEMA and not (isinstance(value, bool) and key in _MAY_STAY_BOOLEAN):
                schema[key] = self._schema_for(value)
        if isinstance(schema.get("discriminator", {}).get("propertyName"), str):
            self._queue_tagging(schema, raw)

    def _queue_tagging(self, schema: Schema, raw: Any) -> None:
        """Of a schema with a discriminator, either its branches, its heirs or itself are to be tagged."""
        has_choice = any(key in schema for key in CHOICES)
        if not isinstance(schema, NamedSchema):
            if has_choice:
                self._parents.append((schema, []))
            return
        source = self._sources[id(schema.base)]
        if has_choice and (_declares_discriminator(source) or _declares_discriminator(raw)):
            self._parents.append((schema, []))
        elif not _declares_discriminator(source):
            self._heirs.append(schema)
        elif heirs := self._references.heirs(schema.name):
            self._parents.append((schema, [self._component(reference) for reference in heirs]))

    def _flatten(self, raw: Any, ancestors: tuple[int, ...]) -> Schema:
        """One level of a schema with all it inherits merged in. Its subschemas are still raw."""
        if id(raw) in self._flattened:
            return self._flattened[id(raw)][1]
        if id(raw) in ancestors or len(ancestors) > _MAX_INHERITANCE:
            return {}
        schema = modernised(raw)
        parts = _take_parts(schema)
        if "$ref" in schema:
            parts.insert(0, self._references.target(schema.pop("$ref")))
        unmerged = []
        for part in parts:
            inherited = self._heritable(self._flatten(part, (*ancestors, id(raw))), raw)
            result = merged(schema, inherited, self._both)
            if result is None:
                unmerged.append(inherited)
            else:
                schema = result
        if unmerged:
            schema["allOf"] = [*schema.get("allOf", ()), *unmerged]
        self._flattened[id(raw)] = (raw, schema)
        return schema

    def _heritable(self, parent: Schema, child: Any) -> Schema:
        """A parent's keywords without its title, and without a choice that the child is a branch of."""
        dropped = {"title"}
        for key in ("anyOf", "oneOf"):
            references = filter(None, map(_sole_reference, parent.get(key, ())))
            if any(self._references.target(reference) is child for reference in references):
                dropped.add(key)
        return {key: value for key, value in parent.items() if key not in dropped}

    def _both(self, first: Any, second: Any) -> Any:
        """A raw `allOf` of two schemas: the same object for the same members, so that recursion ends."""
        if first == second:
            return first
        # The later schema refines the earlier, so it goes first and its description wins.
        members = {
            id(member): member
            for side in (second, first)
            for member in (side["allOf"] if id(side) in self._conjunction_ids else [side])
        }
        conjunction = self._conjunctions.setdefault(frozenset(members), {"allOf": list(members.values())})
        self._conjunction_ids.add(id(conjunction))
        return conjunction


def _declares_discriminator(raw: Any) -> bool:
    """As opposed to inheriting one."""
    return any("discriminator" in mapping(part) for part in (raw, *sequence(mapping(raw).get("allOf"))))


def _take_parts(schema: Schema) -> list[Any]:
    """Remove and return the subschemas that always apply: `allOf`, and a choice of one thing or null."""
    parts = list(schema.pop("allOf", ()))
    for key in ("anyOf", "oneOf"):
        choices = [branch for branch in schema.get(key, ()) if not is_null(branch)]
        if len(choices) == 1:
            if len(schema.pop(key)) > 1:
                schema["nullable"] = True
            parts += choices
    return parts


def _sole_reference(raw: Any) -> str | None:
    """The one reference that a schema stands for, if it adds no structure to it."""
    if not isinstance(raw, dict) or raw.keys().isdisjoint(("$ref", "allOf", "anyOf", "oneOf")):
        return None
    schema = modernised(raw)
    parts = [*map(modernised, _take_parts(schema)), schema]
    structure = [(key, part[key]) for part in parts for key in part.keys() & _STRUCTURE]
    return str(structure[0][1]) if len(structure) == 1 and structure[0][0] == "$ref" else None
