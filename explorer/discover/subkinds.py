"""An input may ask for a record of one type: `courier_id` for a driver whose `role` is `courier`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Resource, Source
from explorer.core.naming import noun
from explorer.scenario import templates
from explorer.scenario.fixture import Use


def typed_as(resource: Resource, wanted: str) -> tuple[Field, str] | None:
    """The field of its creation, and the choice for it, that make the resource what the noun says."""
    for field in resource.recipe.fields if resource.recipe.made is resource else ():
        if field.place == "body" and field.required and 0 not in field.path:
            for choice in field.schema.get("enum", ()):
                if isinstance(choice, str) and noun(choice) == wanted:
                    return field, choice
    return None


def of_type(api_map: ApiMap, source: Source, wanted: str) -> Source:
    """The same reference to an instance of that type. A parent that has such a type gets it too."""
    assert source.resource
    name = source.resource.name
    instance = f"{wanted}_{name}"
    template = templates.rename(source.template, {name: instance, f"{name}_key": f"{instance}_{name}_key"})
    return replace(source, template=template, needs=tuple(_uses(api_map, source.resource, wanted)))


def _uses(api_map: ApiMap, resource: Resource, wanted: str) -> list[Use]:
    uses: list[Use] = []
    stand_ins = {}
    for need in resource.recipe.given:
        parent = api_map.resources.get(need.use)
        if parent and not need.id and typed_as(parent, wanted):
            uses += _uses(api_map, parent, wanted)
            stand_ins[need.use] = f"{wanted}_{parent.name}"
    typed = typed_as(resource, wanted)
    assert typed
    field, choice = typed
    changes: Any = templates.escape(choice)
    for key in reversed(field.path):
        changes = {key: changes}
    return [*uses, Use(use=resource.name, id=f"{wanted}_{resource.name}", changes=changes, using=stand_ins)]
