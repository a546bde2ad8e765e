"""Conditional requests: an outdated version, in `If-Match` or in the body, and `If-None-Match`."""

from __future__ import annotations

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe, merge_needs
from explorer.apimap.promises import of_recipe
from explorer.apimap.steps import changed, step_of, with_inputs
from explorer.probes.experiment import HTTP, Checks, Experiment, Grounds, Premise, Rule, Skip, refused
from explorer.probes.state.reading import view_in, visible_change


def outdated_version_is_refused(api_map: ApiMap, recipe: Recipe) -> Checks:
    resource = recipe.target
    if not resource or recipe.move or recipe.made:
        return
    for promise in of_recipe(api_map.promises.versioned, recipe):
        situation = f"an outdated `{promise.input}`"
        update = recipe if recipe.role == "update" else api_map.updater(resource)
        setup = api_map.setup(merge_needs(recipe.given, update.given if update else []))
        field, view = recipe.input(promise.input), view_in(resource, setup)
        place = view.shape.places(recipe.fields).get(field) if view and field else None
        if not (field and view and update and (place or field.place == "header")):
            yield Skip(f"refuse {situation}", "no read shows the version, or no update moves it")
            continue
        was, now = (view.value(at, place) if place else f"{at}.headers['etag']" for at in ("before", "between"))
        first = changed(update, visible_change(update), "first").changed(control=True)
        if own := update.input(promise.input):
            first = with_inputs(update, first, {own: f"${{{was}}}"})
        stale = changed(recipe, {**visible_change(recipe), field: f"${{{was}}}"}, "stale")
        cause = f"state stale {recipe.operation.key}"
        grounds = Grounds.of(promise)
        has_moved = Premise(f"{was} != {now}", "the version did not change")
        fault = f"A write with {situation} overrides a newer one"
        rules = [Rule("It is refused", refused("stale"), fault, cause, grounds, "high", only_if=[has_moved])]
        if update is recipe:
            holds = f"{now} != {was} or {view.is_unchanged('between', 'before')}"
            fault = f"The version stays the same when the {resource.label} changes"
            rules.append(Rule("A change moves the version", holds, fault, cause, grounds, "high"))
        steps = [view.read("before"), first, view.read("between"), stale]
        yield Experiment(recipe, f"refuse {situation}", situation, setup, steps, rules, [field.label])


def existing_record_is_not_overwritten(api_map: ApiMap, recipe: Recipe) -> Checks:
    resource, field = recipe.own_target, _if_none_match(recipe)
    if resource and field and recipe.role == "update" and not recipe.move:
        situation = f"`{field.name}: *` for a {resource.label} that exists"
        cause = f"state overwritten {recipe.operation.key}"
        rule = Rule("It is refused", refused("response"), f"{situation} is accepted", cause, HTTP, "high")
        steps = [changed(recipe, {field: "*"}), step_of(recipe, "control", control=True)]
        setup = api_map.setup(recipe.given)
        yield Experiment(recipe, f"refuse {situation}", situation, setup, steps, [rule], [field.label], quick=1)


def not_modified_is_true(api_map: ApiMap, recipe: Recipe) -> Checks:
    resource, field = recipe.own_target, _if_none_match(recipe)
    if not (resource and field and recipe.role == "read" and "etag" in recipe.answer.headers):
        return
    update, cause = api_map.updater(resource), f"state not modified {recipe.operation.key}"
    condition = {field: "${before.headers['etag']}"}
    steps = [step_of(recipe, "before", control=True), changed(recipe, condition, "once")]
    rules = []
    if "304" in recipe.operation.responses:
        is_steady = Premise("once.headers.get('etag') in (None, before.headers['etag'])", "its ETag moves by itself")
        fault = f"The current ETag in `{field.name}` gets no 304"
        rules.append(Rule("It is a 304", "once.status_code == 304", fault, cause, HTTP, "low", only_if=[is_steady]))
    if update and (inputs := visible_change(update)):
        steps += [changed(update, inputs, "change").changed(control=True), step_of(recipe, "after", control=True)]
        steps.append(changed(recipe, condition, "stale"))
        has_changed = Premise("after.text != before.text", "nothing changed")
        fault = f"A {resource.label} that has changed is called not modified"
        rules.append(Rule("It is no 304", "stale.status_code != 304", fault, cause, HTTP, only_if=[has_changed]))
    setup = api_map.setup(merge_needs(recipe.given, update.given if update else []))
    yield Experiment(recipe, f"answer `{field.name}` truly", f"an ETag in `{field.name}`", setup, steps, rules)


def _if_none_match(recipe: Recipe) -> Field | None:
    headers = (field for field in recipe.fields if field.place == "header")
    return next((field for field in headers if field.name.lower() == "if-none-match"), None)
