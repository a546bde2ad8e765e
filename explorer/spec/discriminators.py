"""Spelling out what a discriminator implies, so that a generator need know nothing of it.

The description asks less than that, so each schema that is changed keeps its `as_written` form for validation.
"""

import json
from pathlib import PurePosixPath
from typing import Any

from explorer.spec.parsing import mapping, prose
from explorer.spec.references import name_of
from explorer.spec.schemas import AS_WRITTEN, NamedSchema, Schema, as_written, properties_of, types_of

CHOICES = ("oneOf", "anyOf")


def tag_heir(heir: NamedSchema) -> None:
    """Give its own tag to a schema that inherits a discriminator."""
    discriminator = heir["discriminator"]
    is_listed = bool(_mapped_tags(discriminator, heir.name))
    if is_listed or not discriminator.get("mapping"):  # else it may only reuse the fields of a listed one
        heir.update(_tagged(heir, discriminator))


def tag_branches(schema: Schema, heirs: list[Schema]) -> None:
    """Give each branch its tag. A parent that lists no branches takes its `heirs` for them."""
    choices = {key: schema[key] for key in CHOICES if key in schema} or {"oneOf": heirs}
    schema[AS_WRITTEN] = dict(schema)
    for key, branches in choices.items():
        schema[key] = [_tagged(branch, schema["discriminator"]) for branch in branches]


def _tagged(branch: Schema, discriminator: dict[str, Any]) -> Schema:
    """A copy, since the same component may be used elsewhere under another tag or none."""
    name = discriminator["propertyName"]
    written = as_written(branch)
    if types_of(written) - {"null"} not in (set(), {"object"}) or types_of(written) == {"null"}:
        return branch
    copy: Schema = dict(written)
    if isinstance(branch, NamedSchema):
        copy = variant = NamedSchema(written)
        variant.name, variant.base = branch.name, branch.base
        field = properties_of(written).get(name, {})
        if tags := _tags(branch, field, discriminator):
            rules = {key: value for key, value in field.items() if key not in ("enum", "default", "examples")}
            allowed = {"const": tags[0]} if len(tags) == 1 else {"enum": tags}
            copy["properties"] = written.get("properties", {}) | {name: rules | allowed}
    copy["required"] = list(dict.fromkeys([*written.get("required", ()), name]))
    copy[AS_WRITTEN] = dict(written)
    return copy


def _tags(branch: NamedSchema, field: Schema, discriminator: dict[str, Any]) -> list[Any]:
    """The values that select a branch. Empty where the branch settles that itself, or nothing does."""
    if "const" in field:
        return []
    texts = _mapped_tags(discriminator, branch.name)
    if not texts and not any(key in as_written(branch) for key in CHOICES):  # a choice is tagged further down
        texts = [branch.name]
    if "enum" in field:
        exact = [value for value in field["enum"] if _spelling(value) in texts]
        lowered = [text.lower() for text in texts]
        return exact or [value for value in field["enum"] if _spelling(value).lower() in lowered]
    if "integer" in types_of(field):
        return [int(text) for text in texts if text.isdecimal()]
    return texts


def _mapped_tags(discriminator: dict[str, Any], name: str) -> list[str]:
    return [tag for tag, target in mapping(discriminator.get("mapping")).items() if _name(prose(target)) == name]


def _name(target: str) -> str:
    """A mapping gives a reference, a file or a bare name."""
    if "#" in target:
        return name_of(target[target.index("#") :])
    return PurePosixPath(target).stem if target.endswith((".json", ".yaml", ".yml")) else target


def _spelling(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
