"""Turning what a model wrote, shorthands and all, into scenarios."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Mapping
from typing import Any

from explorer.core.errors import ScenarioError
from explorer.records.trial import is_about_status
from explorer.scenario import expressions, templates
from explorer.scenario.fixture import Fixture, expand, merged
from explorer.scenario.model import Basis, Expectation, Scenario, Step
from explorer.store.docs import Docs
from explorer.tools.inputs import CheckCase, CheckScenario, Claiming, DefineFixture, Staged, Variation, Vary
from explorer.tools.step_drafts import StepList, joined_lets, read_steps, with_variables_inlined
from explorer.verify.crashing import NO_CRASH, does_not_crash

RESPONSE = "r"
BEFORE = "before"
AFTER = "after"

_CLASSES = {"2xx": "is_success", "3xx": "is_redirect", "4xx": "is_client_error"}
_THROTTLED = 429
_WAITED_OUT = (_THROTTLED, 502, 503, 504)


class Drafter:
    def __init__(self, fixtures: Mapping[str, Fixture], default_actor: str) -> None:
        self._fixtures = fixtures
        self._default_actor = default_actor

    def fixture(self, draft: DefineFixture) -> Fixture:
        raw = list(draft.steps)
        _require_a_request_last(raw)
        if not any(step.get("id") == draft.name for step in raw):
            raw[-1] = {"id": draft.name} | raw[-1]
        return Fixture(name=draft.name, given=draft.given, steps=self._read(raw, draft, f"{draft.name}_step").steps)

    def look(self, draft: Staged, raw: list[dict[str, Any]]) -> Scenario:
        setup = expand(draft.given, self._fixtures)
        read = self._read(raw, draft, "step")
        judges = _judges(list(read.statuses.values()), [])
        return Scenario(title="A look around", setup=setup, steps=read.steps, judges=judges)

    def check(self, draft: CheckScenario, case: CheckCase | None) -> Scenario:
        basis = _basis(draft)
        draft = _cast(draft, case.let) if case else draft
        setup, read = self._staged(draft, draft.steps)
        steps, statuses = read.steps, read.statuses
        if not steps:
            raise ScenarioError("A check needs a step with a `request`.")
        title = _case_title(draft.title, case.title) if case else draft.title
        stated = [_expectation(entry, title, basis) for entry in [*draft.expect, *(case.expect if case else [])]]
        expect = [status_expectation(step, statuses[step.id], basis) for step in steps if step.id in statuses]
        expect += _inlined(stated, read.last_let)
        if not expect:
            raise ScenarioError("A check needs `expect`, or a step with `status`. Use `send` to look around.")
        if case:
            _bind_case(case.let, setup, steps)
        judges = _judges(list(statuses.values()), stated)
        return Scenario(title=title, setup=setup, steps=steps, expect=expect, exclusive=draft.exclusive, judges=judges)

    def strengthened(
        self, scenario: Scenario, before: list[dict[str, Any]], after: list[dict[str, Any]], expect: list[Any]
    ) -> Scenario:
        """A scenario with reads around its steps, ahead of its closing controls, and more expectations."""
        first, last = (self._read(raw, Staged(), name) for raw, name in ((before, BEFORE), (after, AFTER)))
        end = max(index for index, step in enumerate(scenario.steps) if not step.control) + 1
        more = [_expectation(entry, scenario.title, "consistency") for entry in expect]
        steps = [*first.steps, *scenario.steps[:end], *last.steps, *scenario.steps[end:]]
        variables = joined_lets(first.last_let, last.last_let)
        return scenario.changed(steps=steps, expect=[*scenario.expect, *_inlined(more, variables)])

    def control(self, draft: Vary) -> Scenario:
        setup, valid = self._valid_request(draft)
        return Scenario(title="The control", setup=setup, steps=[valid.changed(control=True)])

    def variation(self, draft: Vary, case: Variation) -> Scenario:
        (setup, valid), basis = self._valid_request(draft), _basis(draft)
        tried = _varied(valid, case)
        entries = [*filter(None, [case.holds]), *case.expect, *draft.expect]
        stated = [_expectation(entry, case.title, basis) for entry in entries]
        # A case that says what it expects is held to no status that it does not name.
        status = case.status or (None if stated else "4xx")
        is_refusal = all(str(code).startswith("4") for code in _codes(status))
        expect = [status_expectation(tried, status, basis)] if status else []
        if not (status or any(map(is_about_status, stated))):
            expect.append(Expectation(says=NO_CRASH, holds=does_not_crash(tried, None), basis="http"))
        expect += stated
        steps = [tried]
        if draft.unchanged:
            if is_refusal or not status:
                expect.append(_changes_nothing(tried, is_refusal=is_refusal))
            if any(expressions.names_in(each.holds) & {BEFORE, AFTER} for each in expect):
                steps = _between_reads(tried, draft.unchanged, valid.actor)
        judges = _judges([status], stated)
        if is_refusal and _THROTTLED not in judges:  # after a 429, the control would get one too
            steps.append(valid.renamed({RESPONSE: "control"}).changed(control=True, let={}))
        return Scenario(title=case.title, setup=setup, steps=steps, expect=expect, judges=judges)

    def _valid_request(self, draft: Vary) -> tuple[list[Step], Step]:
        _require_a_request_last([draft.step])
        setup, read = self._staged(draft, [draft.step | {"id": RESPONSE}])
        return setup, read.steps[0]

    def _staged(self, draft: Claiming, raw: list[dict[str, Any]]) -> tuple[list[Step], StepList]:
        """The set-up, and the steps that follow it."""
        own = self._read(draft.setup, draft, "setup")
        return [*expand(draft.given, self._fixtures), *own.steps], self._read(raw, draft, "step", own.last_let)

    def _read(
        self, raw: list[dict[str, Any]], draft: Staged, prefix: str, earlier_let: dict[str, Any] | None = None
    ) -> StepList:
        return read_steps(raw, draft.actor or self._default_actor, prefix, earlier_let or {})


def with_sources(scenario: Scenario, because: str, docs: Docs) -> Scenario:
    """Name the file behind each quotation from the docs. A claim cannot rest on words that are not there."""
    expectations = []
    for expectation in scenario.expect:
        quote = expectation.because or because
        if quote and (source := docs.source_of(quote)):
            update = {"because": f'"{quote}" ({source})', "basis": "docs"}
        elif expectation.basis == "docs":
            raise ScenarioError("A claim that rests on the docs must quote them word for word in `because`.")
        else:
            update = {"because": quote}
        expectations.append(expectation.model_copy(update=update))
    return scenario.model_copy(update={"expect": expectations})


def _expectation(entry: dict[str, Any] | str, says: str, basis: Basis) -> Expectation:
    fields = {"holds": entry} if isinstance(entry, str) else entry
    return Expectation.model_validate({"says": says, "basis": basis} | fields)


def _inlined(expectations: list[Expectation], variables: dict[str, Any]) -> list[Expectation]:
    return [each.model_copy(update={"holds": with_variables_inlined(each.holds, variables)}) for each in expectations]


def _require_a_request_last(raw: list[dict[str, Any]]) -> None:
    if "request" not in raw[-1]:
        raise ScenarioError("Here the last step needs a `request`. Put a `let` before the step that reads it.")


def _judges(statuses: list[Any], stated: list[Expectation]) -> list[int]:
    """The expected statuses that would otherwise be waited out. An expression names a 503 mostly to rule it out."""
    named = {str(code) for status in statuses for code in _codes(status)}
    for expectation in stated:
        nodes = ast.walk(expressions.parse(expectation.holds)) if ".status_code" in expectation.holds else ()
        if any(isinstance(node, ast.Constant) and node.value == _THROTTLED for node in nodes):
            named.add(str(_THROTTLED))
    return [code for code in _WAITED_OUT if str(code) in named]


def _cast(draft: CheckScenario, variables: dict[str, Any]) -> CheckScenario:
    """A case may choose actors, statuses, methods and paths, as with `"as": "${who}"`."""

    def chosen(value: Any) -> Any:
        slot = re.fullmatch(r"\$\{(\w+)\}", str(value))
        return variables.get(slot[1], value) if slot else value

    def cast(step: dict[str, Any]) -> dict[str, Any]:
        step = step | {key: chosen(step[key]) for key in ("as", "status", "request") if key in step}
        if isinstance(step.get("request"), str):
            method, space, target = step["request"].partition(" ")
            path = chosen(target) if str(chosen(target)).startswith("/") else target
            step["request"] = f"{chosen(method)}{space}{path}"
        return step

    return draft.model_copy(update={part: list(map(cast, getattr(draft, part))) for part in ("setup", "steps")})


def _bind_case(variables: dict[str, Any], setup: list[Step], steps: list[Step]) -> None:
    """Before all else, so that a fixture can read them. One that reads the set-up is bound after it."""
    of_setup = {name for step in setup for name in step.binds}
    late: dict[str, Any] = {}
    for name, value in variables.items():
        if templates.names_read(value) & {*of_setup, *late}:
            late[name] = value
    early = {name: value for name, value in variables.items() if name not in late}
    steps[0] = steps[0].changed(let=late | steps[0].let)
    first = setup or steps
    first[0] = first[0].changed(let=early | first[0].let)


def _case_title(rule: str, case: str) -> str:
    return case if " must " in case else f"{rule}: {case}"


def _between_reads(tried: Step, request: str, actor: str | list[str]) -> list[Step]:
    before = Step(id=BEFORE, actor=actor, request=request, control=True)
    after = before.changed(id=AFTER, control=False)
    if before.reads() & tried.let.keys():
        return [before.changed(let=tried.let), tried.changed(let={}), after]
    return [before, tried, after]


def _changes_nothing(tried: Step, *, is_refusal: bool) -> Expectation:
    """Where the request may also be accepted, only if it was not."""
    holds = f"{AFTER}.status_code == {BEFORE}.status_code and {_same_data(AFTER, BEFORE)}"
    if not is_refusal:
        accepted = f"any([each.is_success for each in {tried.id}])" if tried.is_repeated else f"{tried.id}.is_success"
        holds = f"{accepted} or ({holds})"
    return Expectation(says="The refused request changes nothing", holds=holds, basis="consistency")


def _same_data(one: str, other: str) -> str:
    """Compares the bodies, apart from an envelope's request id and timing."""
    body = "({0}['data'] if 'data' in {0} else {0}.json())"
    return f"{body.format(one)} == {body.format(other)}"


def _basis(draft: Claiming) -> Basis:
    return draft.basis or ("assumption" if draft.item is None else "checklist")


def _codes(status: Any) -> list[Any]:
    return status if isinstance(status, list) and status else [status]


def status_expectation(step: Step, status: Any, basis: Basis) -> Expectation:
    codes = [str(code).lower() for code in _codes(status)]
    if not all(code in _CLASSES or re.fullmatch(r"[1-5]\d\d", code) for code in codes):
        raise ScenarioError("`status` is a code, a list of codes, '2xx' or '4xx'.")
    name = "each" if step.is_repeated else step.id
    numbers = [code for code in codes if code not in _CLASSES]
    tests = [f"{name}.{_CLASSES[code]}" for code in codes if code in _CLASSES]
    if numbers:
        tests.append(f"{name}.status_code " + (f"in ({', '.join(numbers)})" if numbers[1:] else f"== {numbers[0]}"))
    holds = " or ".join(tests)
    method = "…" if step.has_variable_method else step.method
    return Expectation(
        says=f"{method} {re.sub(r'[$]{[^/]*}', '…', step.path)} answers {' or '.join(codes)}",
        holds=f"all([{holds} for each in {step.id}])" if step.is_repeated else holds,
        basis=basis,
    )


def _varied(valid: Step, case: Variation) -> Step:
    data = copy.deepcopy(case.body if "body" in case.model_fields_set else valid.data)
    if case.set:
        data = merged(data, case.set)
    for dotted in case.unset:
        *parents, name = dotted.split(".")
        holder = data
        for parent in parents:
            holder = holder.get(parent) if isinstance(holder, dict) else None
        if not isinstance(holder, dict) or name not in holder:
            raise ScenarioError(f"`unset` names `{dotted}`, which the valid body does not have.")
        del holder[name]
    changes: dict[str, Any] = {
        "query": {name: value for name, value in (valid.query | case.query).items() if value is not None},
        "headers": valid.headers | case.headers,
        "cookies": valid.cookies | case.cookies,
        "actor": case.actor or valid.actor,
        "request": case.request or valid.request,
    }
    if case.text is not None:
        return valid.changed(**changes, body=None, form=None, files=None, text=case.text)
    if case.files:
        changes["files"] = (valid.files or {}) | case.files
    return valid.with_data(data).changed(**changes)
