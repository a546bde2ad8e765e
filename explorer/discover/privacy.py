"""Whose a record is. A refusal only ever adds a promise, so that a leak cannot be learnt as the rule."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from http import HTTPStatus

from explorer.apimap.api_map import ApiMap
from explorer.apimap.keys import is_listed_in
from explorer.apimap.model import Field, Recipe, Resource
from explorer.apimap.paths import is_item
from explorer.apimap.promises import Access, Private, of_resource
from explorer.apimap.steps import sent_in, step_of
from explorer.client.context import Context
from explorer.core.naming import SELF, collection_of
from explorer.core.secrets import is_secret_name
from explorer.discover.observing import Observer
from explorer.discover.promises.sentences import names, sentences_of
from explorer.spec import prose

_SAYS_PRIVATE = re.compile(
    r"only (its|the|their) \w+ (can|may) (see|read|view)|visible only to|only (ever )?sees? (their|your) own", re.I
)

_ANYONES = re.compile(r"\b(?:may|can)\b.{0,30}\b(?:any|another|anyone|someone else)", re.I)


async def try_as_stranger(observer: Observer, recipe: Recipe) -> None:
    """Have another user read each record that this recipe gives, and look for it in their list."""
    api_map = observer.api_map
    for resource in _users_records(api_map):
        if resource.recipe.operation is recipe.operation and not recipe.move:
            api_map.promises.add(await _seen_private(observer, resource))


def conclude(context: Context, recipes: Sequence[Recipe]) -> None:
    api_map = context.api_map
    for resource in _users_records(api_map):  # parents come first, so children can inherit
        api_map.promises.add(_inferred_private(api_map, resource))
    for recipe in recipes:
        api_map.promises.add(_owners_only(api_map, recipe))


def _users_records(api_map: ApiMap) -> list[Resource]:
    """A record whose key is a secret is for whoever holds that key."""
    ours = [r for r in api_map.resources.values() if not r.is_borrowed and api_map.holder(r) in api_map.users]
    return [resource for resource in ours if not any(map(is_secret_name, resource.key_fields))]


async def _seen_private(observer: Observer, resource: Resource) -> list[Private]:
    api_map = observer.api_map
    reader = api_map.reader(resource)
    lister = api_map.lister(resource) or (api_map.recipes.get(resource.recipe.key) if resource.selector else None)
    setup = api_map.setup([*(lister.given if lister else []), *(reader.given if reader else []), resource.name])
    if not (peer := api_map.stranger(setup)) or not (reader or lister):
        return []
    holder = api_map.holder(resource)
    steps = [step_of(reader, "detail", actor=peer)] if reader else []
    steps += [step_of(lister, "listed", actor=holder), step_of(lister, "peek", actor=peer)] if lister else []
    outcome = await observer.run(setup, steps)
    for view, step_id in ((reader, "detail"), (lister, "peek")):
        if view and view.actor == holder and outcome.value(f"{step_id}.is_client_error"):
            because = f"{view.operation.key} refuses other users."
            return [Private(resource=resource.name, because=because, source="trial")]
    if not lister or SELF.intersection(lister.operation.path.split("/")):  # "my things" says whose, not who may look
        return []
    ours, theirs = (is_listed_in(resource, lister, step_id) for step_id in ("listed", "peek"))
    if ours and outcome.value(f"({ours}) and not ({theirs})"):
        because = f"{lister.operation.key} hides it from other users."
        return [Private(resource=resource.name, because=because, source="trial", only_unlisted=True)]
    return []


def _inferred_private(api_map: ApiMap, resource: Resource) -> Iterator[Private]:
    reader, recipe = api_map.reader(resource), resource.recipe
    for operation in [each.operation for each in (reader, recipe) if each]:
        for sentence in filter(_SAYS_PRIVATE.search, prose.sentences(prose.text_of(operation))):
            yield Private(resource=resource.name, because=sentence)
    in_path = [source.resource for source in recipe.address]
    needed = [field.source.resource for field in recipe.fields if field.required and field.source]
    for parent in filter(None, [*in_path, *needed[:1]]):
        for private in of_resource(api_map.promises.private, parent):
            # What merely names a private record, as a review names an order, may itself be for all to see.
            if parent in in_path or (not private.only_unlisted and _has_no_public_parent(api_map, resource)):
                yield private.model_copy(update={"resource": resource.name})
    if reader and _documents_a_refusal(api_map, reader, resource):
        yield Private(resource=resource.name, because=f"{reader.operation.key} documents a 403.")


def _documents_a_refusal(api_map: ApiMap, recipe: Recipe, resource: Resource) -> bool:
    """A 403 says nothing of owners if the creation or the whole list has one too, as those name nobody's record."""
    ownerless = [resource.recipe, *_whole_lists(api_map, resource.kinds)]
    return _has_403(recipe) and not any(map(_has_403, ownerless))


def _whole_lists(api_map: ApiMap, kinds: Sequence[str]) -> list[Recipe]:
    """Those that a user can read without naming anything."""
    lists = [each for each in api_map.recipes.values() if each.role == "list" and each.actor in api_map.users]
    return [each for each in lists if not each.address and collection_of(each.operation.path) in kinds]


def _has_403(recipe: Recipe) -> bool:
    return "403" in recipe.operation.responses


def _has_no_public_parent(api_map: ApiMap, resource: Resource) -> bool:
    return all(of_resource(api_map.promises.private, parent) for parent in resource.recipe.touched)


def _owners_only(api_map: ApiMap, recipe: Recipe) -> Iterator[Access]:
    if recipe.actor not in api_map.users or recipe.operation.security == "public":
        return
    in_path = [source.resource for source in reversed(recipe.address) if source.resource]
    about = [recipe.target, *in_path] if recipe.role != "read" or _shows_its_target(recipe) else []
    for resource in filter(None, [*about, recipe.lists if in_path else None]):
        is_callers = not resource.is_borrowed and api_map.holder(resource) == recipe.actor
        for private in of_resource(api_map.promises.private, resource) if is_callers else ():
            yield Access(operation=recipe.key, who="owner", because=private.because, source=private.source)
    yield from _own_references(api_map, recipe, {recipe.target, *in_path})
    target = recipe.own_target
    is_changed = target and recipe.role in ("update", "delete") and target.owner == recipe.actor
    if _guards_its_person(api_map, recipe) or (target and is_changed and _documents_a_refusal(api_map, recipe, target)):
        yield Access(operation=recipe.key, who="owner", because="It documents a 403.")


def _guards_its_person(api_map: ApiMap, recipe: Recipe) -> bool:
    """Its path names the caller, and it has a 403 that neither every operation nor the caller's own list has."""
    if [source.person for source in recipe.address] != [recipe.actor] or not _has_403(recipe):
        return False
    is_blanket = all("403" in each.responses for each in api_map.operations if each.security == "required")
    own_lists = _whole_lists(api_map, [collection_of(recipe.operation.path)])
    return not (is_blanket or any(map(_has_403, own_lists)))


def _shows_its_target(recipe: Recipe) -> bool:
    """As opposed to a yes or a no about it, such as whether the caller follows it."""
    return recipe.is_direct or is_item(recipe.operation) or recipe.answer.status_code != HTTPStatus.NO_CONTENT


def _own_references(api_map: ApiMap, recipe: Recipe, named: set[Resource | None]) -> Iterator[Access]:
    """A second record of one kind may rightly be another's, as the receiver of a payment is."""
    fields = [field for field in recipe.fields if field.place == "body" and not _may_be_anyones(recipe, field)]
    fields.sort(key=lambda field: any(use.id for use in field.source.needs) if field.source else False)
    for field in fields if not recipe.is_read else ():
        resource = field.referent if field.is_by_key else None  # another number of it may be for others to quote
        if resource and resource not in named and resource.owner == recipe.actor and sent_in(recipe.step, field):
            named.add(resource)
            for private in of_resource(api_map.promises.private, resource):
                grounds = private.model_dump(include={"because", "source"})
                yield Access(operation=recipe.key, who="owner", input=field.label, **grounds)


def _may_be_anyones(recipe: Recipe, field: Field) -> bool:
    said = [text for text in sentences_of(recipe.operation) if names(text, field.name)]
    return any(_ANYONES.search(text) for text in [*said, field.schema.get("description", "")])
