"""From a reference to one record, the same reference to a second."""

from __future__ import annotations

from dataclasses import replace

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Resource, Source
from explorer.core.json_paths import body_expression, value_at
from explorer.scenario import templates
from explorer.scenario.fixture import Use


def another(source: Source, *, apart: bool = False) -> Source:
    """The same reference to a second instance. One that is `apart` has parents of its own."""
    assert source.resource
    if source.resource.is_borrowed:
        return _next_entry(source, source.resource)
    name, other = source.resource.name, f"other_{source.resource.name}"
    parents = [use.use for use in source.resource.recipe.given if not use.id] if apart else []
    own_parents = [Use(use=parent, id=f"other_{parent}") for parent in parents]
    instance = Use(use=name, id=other, using={parent: f"other_{parent}" for parent in parents})
    template = templates.rename(source.template, {name: other, f"{name}_key": f"{other}_{name}_key"})
    return replace(source, template=template, needs=(*own_parents, instance))


def _next_entry(source: Source, listed: Resource) -> Source:
    second = (*listed.record_path[:-1], 1)
    if listed.selector or value_at(listed.recipe.answer.data, second) is None:
        return source
    return replace(source, template=source.template.replace(listed.read(), body_expression(listed.name, second)))


def next_part(api_map: ApiMap, template: str) -> str | None:
    """For a mention of the first entry of a record's list, the same of the second, if it has one."""
    for mention in api_map.mentions:
        recipe = api_map.recipes.get(mention.operation)
        second = tuple(1 if key == 0 else key for key in mention.path)
        if recipe and mention.source.template == template and value_at(recipe.answer.data, second) is not None:
            return f"${{{body_expression(recipe.name, second)}}}"
    return None
