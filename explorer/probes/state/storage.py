"""What is written can be read back, and nothing else changes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe, Resource, merge_needs
from explorer.client.messages import Response
from explorer.core.json_paths import value_at
from explorer.core.naming import STATUS_WORDS, is_id_name
from explorer.core.text import words
from explorer.probes.prober import Prober, expect, step_of
from explorer.probes.state import records, rules
from explorer.probes.state.experiment import (
    Experiment,
    Seen,
    again,
    own_resource,
    reading,
    remembering,
    with_value,
)
from explorer.probes.state.records import locate, resembles, sent, shown
from explorer.probes.state.versions import version_field
from explorer.scenario.model import Expectation, Step
from explorer.spec import prose, values
from explorer.spec.schemas import is_nullable, types_of

MAX_REFUSALS = 4
MAX_CLEARED = 3
_NULL_CLEARS = r"\bnull`? (?:to |will )?(?:clear|remove|unset|erase)"

_UNREADABLE = frozenset({"password", "secret", "token", "pin", "cvv", "cvc", "card", "authorization"})
_FIXED = re.compile(r"ignored|immutable|read.only|(cannot|can't|not) be (changed|updated|modified)|approv", re.I)


async def creation_is_stored(prober: Prober, recipe: Recipe) -> None:
    resource = recipe.made
    after = reading(prober.api_map, resource, "after", control=False)
    if not (resource and after) or recipe.answer.status_code == HTTPStatus.ACCEPTED:
        return
    create = (recipe.rich or recipe.step).changed(control=True)
    setup = prober.api_map.setup(merge_needs(recipe.given, recipe.rich_given))
    trial = Experiment(prober, recipe, "store what it is sent", f"a new {resource.label}", setup, [create, after])
    if not (seen := await trial.observe()):
        return
    if seen["after"].status_code == 404:
        readable = expect(f"The new {resource.label} can be read", "after.is_success", "consistency")
        fault = f"creates a {resource.label} that cannot be read"
        await trial.report(fault, f"unreadable {resource.name}", readable, [create, after.changed(wait=1)], "high")
        return
    for field in _plain_fields(recipe, resource):
        written, read = sent(seen[create.id], field.path), shown(seen["after"], resource, field.path)
        is_dropped = read in (None, "") and (field.required or _is_free_text(field))
        if _is_lost(field, resource, seen[create.id], seen["after"]) and (
            is_dropped or written == shown(seen[create.id], resource, field.path)
        ):
            await _report_loss(trial, field, create, locate(seen["after"], resource, field.path) or ())
            return
    trial.passed()


async def update_is_stored(prober: Prober, recipe: Recipe) -> None:
    resource = own_resource(recipe)
    if recipe.role != "update" or not resource or not (before := reading(prober.api_map, resource, "before")):
        return
    fields = list(_plain_fields(recipe, resource))
    plain = varied = step_of(recipe, "change", rich=True)
    for field in fields:
        if value_at(plain.data, field.path) is not None and (value := _another(field)) is not None:
            varied = with_value(varied, field.path, value)
    setup = prober.api_map.setup(merge_needs(recipe.given, recipe.rich_given))
    for change in [varied] if varied == plain else [varied, plain]:
        steps = [before, change, again(before, "after")]
        trial = Experiment(prober, recipe, "store what it is sent", "an update of many fields", setup, steps)
        if not (seen := await trial.observe()) or seen["change"].status_code == HTTPStatus.ACCEPTED:
            return
        if not seen["change"].is_success:
            continue
        for field in fields:
            if _is_lost(field, resource, seen["change"], seen["after"]) and _is_promised(field, recipe, resource, seen):
                path = locate(seen["after"], resource, field.path) or ()
                await _report_loss(trial, field, change.changed(control=True), path)
                return
        trial.passed()
        return


async def patch_leaves_the_rest(prober: Prober, recipe: Recipe) -> None:
    resource = own_resource(recipe)
    if not recipe.is_partial or not resource or not (before := reading(prober.api_map, resource, "before")):
        return
    patched = sorted(_plain_fields(recipe, resource), key=lambda field: not _is_free_text(field))[:2]
    required = {field.path[0] for field in recipe.fields if field.required and len(field.path) == 1}
    if not patched or not isinstance(payload := recipe.step.data, dict):
        return
    steps = [before]
    for name, field in zip(("first", "second"), patched, strict=False):
        bare = step_of(recipe, name).with_data({key: value for key, value in payload.items() if key in required})
        steps += [with_value(bare, field.path, field.value), again(before, f"after_{name}")]
    for setup in _rich_setups(prober.api_map, recipe, resource):
        trial = Experiment(prober, recipe, "leave other fields alone", "an update of one field", setup, steps)
        if seen := await trial.observe():
            await _judge_patches(trial, resource, patched, seen)
            return


async def _judge_patches(trial: Experiment, resource: Resource, patched: list[Field], seen: Seen) -> None:
    recipe, steps = trial.recipe, trial.steps
    ours = [f for f in (*resource.recipe.fields, *recipe.fields) if f.place == "body" and len(f.path) == 1]
    for index, changed in enumerate(patched):
        old, patch, new = (step.id for step in steps[2 * index : 2 * index + 3])
        for field in ours if seen[patch].is_success else ():
            was, now = shown(seen[old], resource, field.path), shown(seen[new], resource, field.path)
            was_ours = any(was == sent(seen[write], field.path) for write in (resource.name, "first") if write in seen)
            if was in (None, now) or not was_ours or sent(seen[patch], field.path) is not None or _is_managed(field):
                continue
            if not (isinstance(now, str) and resembles(sent(seen[patch], changed.path), now)):  # else it is derived
                path = locate(seen[old], resource, field.path) or ()
                holds = f"{records.expression(new, path)} == {records.expression(old, path)}"
                kept = expect(f"`{field.name}` is as it was", holds, "http")
                fault = f"{'changes' if now else 'erases'} `{field.name}` when only `{changed.name}` is sent"
                await trial.report(fault, f"patch {recipe.operation.key}", kept, steps[: 2 * index + 3])
                return
    trial.passed()


async def null_clears(prober: Prober, recipe: Recipe) -> None:
    """Many APIs take a null for a field that was left out, so the description has to promise this."""
    resource = own_resource(recipe)
    rule = rules.says(recipe.operation, _NULL_CLEARS) if recipe.is_partial else None
    if not (rule and resource and (after := reading(prober.api_map, resource, "after"))):
        return
    for field in [field for field in _plain_fields(recipe, resource) if is_nullable(field.schema)][:MAX_CLEARED]:
        filling = with_value(step_of(recipe, "filling"), field.path, field.value)
        clear, setup = with_value(step_of(recipe, "clear"), field.path, None), prober.api_map.setup(recipe.given)
        if version := version_field(recipe):
            clear = with_value(clear, version.path, f"${{{resource.read(*version.path, of='filling')}}}")
        trial = Experiment(prober, recipe, f"clear `{field.name}`", "a null", [*setup, filling], [clear, after])
        if not (seen := await trial.observe()):
            continue
        path, written = locate(seen["after"], resource, field.path), sent(seen["filling"], field.path)
        if path and seen["clear"].is_success and value_at(seen["after"].data, path) == written and written:
            cleared = expect(f"`{field.name}` is empty", f"not {records.expression('after', path)}", "spec", rule)
            await trial.report(f"keeps `{field.name}` when it is set to null", f"null {recipe.operation.key}", cleared)
            return
        trial.passed()


async def refusal_changes_nothing(prober: Prober, recipe: Recipe) -> None:
    resource = own_resource(recipe)
    if recipe.role != "update" or not resource or not (after := reading(prober.api_map, resource, "after")):
        return
    texts = [field for field in _plain_fields(recipe, resource) if values.is_fresh(field.value)]
    if not texts:
        return
    marked = texts[0]  # a server that writes as it validates most likely goes in the declared order
    others = [f for f in reversed(recipe.fields) if f.place == "body" and f is not marked]
    faults = [(f, bad) for f in others if f.name not in resource.key_fields and (bad := _invalid(f)) is not None]
    faults = sorted(faults, key=lambda fault: isinstance(fault[1], dict))[:MAX_REFUSALS]
    steps: list[Step] = []
    for number, (field, bad) in enumerate(faults):
        change = with_value(with_value(step_of(recipe, f"change_{number}"), marked.path, marked.value), field.path, bad)
        steps += [change, again(after, f"after_{number}")]
    if not steps:
        return
    rule, setup = "change nothing when it refuses", prober.api_map.setup(recipe.given)
    trial = Experiment(prober, recipe, rule, "one valid and one invalid field", setup, steps)
    if not (seen := await trial.observe()):
        return
    for (field, _), change, read in zip(faults, steps[::2], steps[1::2], strict=True):
        path = locate(seen[read.id], resource, marked.path)
        refusal = seen[change.id]
        if path and refusal.is_client_error and sent(refusal, marked.path) == value_at(seen[read.id].data, path):
            holds = f"change.is_success or {records.expression('after', path)} != sent"
            await trial.report(
                f"refuses an invalid `{field.name}` but still saves `{marked.name}`",
                f"refused write {recipe.operation.key}",
                expect(f"A refused request does not change `{marked.name}`", holds, "consistency"),
                [remembering(change.changed(id="change"), marked.path, marked.value), after],
            )
            return
    trial.passed()


async def _report_loss(trial: Experiment, field: Field, write: Step, path: tuple[str | int, ...]) -> None:
    value = value_at(write.data, field.path)
    steps = [remembering(write, field.path, value), *trial.only("after")]
    fault = f"accepts `{field.label}` but does not store it"
    await trial.report(fault, f"lost {trial.recipe.operation.key}", _reads_as_sent(field, path), steps)


def _reads_as_sent(field: Field, path: tuple[str | int, ...]) -> Expectation:
    read = records.expression("after", path)
    holds = f"str({read}).lower() == sent.lower()" if "string" in types_of(field.schema) else f"{read} == sent"
    if values.time_kind(field.name, field.schema):
        holds = f"str({read})[:10] == sent[:10]"
    return expect(f"`{field.label}` reads back as it was sent", holds, "consistency")


def _is_lost(field: Field, resource: Resource, write: Response, read: Response) -> bool:
    written = sent(write, field.path)
    is_shown = written is not None and locate(read, resource, field.path) is not None
    return is_shown and not resembles(written, shown(read, resource, field.path))


def _is_promised(field: Field, recipe: Recipe, resource: Resource, seen: dict[str, Response]) -> bool:
    """The update's answer showed the new value, or it left alone a field that is the client's to set."""
    if _FIXED.search(f"{field.schema.get('description', '')} {prose.text_of(recipe.operation)}"):
        return False
    if shown(seen["change"], resource, field.path) == sent(seen["change"], field.path):
        return True
    was = shown(seen["before"], resource, field.path)
    is_ours = _is_free_text(field) or (was is not None and was == sent(seen[resource.name], field.path))
    return is_ours and was == shown(seen["after"], resource, field.path)


def _plain_fields(recipe: Recipe, resource: Resource) -> Iterator[Field]:
    """Single values that a client owns and may read again."""
    for field in recipe.fields:
        is_single = not types_of(field.schema) & {"object", "array"} and all(isinstance(k, str) for k in field.path)
        is_hidden = field.schema.get("writeOnly") or _UNREADABLE.intersection(words(field.name))
        is_key = field.source or is_id_name(field.name) or field.name in resource.key_fields
        if field.place == "body" and is_single and not (is_hidden or is_key or _is_managed(field)):
            yield field


def _is_managed(field: Field) -> bool:
    return records.is_bookkeeping(field.name) or bool(STATUS_WORDS.intersection(words(field.name)))


def _is_free_text(field: Field) -> bool:
    return values.is_fresh(field.value) and bool(values.FREE_TEXT.intersection(words(field.name)[-1:]))


def _another(field: Field) -> Any:
    """A valid number or choice other than the one that the thing was made with."""
    ideas = [field.value + 1, field.value - 1] if type(field.value) in (int, float) else field.schema.get("enum", ())
    return next((idea for idea in ideas if idea not in (None, field.value) and values.fits(idea, field.schema)), None)


def _invalid(field: Field) -> Any:
    types, low = types_of(field.schema), values.bounds(field.schema)[0]
    if "enum" in field.schema:
        return "no-such-choice"
    if low is not None:
        return low - 1
    if values.time_kind(field.name, field.schema) or field.schema.get("format") == "email":
        return "malformed"
    if 0 < field.schema.get("maxLength", 0) < 10_000:
        return f"${{'x' * {int(field.schema['maxLength']) + 1}}}"
    return {"wrong": "type"} if types and "object" not in types else None


def _rich_setups(api_map: ApiMap, recipe: Recipe, resource: Resource) -> list[list[Step]]:
    """The thing is made with its optional fields: if possible not at their defaults, to which they may fall back."""
    rich = unusual = resource.recipe.rich or resource.recipe.step
    for field in _plain_fields(resource.recipe, resource) if resource.recipe.made is resource else ():
        if field.value == field.schema.get("default") and (value := _another(field)) is not None:
            unusual = with_value(unusual, field.path, value)
    setup = api_map.setup(merge_needs(resource.recipe.rich_given, recipe.given))
    makings = [unusual] if unusual == rich else [unusual, rich]
    return [[making if step.id == resource.name else step for step in setup] for making in makings]
