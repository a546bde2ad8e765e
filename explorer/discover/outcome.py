"""What counts as a success: compare the answers to plainly invalid requests with those to accepted ones."""

from __future__ import annotations

import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from explorer.apimap.answers import entries_path
from explorer.apimap.paths import fill, is_item, path_schema
from explorer.client.messages import Response
from explorer.core.errors import BlockedError, ScenarioError
from explorer.core.json_paths import JsonPath, leaves, subscripts, value_at
from explorer.discover.attempts import Attempt, Plan
from explorer.discover.knowledge import Knowledge
from explorer.runner.runner import Runner
from explorer.scenario.model import Step
from explorer.spec import values
from explorer.spec.model import Description, Operation

SAMPLES = 3
MAX_CODE_LENGTH = 20


async def success_rule(known: Knowledge, runner: Runner) -> str | None:
    """An expression about `response`, if the API answers 2xx to what it refuses."""
    invalid = await _answers(runner, list(_invalid_requests(known))[:SAMPLES])
    answered = [r for r in invalid if r.is_success and r.status_code not in (HTTPStatus.CREATED, HTTPStatus.ACCEPTED)]
    disguised = [r.data for r in answered if isinstance(r.data, dict)]
    disguised = [data for data in disguised if not _has_entries(data)]
    if not disguised:
        return None
    accepted = await _answers(runner, list(_plain_reads(known))[: 2 * SAMPLES])
    bodies = [response.data for response in accepted if response.is_success and isinstance(response.data, dict)]
    return rule_between(bodies, disguised, is_every_refusal=len(disguised) == len(invalid) > 1)


def crash_rule(succeeds: str | None, description: Description) -> str | None:
    """Where refusals come with a 2xx, so may server errors: under a 5xx code, or one that the description names."""
    code = re.search(r"response(\[[^]]+\])+", succeeds or "")
    if not (succeeds and code):
        return None
    if succeeds.startswith("200 <="):
        return f"{code[0]} in range(500, 600)"
    named = re.search(r"(-?\d+)\W{1,4}(?:system|internal|server)[\w ]{0,8} error", description.about, re.I)
    return f"{code[0]} == {int(named[1])}" if named else None


def rule_between(accepted: list[Any], refused: list[Any], *, is_every_refusal: bool) -> str | None:
    """Some of the `accepted` may be refusals too, of a sender who may not read them."""
    for path, value in _codes(accepted):
        others = [value_at(body, path) for body in refused]
        is_refusal_code = all(type(other) is type(value) and other != value for other in others)
        having = [value_at(body, path) for body in accepted if value_at(body, path) is not None]
        if is_refusal_code and 2 * having.count(value) > len(having):
            code = f"response{subscripts(path)}"
            return f"200 <= {code} < 300" if value == HTTPStatus.OK else f"{code} == {value!r}"
    for name in refused[0] if is_every_refusal and accepted else ():
        if all(body.get(name) for body in refused) and not any(body.get(name) for body in accepted):
            return f"not response.get({name!r})"
    return None


def _codes(bodies: list[Any]) -> list[tuple[JsonPath, Any]]:
    """The values near the top that could say how it went: flags, then numbers, then short words."""
    found = {}
    for body in bodies:
        for path, value in leaves(body, per_list=0):
            if len(path) <= 2 and isinstance(value, int | str) and len(str(value)) <= MAX_CODE_LENGTH:
                found[path, value] = ([bool, int, str].index(type(value)), len(path))
    return sorted(found, key=lambda code: found[code])


def _has_entries(data: Any) -> bool:
    """An empty page is a fair answer, unlike a list of complaints."""
    where = entries_path(data, None)
    return where is not None and value_at(data, where) == [] and any(value == 0 for _, value in leaves(data))


def _plain_reads(known: Knowledge) -> Iterator[Step]:
    for operation in _readable(known):
        attempt = (
            Attempt.of(known, operation, Plan((), known.config.default_actor)) if not operation.path_names else None
        )
        if attempt and not attempt.draft.sent:
            yield attempt.step


def _invalid_requests(known: Knowledge) -> Iterator[Step]:
    """Reads that name nothing real or lack what they need, and one creation of which no refusal is documented."""
    actor = known.config.default_actor
    reads = []
    for operation in _readable(known):
        if is_item(operation) and len(operation.path_names) == 1:
            absent = values.absent_key(path_schema(operation, operation.path_names[0]))
            reads.append(Step(id="invalid", actor=actor, request=fill(operation, [absent])))
        elif not operation.path_names and _requires_inputs(operation):
            reads.append(Step(id="invalid", actor=actor, request=operation.key, body={} if operation.body else None))
    yield from reads[: SAMPLES - 1]
    for operation in known.api_map.operations:
        is_silent = not any(status in operation.responses for status in ("400", "422", "4XX"))
        is_enveloped = operation.success_schema is not None and "201" not in operation.responses
        creates = known.api_map.outline.effect(operation) == "create" and not operation.path_names
        if creates and is_silent and (is_enveloped or not reads) and _requires_inputs(operation):
            yield Step(id="invalid", actor=actor, request=operation.key, body={})
            break
    yield from reads[SAMPLES - 1 :]


def _readable(known: Knowledge) -> list[Operation]:
    outline = known.api_map.outline
    return [operation for operation in known.api_map.operations if outline.effect(operation) == "read"]


def _requires_inputs(operation: Operation) -> bool:
    has_required_field = bool(operation.body and operation.body.schema.get("required"))
    return has_required_field or any(p.required and p.location == "query" for p in operation.parameters)


async def _answers(runner: Runner, steps: list[Step]) -> list[Response]:
    answers = []
    for step in steps:
        execution = runner.begin()
        try:
            await execution.perform([step])
            answers.append(execution.answers[step.id][0])
        except (BlockedError, ScenarioError):
            continue
        finally:
            await execution.clean_up()
    return answers
