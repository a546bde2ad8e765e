"""An update changes what it is sent and nothing else, and a refused one changes nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe, Resource, merge_needs
from explorer.apimap.promises import of_recipe
from explorer.apimap.steps import (
    MISSING,
    changed,
    holders_of,
    remembering,
    replacing,
    sent_in,
    step_of,
    variable_fields,
    with_inputs,
)
from explorer.apimap.views import View, is_envelope
from explorer.core.json_paths import JsonPath
from explorer.probes.experiment import (
    ALLOWED_NULL,
    CONSISTENCY,
    HTTP,
    Checks,
    Experiment,
    Grounds,
    Peers,
    Premise,
    Rule,
    accepted,
    refused,
)
from explorer.probes.inputs.mutations import mutations
from explorer.probes.state.reading import another, unreadable, updated_by, view_in
from explorer.scenario.model import Step
from explorer.spec import values
from explorer.spec.schemas import is_nullable, types_of

MAX_FIELDS = 8
MAX_REFUSALS = 4


def each_field_changes_alone(api_map: ApiMap, recipe: Recipe) -> Checks:
    if not (resource := updated_by(recipe)):
        return
    setup = _fullest_setup(api_map, recipe, resource)
    must = "store what it is sent"
    if not (view := view_in(resource, setup)):
        yield unreadable(must, resource)
        return
    places = view.shape.places(recipe.fields)
    for field in _own_fields(recipe, places):
        usual = sent_in(next(step for step in setup if step.id == resource.name), field)
        value = field.value if another(field) is None or usual not in (None, field.value) else another(field)
        bare = _bare(recipe, "change") if recipe.is_partial else step_of(recipe, "change")
        change = remembering(recipe, bare, field, value)
        rules = list(
            _takes_effect(recipe, view, field, places[field], is_new=another(field) is not None or usual is None)
        )
        rules += _leaves_the_rest(api_map, recipe, view, field, change) if recipe.is_partial else ()
        steps = [view.read("before"), change, view.read("after")]
        situation = f"an update of `{field.label}` alone"
        yield Experiment(
            recipe, f"change `{field.label}` and nothing else", situation, setup, steps, rules, [field.label]
        )


def empty_values_are_stored(api_map: ApiMap, recipe: Recipe) -> Checks:
    """Code that asks "was it given?" by truth takes false, 0 and null for left out."""
    setup = api_map.setup(recipe.given)
    if not (view := view_in(updated_by(recipe), setup)):
        return
    places = view.shape.places(recipe.fields)
    promised = of_recipe(api_map.promises.null_clears, recipe)
    for field in _own_fields(recipe, places):
        for word, full, empty in _empty_values(field):
            peers = Peers(f"{word} in updates", f"An update with {word} leaves a field as it was", needed=2, most=1)
            grounds = Grounds.of(promised[0]) if promised and empty is None else CONSISTENCY
            filled = view.value("before", places[field])
            read = view.value("after", places[field])
            was_set = Premise(
                f"bool({filled})" if empty is None else f"{filled} == {full!r}", "it cannot be set at all"
            )
            rule = Rule(
                f"`{field.name}` is {word}",
                f"{refused('clear')} or {read} != {filled}",
                f"`{field.name}` cannot be set to {word}",
                f"state null {recipe.operation.key}",
                grounds,
                only_if=[accepted("clear"), was_set],
                peers=peers if empty is None and not promised else None,
            )
            filling = changed(recipe, {field: full}, "filling").changed(control=True)
            steps = [filling, view.read("before"), changed(recipe, {field: empty}, "clear"), view.read("after")]
            situation = f"an update of `{field.label}` to {word}"
            must, oddity = f"store {word} in `{field.label}`", ALLOWED_NULL if empty is None else ""
            yield Experiment(recipe, must, situation, setup, steps, [rule], [field.label], oddity)


def refusal_changes_nothing(api_map: ApiMap, recipe: Recipe) -> Checks:
    setup = api_map.setup(recipe.given)
    if not (view := view_in(updated_by(recipe), setup)):
        return
    places = view.shape.places(recipe.fields)
    # A server that writes as it validates most likely goes in the declared order.
    texts = [field for field in recipe.plain if field in places and values.is_fresh(field.value)]
    others = [field for field in reversed(variable_fields(recipe)) if field.place == "body" and field not in texts[:1]]
    faults = [(field, bad) for field in others if (bad := _invalid(field)) is not None and 0 not in field.path]
    for field, bad in sorted(faults, key=lambda fault: isinstance(fault[1], dict))[: MAX_REFUSALS if texts else 0]:
        marked = texts[0]
        if marked.path[: len(field.path)] == field.path:
            continue
        change = remembering(recipe, changed(recipe, {field: bad}, "change"), marked, marked.value)
        rule = Rule(
            f"A refused request does not change `{marked.name}`",
            f"{view.value('after', places[marked])} != sent or change.is_success",
            f"`{marked.name}` is saved although an invalid `{field.name}` is refused",
            f"state refused write {recipe.operation.key}",
            only_if=[Premise(refused("change"), "it was not refused")],
        )
        situation = "one valid and one invalid field"
        steps = [change, view.read("after")]
        plain = step_of(recipe, "change")
        yield Experiment(
            recipe, "change nothing when it refuses", situation, setup, steps, [rule], [field.label], plain=plain
        )


def _own_fields(recipe: Recipe, places: dict[Field, JsonPath]) -> list[Field]:
    usable = variable_fields(recipe)
    return [field for field in recipe.plain if field in places and field in usable][:MAX_FIELDS]


def _bare(recipe: Recipe, step_id: str) -> Step:
    optional = {
        field: MISSING for field in recipe.plain if not field.required and sent_in(recipe.step, field) is not None
    }
    return with_inputs(recipe, step_of(recipe, step_id), optional)


def _fullest_setup(api_map: ApiMap, recipe: Recipe, resource: Resource) -> list[Step]:
    """The record is made with its optional fields, if possible not at the defaults to which they may fall back."""
    creation = resource.recipe
    if not (resource.is_made and creation.rich):
        return api_map.setup(recipe.given)
    defaults = [field for field in creation.plain if field.value == field.schema.get("default")]
    unusual = {field: another(field) for field in defaults if another(field) is not None and field.value is not True}
    is_choice = {field: value for field, value in unusual.items() if "enum" in field.schema or field.value is False}
    setup = api_map.setup(merge_needs(creation.rich_given, recipe.given))
    return replacing(setup, with_inputs(creation, creation.rich, dict(list(is_choice.items())[:1])))


def _takes_effect(recipe: Recipe, view: View, field: Field, path: JsonPath, *, is_new: bool) -> Iterator[Rule]:
    """Asking only for some change leaves room for trimming and rounding."""
    before, after = view.value("before", path), view.value("after", path)
    fault = f"`{field.label}` is accepted but not stored"
    cause = f"state lost {recipe.operation.key}"
    says, shape = f"`{field.label}` takes the new value", recipe.shape
    premises = [accepted("change"), Premise(f"str({before}) != str(sent)", "it had that value already")]
    holds = f"{refused('change')} or {after} != {before}"
    if echo := shape.places(recipe.fields).get(field):
        was_shown = Premise(f"{shape.value('change', echo)} == sent", "the answer shows it in another form")
        same_type = Premise(
            f"{before} is None or isinstance({before}, str) == isinstance(sent, str)", "it is converted"
        )
        yield Rule(says, f"{after} != {before}", fault, cause, only_if=[*premises, was_shown, same_type])
    if is_new:
        needed = 0 if field.name in values.FREE_TEXT else 4
        peers = Peers("updated inputs", "Inputs are accepted and not stored", needed, most=2)
        yield Rule(says, holds, fault, cause, only_if=premises, peers=peers)


def _leaves_the_rest(api_map: ApiMap, recipe: Recipe, view: View, field: Field, change: Step) -> Iterator[Rule]:
    assert recipe.target
    resource, creation = recipe.target, recipe.target.recipe
    # An inner object may be replaced as a whole, unless it is promised to be merged.
    inner = [holder for holder in holders_of(recipe, field) if not is_envelope(holder.path, recipe.fields)]
    replaced = [] if of_recipe(api_map.promises.merges, recipe) else [holder.name for holder in inner]
    places = view.shape.places(creation.fields) if resource.is_made else {}
    sent = {path for each, path in view.shape.places(recipe.fields).items() if sent_in(change, each) is not None}
    for other, path in places.items():
        is_list = "array" in types_of(other.schema)
        is_ours = other in creation.plain or ((is_list or other.source) and 0 not in other.path)
        if path in sent or not is_ours or path[0] in view.volatile or set(replaced) & set(other.path):
            continue
        before, after = view.value("before", path), view.value("after", path)
        holds = f"len({after} or []) == len({before})" if is_list else f"{after} == {before}"
        # A slug follows its name.
        holds += f" or sent in str({after})" if values.is_fresh(field.value) and values.is_fresh(other.value) else ""
        yield Rule(
            f"`{other.name}` is as it was",
            holds,
            f"`{other.name}` is lost when only `{field.name}` is updated",
            f"state patch {recipe.operation.key}",
            HTTP,
            "high",
            only_if=[accepted("change"), Premise(f"bool({before})", "it was empty")],
        )


def _empty_values(field: Field) -> Iterator[tuple[str, Any, Any]]:
    """Each with a value to replace."""
    if isinstance(field.value, bool) and another(field) is not None:
        yield "false", True, False
    elif isinstance(field.value, int | float) and values.fits(0, field.schema) and "enum" not in field.schema:
        yield "0", field.value or 1, 0
    if is_nullable(field.schema) and field.value:
        yield "null", field.value, None


def _invalid(field: Field) -> Any:
    """A value that only the server's own check refuses is best, as that runs after the parsing."""
    found = {each.family: each.value for each in mutations(field, is_typed=True) if each.value not in ("", [])}
    return next((found[family] for family in ("enum", "range", "format", "length", "type") if family in found), None)
