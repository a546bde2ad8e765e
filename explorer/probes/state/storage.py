"""What a creation is sent can be read back."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe, merge_needs
from explorer.apimap.steps import bound_by, remembering, sent_in, step_of
from explorer.apimap.views import View
from explorer.core.json_paths import JsonPath
from explorer.core.text import words
from explorer.probes.experiment import HTTP, Checks, Experiment, Peers, Premise, Rule, accepted
from explorer.probes.state.reading import unreadable, view_in
from explorer.spec import values

MAX_FIELDS = 12
UTC, ELSEWHERE = ":00Z", ":00+02:00"


def creation_is_stored(api_map: ApiMap, recipe: Recipe) -> Checks:
    if not (resource := recipe.made):
        return
    must = "store what it is sent"
    setup = api_map.setup(merge_needs(recipe.given, recipe.rich_given))
    create = (recipe.rich or recipe.step).changed(control=True)
    reader = api_map.reader(resource)
    if not (view := view_in(resource, [*setup, create])):
        yield unreadable(must, resource)
        return
    rules = []
    if reader and not recipe.settling:
        fault = f"A new {resource.label} cannot be read"
        cause = f"state unreadable {resource.name}"
        rules.append(
            Rule(f"The new {resource.label} can be read", "after.status_code != 404", fault, cause, severity="high")
        )
    places = view.shape.places(recipe.fields)
    for field in [each for each in recipe.plain if each in places and sent_in(create, each) is not None][:MAX_FIELDS]:
        variable = "_".join(["sent", *words(field.label)])
        if variable not in create.let and "${" + recipe.name not in str(sent_in(create, field)):
            create = remembering(recipe, create, field, sent_in(create, field), variable)
            rules += _stored(recipe, view, field, places[field], variable)
    steps = [create, *recipe.settling, view.read("after", control=False)]
    yield Experiment(recipe, must, f"a new {resource.label}", setup, steps, rules)


def location_leads_to_it(api_map: ApiMap, recipe: Recipe) -> Checks:
    reader, setup = api_map.reader(recipe.made), api_map.setup(recipe.given)
    create = recipe.step.changed(control=True)
    if not (recipe.location and recipe.made and reader and reader.step.reads() <= bound_by([*setup, create])):
        return
    if reader.operation.method == "GET" and not recipe.settling:
        request = f"GET /${{{recipe.name}.headers['location']{recipe.location}.split('?')[0]}}"
        steps = [create, step_of(reader, "detail", control=True), step_of(reader, "response", request=request)]
        fault = f"The Location of a new {recipe.made.label} leads nowhere"
        cause = f"wrong location {recipe.operation.key}"
        rule = Rule("It can be read there", "response.status_code != 404", fault, cause, HTTP)
        yield Experiment(recipe, "give a Location that can be read", "its own Location", setup, steps, [rule])


def offset_is_kept(api_map: ApiMap, recipe: Recipe) -> Checks:
    """A time in another zone may come back in any zone, but must stay the same moment."""
    setup = api_map.setup(recipe.given)
    shape = recipe.shape
    create = recipe.step
    places = shape.places(recipe.fields) if recipe.made else {}
    rules: list[Rule] = []
    for field in places:
        sent = sent_in(create, field)
        if field.schema.get("format") == "date-time" and str(sent).endswith(UTC) and 0 not in field.path:
            variable = "_".join(["sent", *words(field.label)])
            create = remembering(recipe, create, field, sent.removesuffix(UTC) + ELSEWHERE, variable)
            rules += _same_moment(recipe, field, shape.value(recipe.name, places[field]), variable)
    if rules:
        situation = "a time with an offset from UTC"
        yield Experiment(recipe, "keep the moment of a time", situation, setup, [create], rules, plain=recipe.step)


def _same_moment(recipe: Recipe, field: Field, shown: str, sent: str) -> Iterator[Rule]:
    has_zone = Premise(f"{shown}[19:].strip('.0123456789') != ''", "the answer's time has no zone")
    yield Rule(
        f"`{field.label}` is the same moment",
        f"{recipe.name}.is_client_error or timestamp({shown}) == timestamp({sent})",
        f"The offset of `{field.label}` is dropped, which moves it in time",
        f"state offset {recipe.operation.key}",
        only_if=[accepted(recipe.name), has_zone],
    )


def _stored(recipe: Recipe, view: View, field: Field, path: JsonPath, sent: str) -> Iterator[Rule]:
    """Tidying a value is not losing it, so a value that is not ours alone has only to be there."""
    read = view.value("after", path)
    is_there = Premise(view.is_there("after"), "it cannot be read")
    fault = f"`{field.label}` is accepted but not stored"
    cause = f"state lost {recipe.operation.key}"
    says = f"`{field.label}` reads back as it was sent"
    shape = recipe.shape
    if echo := shape.places(recipe.fields).get(field):
        was_shown = Premise(f"{shape.value(recipe.name, echo)} == {sent}", "the answer shows it in another form")
        yield Rule(says, _same(field, read, sent), fault, cause, only_if=[is_there, was_shown])
    is_surely_kept = field.required or field.name in values.FREE_TEXT
    peers = Peers("stored inputs", "Inputs are accepted and not stored", needed=0 if is_surely_kept else 5, most=2)
    # A required number may rightly be shown with a sign or a fee, and an optional one may fall back to a default.
    is_a_choice = isinstance(field.value, int | float) or "enum" in field.schema
    is_exact = field.name in values.FREE_TEXT or (is_a_choice and not field.required)
    holds = _same(field, read, sent) if is_exact else f"{read} not in (None, '')"
    yield Rule(says, holds, fault, cause, only_if=[is_there], peers=peers)


def _same(field: Field, read: str, sent: str) -> str:
    if values.time_kind(field.name, field.schema):
        return f"str({read})[:10] == {sent}[:10]"
    if isinstance(field.value, bool):
        return f"bool({read}) == {sent}"
    if isinstance(field.value, int | float):
        return f"float({read} or 0) == {sent}"
    return f"{sent}.lower() in str({read}).lower()"
