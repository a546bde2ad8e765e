"""The promises that need no trial but a working request."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.apimap.model import Recipe
from explorer.apimap.promises import OfResource, Promise
from explorer.client.context import Context
from explorer.core.text import suggestion
from explorer.discover.promises import access, deletions, fields, inputs, keys


def promises_of(context: Context, recipe: Recipe) -> Iterator[Promise]:
    api_map = context.api_map
    yield from access.promises_of(api_map, recipe)
    if recipe.is_read:
        return
    yield from access.read_only_roles(recipe)
    yield from keys.promises_of(recipe)
    yield from deletions.promises_of(api_map, recipe)
    for form in (recipe, *recipe.variants):
        yield from inputs.promises_of(form)
    yield from fields.promises_of(recipe)


def check_overlay(context: Context) -> None:
    """The names of resources are known only once they have been learnt."""
    resources, overlay = context.api_map.resources, context.overlay
    for place, promise in list(overlay.promises):
        if isinstance(promise, OfResource) and promise.resource not in resources:
            overlay.promises.remove((place, promise))
            overlay.complain(place, f"no such resource was learnt.{suggestion(promise.resource, resources)}")
