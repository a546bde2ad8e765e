"""A write that names an outdated version, in `If-Match` or in its body, is refused."""

from __future__ import annotations

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, merge_needs
from explorer.apimap.promises import of_recipe
from explorer.apimap.steps import changed, with_inputs
from explorer.probes.experiment import Checks, Experiment, Grounds, Premise, Rule, Skip, refused
from explorer.probes.state.reading import view_in, visible_change


def outdated_version_is_refused(api_map: ApiMap, recipe: Recipe) -> Checks:
    resource = recipe.target
    if not resource or recipe.move or recipe.made:
        return
    for promise in of_recipe(api_map.promises.versioned, recipe):
        situation = f"an outdated `{promise.input}`"
        update = recipe if recipe.role == "update" else next(iter(api_map.at(resource, "update")), None)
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
