"""What one successful request teaches: a recipe, perhaps a new thing, and addresses for other operations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from explorer.client.messages import Response
from explorer.core.naming import (
    PEOPLE,
    JsonPath,
    collection_of,
    identifier_paths,
    is_id_name,
    is_id_value,
    listing_in,
    noun,
    records_in,
    value_at,
)
from explorer.core.text import words
from explorer.discover import paths
from explorer.discover.catalog import Address, Catalog, Recipe, Resource, Role, Source, is_item, shape
from explorer.discover.caution import is_collection
from explorer.discover.search import KEY, STEP_ID, Attempt, Search
from explorer.runner.cleanup import Cleanup, is_parent
from explorer.scenario.fixture import Use
from explorer.scenario.model import Undo
from explorer.spec.kinds import Kinds
from explorer.spec.model import Operation

_NAME_KEYS = ("login", "username", "slug", "name")


class Lessons:
    def __init__(self, catalog: Catalog, kinds: Kinds, cleanup: Cleanup) -> None:
        self._catalog = catalog
        self._kinds = kinds
        self._cleanup = cleanup
        self._readable = {operation.path for operation in catalog.operations if operation.method == "GET"}
        # For each path up to a parameter, the operation with the shortest path that starts with it.
        longest_first = sorted(catalog.operations, key=lambda operation: -len(shape(operation.path)))
        self._prefixes = {prefix: operation for operation in longest_first for prefix in paths.prefix_shapes(operation)}

    def learn(self, operation: Operation, attempt: Attempt, answer: Response) -> Recipe:
        role = self._role(operation, attempt, answer)
        name = self._name(operation, role, attempt.plan.address)
        key = Source(f"${{{name}_key}}", (Use(use=name),))
        recipe = Recipe(
            operation=operation,
            role=role,
            given=attempt.given,
            step=attempt.step.renamed({STEP_ID: name, KEY: f"{name}_key"}),
            address=tuple(key if source.is_new else source for source in attempt.plan.address),
            fields=attempt.sketch.fields,
            answer=answer,
            preparations=list(attempt.plan.preparations),
        )
        self._catalog.add(recipe)
        self._confirm_addresses(recipe, attempt.plan.address)
        if role == "create":
            self._learn_thing(recipe, chose_key=bool(attempt.step.let))
        elif role == "list":
            self._borrow(recipe)
        elif role == "read" and is_item(operation) and not recipe.address[-1].thing:
            self._adopt(recipe)
        if role in ("create", "action", "delete"):
            self._catalog.offer(recipe)
        if role in ("create", "action"):
            self._note_side_effects(recipe)
        return recipe

    def learn_move(self, search: Search, attempt: Attempt, answer: Response) -> None:
        """A status that the answer contradicts was ignored, and so is no move."""
        base = self._catalog.recipes.get(search.operation.key)
        if not (base and base.target and search.move):
            return
        shown = _record(answer.data, base.target.kinds[-1])[1].get(str(search.move.key[1][-1]), search.move.value)
        if str(shown).lower() == search.move.value.lower():
            name = self._catalog.new_name("_".join([base.target.name, *words(search.move.value)]))
            step, plan = attempt.step.renamed({STEP_ID: name}), attempt.plan
            move = Recipe(base.operation, "action", attempt.given, step, plan.address, attempt.sketch.fields, answer)
            move.move, move.preparations = search.move.value, list(plan.preparations)
            self._catalog.moves[search.name] = move
            self._catalog.offer(move)

    def _role(self, operation: Operation, attempt: Attempt, answer: Response) -> Role:
        address = attempt.plan.address
        if operation.method in ("GET", "HEAD", "OPTIONS", "QUERY"):
            is_own_url = is_item(operation) and not isinstance(answer.data, list)
            return "read" if is_own_url or listing_in(answer.data) is None else "list"
        if operation.method == "DELETE":
            return "delete"
        if address and address[-1].is_new:
            return "create"
        if operation.method != "POST" or is_item(operation):
            is_own = (
                is_item(operation) and address[-1].thing and collection_of(operation.path) in address[-1].thing.kinds
            )
            return "update" if is_own and operation.body else "action"
        keys = identifier_paths(answer.data, collection_of(operation.path))
        if keys and is_parent(answer, value_at(answer.data, keys[0])):
            return "action"
        has_items = f"{shape(operation.path)}/{{}}" in self._prefixes
        is_listed = operation.path in self._readable and is_collection(self._catalog, operation)
        is_new = answer.status_code in (201, 202) or has_items or is_listed
        return "create" if is_new and (keys or "location" in answer.headers or is_id_value(answer.data)) else "action"

    def _name(self, operation: Operation, role: Role, address: Address) -> str:
        last = collection_of(operation.path)
        parent = next((source.thing.name for source in reversed(address) if source.thing), "")
        if role == "create":
            return self._catalog.new_name(last, f"{parent}_{last}")
        if role == "action":
            return self._catalog.new_name(f"{parent}_{last}")
        return self._catalog.new_name(f"{role}_{last}", f"{operation.method.lower()}_{last}", f"{role}_{parent}_{last}")

    def _confirm_addresses(self, recipe: Recipe, address: Address) -> None:
        for length, prefix in enumerate(paths.prefix_shapes(recipe.operation), 1):
            known, proven = self._catalog.addresses[prefix], address[:length]
            ends_segment = not shape(recipe.operation.path).startswith(prefix + "/{}")
            if ends_segment and not proven[-1].is_new and not proven[-1].person:
                same = [other for other in known if _templates(other) == _templates(proven)]
                if same or not known:
                    known[:] = [proven, *(other for other in known if other not in same)]

    def _learn_thing(self, recipe: Recipe, *, chose_key: bool) -> None:
        kinds = self._kinds.made_by(recipe.operation)
        record_path, record = _record(recipe.answer.data, kinds[-1])
        thing = recipe.made = self._catalog.things[recipe.name] = Resource(
            recipe.name, kinds, recipe, record_path, record
        )
        own: list[tuple[str, Address]] = []
        if chose_key:
            recipe.address = (*recipe.address[:-1], replace(recipe.address[-1], thing=thing))
            own.append((shape(recipe.operation.path), recipe.address))
            recipe.address = (*recipe.address[:-1], replace(recipe.address[-1], thing=None))
        own += [
            (prefix, address) for prefix in self._homes(recipe, kinds) for address in self._addresses(thing, prefix)
        ]
        for prefix, address in own:
            self._offer(prefix, address)
        thing.key = own[0][1][-1] if own else None
        self._learn_undo(recipe, own, chose_key=chose_key)

    def _homes(self, recipe: Recipe, kinds: list[str]) -> list[str]:
        """The paths at which a new thing may live: directly below its collection, else wherever its noun is."""
        below = f"{shape(recipe.operation.path)}/{{}}"
        root = shape(recipe.operation.path).partition("/{}")[0] if recipe.address else None
        by_noun = [
            prefix
            for prefix in self._prefixes
            if collection_of(prefix.replace("{}", "{x}")) in kinds and not prefix.endswith("/{}/{}/{}")
            if prefix.replace("/{}", "").count("/") == 1 or (root and prefix.startswith(f"{root}/"))
        ]
        whole = [prefix for prefix in by_noun if f"{prefix}/{{}}" not in self._prefixes or prefix == below]
        return list(dict.fromkeys([below] * (below in self._prefixes) + sorted(whole, key=len)))

    def _addresses(self, thing: Resource, prefix: str) -> Iterator[Address]:
        operation, recipe = self._prefixes[prefix], thing.recipe
        *leading, last = operation.path_names[: prefix.count("{}")]
        theirs, ours = paths.prefix_shapes(operation), paths.prefix_shapes(recipe.operation)
        parents: list[Source] = []
        for position, name in enumerate(leading):
            inherited = recipe.address[position] if theirs[position] in ours and len(thing.kinds) == 1 else None
            person = (
                self._catalog.people.get(thing.owner, {}).get("name")
                if paths.names_person(operation, position)
                else None
            )
            # A thing that names its parent itself can be removed without knowing how it was made.
            named = _named_in(thing, name) if person or not inherited else None
            if not (parent := named or inherited or person):
                return
            parents.append(parent)
        keys = identifier_paths(thing.record, thing.kinds[-1], paths.parameter_key(operation, last))
        thing.key_fields.update(str(path[-1]) for path in keys[:1])
        yield from ((*parents, thing.source(*path)) for path in keys[:2])
        if "location" in recipe.answer.headers and not keys:
            template = f"${{{thing.name}.headers['location'].rstrip('/').rsplit('/', 1)[-1]}}"
            yield (*parents, replace(thing.source(), template=template))
        elif not keys and is_id_value(value_at(recipe.answer.data, thing.record_path)):
            yield (
                *parents,
                replace(thing.source(), template=f"${{{thing.read()}{'' if thing.record_path else '.json()'}}}"),
            )

    def _offer(self, prefix: str, address: Address) -> None:
        """What we made goes before what we only found."""
        known = self._catalog.addresses[prefix]
        known.append(address)
        known.sort(key=lambda other: other[-1].is_borrowed)
        if address[-1].is_borrowed:
            return
        for recipe in list(self._catalog.recipes.values()):
            if prefix in paths.prefix_shapes(recipe.operation) and recipe.address[len(address) - 1].is_borrowed:
                del self._catalog.recipes[recipe.operation.key]  # to be learnt again on our own data

    def _learn_undo(self, recipe: Recipe, own: list[tuple[str, Address]], *, chose_key: bool) -> None:
        deletes = {shape(o.path): o for o in self._catalog.operations if o.method == "DELETE" and not o.body}
        for prefix, address in own:
            if delete := deletes.get(prefix):
                undo = Undo(request=f"DELETE {paths.fill(delete, address)}")
                if chose_key:
                    recipe.step = recipe.step.changed(undo=undo)
                stands_alone = all(source.thing is recipe.made for source in address)
                return self._cleanup.teach(
                    recipe.operation, recipe.name, undo if stands_alone and not chose_key else None
                )
        return self._cleanup.teach(recipe.operation, recipe.name, None)

    def _borrow(self, recipe: Recipe) -> None:
        """The first entry of a list stands in for a thing that we cannot make."""
        where = listing_in(recipe.answer.data) or ()
        entry = value_at(recipe.answer.data, (*where, 0))
        kind = collection_of(recipe.operation.path)
        if entry is None or kind in PEOPLE:
            return
        thing = Resource(
            recipe.name, [kind], recipe, (*where, 0), entry if isinstance(entry, dict) else {}, is_borrowed=True
        )
        self._catalog.things[thing.name] = thing
        self._catalog.offer(recipe)
        if (below := f"{shape(recipe.operation.path)}/{{}}") in self._prefixes:
            for address in self._addresses(thing, below):
                self._offer(below, address)

    def _note_side_effects(self, recipe: Recipe) -> None:
        """Ids that a write returned or was sent may address things that nothing creates directly."""
        needs = (Use(use=recipe.name),)
        below = f"{shape(recipe.operation.path)}/{{}}"
        if recipe.role == "action" and (operation := self._prefixes.get(below)):
            wanted = operation.path_names[below.count("{}") - 1]
            for field in recipe.fields:
                if field.source and (noun(field.name) == noun(wanted) or noun(field.name) == collection_of(below)):
                    self._offer(below, (*recipe.address, replace(field.source, needs=(*field.source.needs, *needs))))
        record_path, record = _record(recipe.answer.data, collection_of(recipe.operation.path))
        sent = {field.name for field in recipe.fields}
        for key, value in record.items():
            if is_id_name(key) and is_id_value(value) and key not in sent and noun(key) not in PEOPLE | {""}:
                for prefix in self._prefixes:
                    is_home = prefix.count("{}") == 1 and collection_of(prefix.replace("{}", "{x}")) == noun(key)
                    if is_home and all(known[-1].is_borrowed for known in self._catalog.addresses[prefix]):
                        made = Resource(recipe.name, [noun(key)], recipe, record_path, record)
                        self._offer(prefix, (replace(made.source(key), thing=None),))

    def _adopt(self, recipe: Recipe) -> None:
        """A side effect that can be read becomes a thing, with the read as its fixture."""
        if not recipe.address[-1].needs or recipe.address[-1].person:
            return
        kind = collection_of(recipe.operation.path)
        recipe = replace(recipe, step=recipe.step.changed(id=self._catalog.new_name(kind)))
        thing = self._catalog.things[recipe.name] = Resource(
            recipe.name, [kind], recipe, *_record(recipe.answer.data, kind)
        )
        self._catalog.offer(recipe)
        known = self._catalog.addresses[prefix := shape(recipe.operation.path)]
        known[:] = list(self._addresses(thing, prefix))[:1] or known
        self._catalog.recipes.pop(recipe.operation.key)  # to be learnt again, by way of the new thing


def _record(body: Any, kind: str) -> tuple[JsonPath, dict[str, Any]]:
    keys = identifier_paths(body, kind)
    if keys:
        return keys[0][:-1], value_at(body, keys[0][:-1])
    return next(records_in(body, kind), ((), {}))


def _named_in(thing: Resource, parameter: str) -> Source | None:
    """The field of a thing that names its parent: `owner`, `owner.login` or `shelf_id`."""
    for key, value in thing.record.items():
        if noun(key) == noun(parameter):
            inner = [("id",)] if is_id_name(parameter) else [(name,) for name in _NAME_KEYS]
            for path in [()] if is_id_value(value) else inner:
                if is_id_value(value_at(value, path)):
                    return thing.source(key, *path)
    return None


def _templates(address: Address) -> list[Any]:
    return [source.template for source in address]
