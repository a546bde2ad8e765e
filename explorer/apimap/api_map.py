"""The map of one API, as an audit holds it. `discover` fills it in, and a person or a model may add to it."""

from __future__ import annotations

import keyword
import re
from collections import defaultdict
from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass, field

from explorer.apimap.model import Address, Field, Mention, Origin, Recipe, Resource, Role, Source
from explorer.apimap.outline import Outline
from explorer.apimap.promises import Promises
from explorer.records.model import Gap
from explorer.scenario.expressions import FUNCTIONS
from explorer.scenario.fixture import Fixture, Use, expand
from explorer.scenario.model import Step
from explorer.scenario.templates import sources_in
from explorer.spec.model import Operation

LARGE = 50  # operations

# Probes use these for their own steps and variables.
_PROBE_NAMES = frozenset({
    "n", "actor", "true", "false", "null", "response", "control", "before", "after", "first", "second", "again",
    "listing", "page", "racers", "peek", "deleted", "each", "entry", "value", "marker", "other", "change",
    "planted", "stale", "between", "once", "twice", "clear", "filling", "head", "sent", "attempt", "taken", "it",
    "latecomer", "filtered", "both", "detail", "inner", "gone", "listed",
})  # fmt: skip


@dataclass(eq=False)
class ApiMap:
    operations: list[Operation] = field(default_factory=list)  # those that the audit covers
    outline: Outline = field(default_factory=Outline)
    succeeds: str | None = None  # true of a 2xx `response` that is no refusal, where the status does not tell
    succeeds_origin: Origin = "trial"
    crashes: str | None = None  # true of a 2xx `response` that stands for a server error
    lag: float = 0  # seconds until a change shows in reads
    is_cached: bool = False  # a change did not show, and the answer said that it may be stale
    perishable: set[str] = field(default_factory=set)  # the fixtures that any write outdates, as it does an ETag
    promises: Promises = field(default_factory=Promises)
    users: list[str] = field(default_factory=list)
    admins: list[str] = field(default_factory=list)
    is_inferred: bool = False  # the schemas are samples, and promise nothing
    marks_nulls: bool = False
    fixtures: MutableMapping[str, Fixture] = field(default_factory=dict)  # the agent's tools add their own
    resources: dict[str, Resource] = field(default_factory=dict)
    recipes: dict[str, Recipe] = field(default_factory=dict)  # by operation
    moves: dict[str, Recipe] = field(default_factory=dict)  # by operation and value
    mentions: list[Mention] = field(default_factory=list)
    gaps: dict[str, Gap] = field(default_factory=dict)  # why an operation has no recipe
    people: dict[str, dict[str, Source]] = field(default_factory=dict)  # each actor's `id` and `name`
    addresses: dict[str, list[Address]] = field(default_factory=lambda: defaultdict(list))  # by path prefix
    _names: set[str] = field(default_factory=set)

    @property
    def is_large(self) -> bool:
        return len(self.operations) >= LARGE

    def new_name(self, *ideas: str) -> str:
        """The first idea that is free to name a fixture, else the last with a number."""
        names = [re.sub(r"\W+", "_", idea, flags=re.ASCII).strip("_0123456789") or "thing" for idea in ideas]
        names += [f"{names[-1]}_{number}" for number in range(2, len(self._names) + len(self.fixtures) + 3)]
        name = next(name for name in names if self.is_free(name))
        self._names.add(name)
        return name

    def is_free(self, name: str) -> bool:
        is_reserved = name in FUNCTIONS or name in _PROBE_NAMES or keyword.iskeyword(name)
        return not (is_reserved or name in self._names or name in self.fixtures)

    def reserve(self, name: str) -> None:
        self._names.add(name)

    def add(self, recipe: Recipe) -> None:
        self.recipes[recipe.operation.key] = recipe
        self.gaps.pop(recipe.operation.key, None)
        sources = [field.source for field in recipe.fields if field.source and field.source.is_perishable]
        self.perishable.update(use.use for source in sources for use in source.needs[-1:])

    def offer(self, recipe: Recipe) -> None:
        """Make a recipe available as a fixture."""
        steps = [recipe.step, *recipe.settling]
        self.fixtures[recipe.name] = Fixture(name=recipe.name, given=recipe.given, steps=steps)

    def setup(self, given: Iterable[Use | str]) -> list[Step]:
        return expand([Use(use=use) if isinstance(use, str) else use for use in given], self.fixtures)

    def setup_in(self, state: str, resource: Resource, recipe: Recipe) -> list[Step]:
        """What else the recipe needs, then the way to the state, and last its reads, which a write would outdate."""
        assert resource.lifecycle
        moving = {each.name for key in resource.lifecycle.results if (each := self.recipe(key))}
        needs = [use for use in recipe.given if moving.isdisjoint(self.needed_by([use]))]
        reads = [use for use in needs if all(step.is_read for step in self.fixtures[use.use].steps)]
        return self.setup([*(use for use in needs if use not in reads), *resource.lifecycle.ways[state], *reads])

    def needed_by(self, given: Iterable[Use]) -> set[str]:
        """The fixtures that `given` takes, however indirectly."""
        needed: set[str] = set()
        waiting = [use.use for use in given]
        while waiting:
            name = waiting.pop()
            if name not in needed and name in self.fixtures:
                needed.add(name)
                waiting += [use.use for use in self.fixtures[name].given]
        return needed

    @property
    def all_recipes(self) -> list[Recipe]:
        replacements = [recipe.replacement for recipe in self.recipes.values() if recipe.replacement]
        return [*self.recipes.values(), *self.moves.values(), *replacements]

    def recipe(self, key: str) -> Recipe | None:
        return self.recipes.get(key) or self.moves.get(key)

    def resources_in(self, setup: Iterable[Step]) -> list[Resource]:
        """Those of ours that a set-up makes."""
        found = (self.resources.get(step.id) for step in setup)
        return [resource for resource in found if resource and not resource.is_borrowed]

    def writes_on(self, resource: Resource) -> list[Recipe]:
        """Those that act on it or name it. Where an operation offers moves, they stand for it."""
        moving = {move.operation for move in self.moves.values()}
        found = []
        for recipe in self.all_recipes:
            is_stood_for = recipe.operation in moving and not recipe.move and not recipe.plain
            if not (recipe.is_read or is_stood_for) and resource in recipe.touched:
                found.append(recipe)
        return found

    def holder(self, resource: Resource) -> str:
        """Whose it is. What an administrator adds to a user's record is that user's."""
        makers = [each.owner for each in reversed(self.resources_in(self.setup([resource.name])))]
        return next((maker for maker in makers if maker in self.users), resource.owner)

    def children(self, parent: Resource) -> list[Resource]:
        """The resources whose creation names this one."""
        made = [resource for resource in self.resources.values() if resource.is_made and resource is not parent]
        named = {resource: [source.resource for source in resource.recipe.address] for resource in made}
        return [resource for resource in made if parent in (*resource.recipe.touched, *named[resource])]

    def links_to(self, resource: Resource) -> dict[Resource, tuple[Recipe, Field]]:
        """The other resources that can be made to refer to it, each with a write and the input that does so."""
        found: dict[Resource, tuple[Recipe, Field]] = {}
        for recipe in self.recipes.values():
            holder = None if recipe.is_read else recipe.made or recipe.target
            for each in recipe.fields if holder and holder is not resource and not holder.is_borrowed else ():
                if holder and each.place == "body" and each.referent is resource:
                    found.setdefault(holder, (recipe, each))
        return found

    def stranger(self, setup: Iterable[Step], *insiders: str) -> str | None:
        """A user who has no part in what a set-up makes. One who has may rightly see or change it."""
        writes = [step for step in setup if not step.is_read]
        mentioned = {source for step in writes for source in step.sources()}
        parties = {*insiders, *(actor for step in writes for actor in step.actors)}
        for user in self.users:
            names = sources_in([source.template for source in self.people.get(user, {}).values()])
            if user not in parties and mentioned.isdisjoint(names):
                return user
        return None

    def made_by(self, operation_key: str) -> Resource | None:
        recipe = self.recipes.get(operation_key)
        return recipe.made if recipe else None

    def about(self, resource: Resource, *roles: Role) -> list[Recipe]:
        """The recipes in these roles whose target is the resource."""
        return [recipe for recipe in self.recipes.values() if recipe.role in roles and recipe.target is resource]

    def at(self, resource: Resource, *roles: Role) -> list[Recipe]:
        """Those of them that address the resource itself, as opposed to a link to it from elsewhere."""
        return [recipe for recipe in self.about(resource, *roles) if recipe.is_direct]

    def reader(self, resource: Resource | None) -> Recipe | None:
        """The recipe that reads the resource back, with nothing more than the resource itself."""
        readers = [recipe for recipe in self.at(resource, "read") if not recipe.preparations] if resource else []
        return min(readers, key=lambda recipe: len(recipe.operation.path), default=None)

    def updater(self, resource: Resource) -> Recipe | None:
        """The recipe that changes the resource, which may be its creation sent again."""
        return next(iter(self.at(resource, "update")), resource.recipe.replacement if resource.is_made else None)

    def lister(self, resource: Resource) -> Recipe | None:
        """The recipe that lists the collection in which the resource was made."""
        return next((recipe for recipe in self.recipes.values() if recipe.lists is resource), None)
