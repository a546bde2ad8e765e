"""What one successful request teaches: a recipe, perhaps a new resource, and addresses for other operations."""

from __future__ import annotations

from dataclasses import replace

from explorer.apimap.model import Address, Field, Mention, Recipe, Resource, Source, merge_needs
from explorer.apimap.outline import Kind
from explorer.apimap.paths import collection_path, is_item, prefixes, shape
from explorer.core.json_paths import last_name, leaves, value_at
from explorer.core.naming import collection_of, noun
from explorer.core.text import words
from explorer.discover import links, roles
from explorer.discover.addresses import templates_of
from explorer.discover.attempts import KEY, STEP_ID, Attempt
from explorer.discover.borrowing import borrow
from explorer.discover.creations import creation_in
from explorer.discover.homes import Home
from explorer.discover.knowledge import Knowledge
from explorer.discover.mentions import mentions_in
from explorer.discover.moves import Move
from explorer.discover.resources import resource_of
from explorer.discover.trials import Trial, sent_value
from explorer.discover.wanted import wanted_by
from explorer.scenario.fixture import Fixture, Use, merged
from explorer.scenario.model import Undo


class Lessons:
    def __init__(self, known: Knowledge) -> None:
        self._known = known
        self._map = known.api_map
        self.names: dict[str, str] = {}  # by search, for recipes that must keep theirs

    async def learn(self, trial: Trial) -> Recipe | None:
        """None if the success was a coincidence."""
        recipe, homes = await self._study(trial)
        is_sound = await self._guesses_hold(trial)
        if recipe.made:
            await _note_what_was_made(trial, recipe.made, homes)
        else:
            _take_back_creation(trial)
        if not is_sound:
            return None
        if recipe.role in ("create", "action"):
            self._note_mentions(await mentions_in(self._known, trial, recipe))
        self._commit(trial, recipe, homes)
        return recipe

    async def learn_move(self, trial: Trial, search_name: str, move: Move) -> None:
        """A status that the answer contradicts was ignored, and so is no move."""
        attempt = trial.attempt
        base = self._map.recipes.get(attempt.operation.key)
        shown = [value for path, value in leaves(trial.response.data) if last_name(path) == last_name(move.key[1])]
        if not (base and base.target) or (shown and move.label.lower() not in [str(s).lower() for s in shown]):
            return
        name = self._name(search_name, "_".join([base.target.name, *words(move.label)]))
        recipe = self._recipe(trial, attempt, name)
        recipe.target, recipe.record_path, recipe.move = base.target, base.record_path, move.label
        self._note_mentions(await mentions_in(self._known, trial, recipe))
        self._map.moves[search_name] = recipe
        self._keep_customised(recipe)
        self._map.offer(recipe)

    def _note_mentions(self, mentions: list[Mention]) -> None:
        """What a write of ours brings about is no catalogue, although no operation is said to create it."""
        self._map.mentions += mentions
        new = [wanted_by(mention.path) for mention in mentions if not mention.source.is_borrowed]
        kinds = {kind for wanted in new if wanted.is_id for kind in wanted.nouns[:1]}
        for resource in self._map.resources.values():
            is_listed = resource.is_borrowed and not resource.recipe.given and resource.kinds[0] in kinds
            if is_listed and not self._map.outline.kinds.get(resource.kinds[0], Kind()).is_created:
                resource.is_catalogue = False
                self._map.outline.kinds.setdefault(resource.kinds[0], Kind()).is_changed = True
                self._known.by_products.add(resource.kinds[0])

    async def _study(self, trial: Trial) -> tuple[Recipe, list[Home]]:
        attempt, operation = trial.attempt, trial.attempt.operation
        last = collection_of(operation.path)
        if creation := await creation_in(self._known, trial):
            kind = self._map.outline.facts[operation.key].kinds[0]
            name = self._name(operation.key, kind, f"{_parent_name(attempt)}_{kind}")
            recipe = self._recipe(trial, creation.attempt, name)
            recipe.target = next((source.resource for source in reversed(recipe.address) if source.resource), None)
            if found := await resource_of(self._known, trial, recipe, creation):
                recipe.made, homes = found
                recipe.role, recipe.record_path = "create", recipe.made.record_path
                return recipe, homes
        recipe = self._recipe(trial, attempt, STEP_ID)
        roles.aim(trial, recipe)
        await roles.classify(self._known, trial, recipe)
        self._known.overlay.correct(recipe)
        parent = recipe.target.name if recipe.target else ""
        if recipe.role == "action":
            name = self._name(operation.key, f"{parent}_{last}")
        else:
            role, method = recipe.role, operation.method.lower()
            if self._known.layout.is_procedure(operation):
                last = self._map.outline.facts[operation.key].kinds[0]
            name = self._name(operation.key, f"{role}_{last}", f"{method}_{last}", f"{role}_{parent}_{last}")
        recipe.step = recipe.step.renamed({STEP_ID: name, f"{STEP_ID}_key": f"{name}_key"})
        return recipe, []

    def _name(self, search_name: str, *ideas: str) -> str:
        if search_name not in self.names:
            self.names[search_name] = self._map.new_name(*ideas)
        return self.names[search_name]

    def _recipe(self, trial: Trial, attempt: Attempt, name: str) -> Recipe:
        return Recipe(
            operation=attempt.operation,
            role="action",
            given=attempt.given,
            step=attempt.step.renamed({STEP_ID: name, KEY: f"{name}_key"}),
            address=_with_key_variable(attempt.plan.address, name),
            fields=attempt.draft.fields,
            answer=trial.response,
            seconds=trial.response.exchange.milliseconds / 1000,
            preparations=list(attempt.plan.preparations),
        )

    async def _guesses_hold(self, trial: Trial) -> bool:
        """A small number is accepted wherever some record happens to have it."""
        for source in trial.attempt.sources:
            is_number = source.is_guess and str(trial.value(source.template)).isdecimal()
            if is_number and source.resource and await trial.succeeds_without(source.resource):
                return False
        return True

    def _commit(self, trial: Trial, recipe: Recipe, homes: list[Home]) -> None:
        self._keep_customised(recipe)
        if trial.attempt.plan.waits:
            self._wait_first(recipe)
        self._map.add(recipe)
        self._confirm_addresses(recipe)
        self._confirm_references(trial.attempt)
        if recipe.made:
            self._map.resources[recipe.name] = recipe.made
        for home in homes:
            self._known.offer_address(home.prefix, home.address)
        if recipe.is_read:
            self._known.note_records(recipe.answer.data)
        else:
            self._map.offer(recipe)
        if recipe.role == "list":
            borrow(self._known, recipe)
        elif recipe.role == "delete":
            self._learn_removal(recipe)
        elif not homes and recipe.operation.method == "POST":
            self._note_link(recipe)
        links.note_links(self._known, recipe)
        self._pair_lists()

    def _keep_customised(self, recipe: Recipe) -> None:
        """A fixture that had to be made with more is made so from now on. A turned flag suits this recipe alone."""
        turned = {use.use for use in recipe.given if any(isinstance(value, bool) for value in use.changes.values())}
        by_name = {other.name: other for other in self._map.recipes.values() if other.name not in turned}
        for use in recipe.given:
            if use.changes and not use.id and (other := by_name.get(use.use)):
                other.step = other.step.with_data(merged(other.step.data, use.changes))
                other.fields = [_as_sent(field, other) for field in other.fields]
                self._map.offer(other)
        recipe.given = [
            Use(use=use.use) if use.use in by_name and not use.id and not use.actor else use for use in recipe.given
        ]

    def _wait_first(self, recipe: Recipe) -> None:
        name = self._map.new_name(f"{recipe.name}_ready")
        step = recipe.step.changed(id=name, until=f"{name}.is_success")
        self._map.fixtures[name] = Fixture(name=name, given=recipe.given, steps=[step])
        recipe.given = merge_needs(recipe.given, [Use(use=name)])

    def _confirm_addresses(self, recipe: Recipe) -> None:
        for length, prefix in enumerate(prefixes(recipe.operation), 1):
            known = self._map.addresses[prefix]
            proven = tuple(replace(source, is_guess=False) for source in recipe.address[:length])
            ends_segment = not shape(recipe.operation.path).startswith(f"{prefix}/{{}}")
            if ends_segment and not proven[-1].is_new and not proven[-1].person:
                same = [other for other in known if templates_of(other) == templates_of(proven)]
                if same or not known:
                    known[:] = [proven, *(other for other in known if other not in same)]

    def _confirm_references(self, attempt: Attempt) -> None:
        for field in attempt.draft.sent.values():
            if field.place == "header" and field.source and field.source.resource and "match" not in words(field.name):
                self._known.tenant_headers.add(field.name)
            resource = field.source.resource if field.source and field.source.is_guess else None
            is_named = resource and field.source and resource.is_named_in(str(field.source.template))
            if resource and is_named and not attempt.draft.inputs[field.key].wanted.is_bare:
                self._known.referred[field.name] = resource

    def _learn_removal(self, recipe: Recipe) -> None:
        """A delete that needs nothing but what making the record did is how such records are removed."""
        resource = recipe.target
        if not resource or not recipe.is_direct or resource.is_borrowed or recipe.preparations:
            return
        if self._map.needed_by(recipe.given) <= self._map.needed_by([Use(use=resource.name)]):
            step = recipe.step
            parts = {"query": step.query, "headers": step.headers, "body": step.body}
            removal = Undo(
                request=step.request, actor=None if recipe.actor == resource.owner else recipe.actor, **parts
            )
            if not resource.removal or resource.removal.request == removal.request:
                resource.removal = removal

    def _note_link(self, recipe: Recipe) -> None:
        """After `POST /teams/{id}/members`, what the request referred to is at `/teams/{id}/members/{key}`."""
        fields = [field for field in recipe.fields if field.source and value_at(recipe.step.data, field.path)]
        for prefix in self._known.layout.below(recipe.operation):
            operation = self._known.layout.under(prefix)[0]
            nouns = (noun(operation.path_names[prefixes(operation).index(prefix)]), self._known.layout.noun_at(prefix))
            for field in fields:
                if field.source and (noun(field.name) in nouns or len(fields) == 1):
                    source = replace(field.source, needs=(*field.source.needs, Use(use=recipe.name)))
                    self._known.offer_address(prefix, (*recipe.address, source))

    def _pair_lists(self) -> None:
        """A list at the path where a resource is made lists that resource."""
        made = {
            collection_path(resource.recipe.operation): resource
            for resource in reversed(self._map.resources.values())
            if resource.recipe.made is resource
        }
        for recipe in self._map.recipes.values():
            if recipe.role == "list" and not recipe.lists and not is_item(recipe.operation):
                recipe.lists = made.get(shape(recipe.operation.path))


async def _note_what_was_made(trial: Trial, resource: Resource, homes: list[Home]) -> None:
    """Now that it is known how, have each record of the trial removed."""
    step = resource.recipe.step.renamed({resource.name: STEP_ID, f"{resource.name}_key": KEY})
    for each in (trial, *trial.repeats):
        if homes and homes[0].sent_key:
            each.execution.scope.values[KEY] = sent_value(each.response, homes[0].sent_key)
        await each.execution.reconsider(step, resource)


def _take_back_creation(trial: Trial) -> None:
    """Two creations that answered with one key made nothing, so that record is not ours to remove."""
    if any(repeat.response.is_success for repeat in trial.repeats):
        for each in (trial, *trial.repeats):
            each.execution.forget(STEP_ID)


def _parent_name(attempt: Attempt) -> str:
    return next((source.resource.name for source in reversed(attempt.plan.address) if source.resource), "")


def _as_sent(field: Field, recipe: Recipe) -> Field:
    sent = value_at(recipe.step.data, field.path) if field.place == "body" else None
    return replace(field, value=sent) if isinstance(sent, int | float) else field


def _with_key_variable(address: Address, name: str) -> Address:
    """A creation's address as its recipe holds it, with the chosen key read from its variable."""
    key = Source(f"${{{name}_key}}", is_new=True)
    return tuple(key if source.is_new else source for source in address)
