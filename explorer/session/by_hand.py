"""A logged request that a person edits and sends again, and may then keep as a check or file as a finding."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from explorer.core.errors import InputError
from explorer.core.secrets import MASK
from explorer.core.text import problems
from explorer.core.yaml_text import as_yaml, parse_yaml
from explorer.records.model import Claim, Exchange, Run, Verdict
from explorer.records.trails import RESPONSE, steps_of
from explorer.scenario import shorthands, templates
from explorer.scenario.model import ANONYMOUS, Expectation, Scenario, Step
from explorer.session.retrial import examiner_for
from explorer.session.review import Review
from explorer.spec.mismatches import operation_of
from explorer.store.check_files import WrittenCheck
from explorer.store.checks import KeptChecks
from explorer.verify.examiner import Examined
from explorer.verify.spelt_out import require_no_secret

KEPT_AS = "by hand"
_STATUSES = re.compile(r"(\d(\d\d|xx)\b[\s,]*(or)?\s*)+", re.IGNORECASE)


class ByHand:
    def __init__(self, review: Review, exchange: Exchange) -> None:
        self._review = review
        trail = review.journal.store.trail(exchange.trail)
        self._setup, steps = steps_of(trail) if trail else ([], [_as_step(exchange)])
        *self._before, self._step = steps

    @property
    def earlier(self) -> list[Step]:
        """What is sent first each time, to make fresh data."""
        return [*self._setup, *self._before]

    @property
    def text(self) -> str:
        """The request as a step. Its undo is worked out anew, since an edit may change what it makes."""
        data = self._step.as_data()
        shown = {key: value for key, value in data.items() if key not in ("id", "undo")}
        return as_yaml({"as": self._step.actor} | shown)

    async def send(self, text: str) -> Run:
        """The run's `reason` says why the request got no answer, if it got none."""
        scenario = self._scenario(_read_step(text), "Sent by hand", [])
        async with examiner_for(self._review.journal, self._review.description) as examiner:
            require_no_secret(scenario, examiner.context.secrets, "The request")
            return (await examiner.run(scenario)).run

    async def file(self, text: str, should: str) -> str:
        """`should` is a status, or an expression about `response`."""
        result = await self._examine(text, should)
        if result.finding:
            return f"{'Filed' if result.is_new else 'Already filed'} as {result.finding.id}."
        if result.check.verdict is Verdict.HELD:
            return f"Nothing was filed: {result.check.reason or 'on fresh data, the API does just that'}."
        return f"Nothing was filed: {result.check.reason}"

    async def keep(self, text: str, should: str) -> str:
        result = await self._examine(text, should)
        if not result.is_judged:
            raise InputError(f"It was not kept, as it could not be judged: {result.check.reason}")
        kept = KeptChecks(self._review.session.api)
        check = WrittenCheck.of(result.claim, result.outcome.scenario.succeeds, result.outcome.mask)
        path = kept.add(check, KEPT_AS) or "a file that you have edited"
        kept.save()
        now = f"It fails, as {result.finding.id}" if result.finding else "It holds"
        return f"Kept in {path}, and every audit runs it. {now}."

    async def _examine(self, text: str, should: str) -> Examined:
        step, should = _read_step(text), should.strip()
        operation = self._operation_of(step)
        if _STATUSES.fullmatch(should):
            codes = re.findall(r"\d\w\w", should)
            expectation = shorthands.status_expectation(step, codes, "assumption")
            must = f"answer {' or '.join(codes)}"
        elif should:
            expectation, must = Expectation(says=should, holds=should), f"satisfy {should}"
        else:
            raise InputError(f"Say what should happen: a status such as 404, or {RESPONSE}['total'] == 5.")
        scenario = self._scenario(step, f"{operation} must {must}{self._difference(step)}"[:300], [expectation])
        async with examiner_for(self._review.journal, self._review.description) as examiner:
            require_no_secret(scenario, examiner.context.secrets, "The request")
            return await examiner.examine(Claim(scenario=scenario, origin="person"))

    def _operation_of(self, step: Step) -> str:
        operation = operation_of(step, self._review.description)
        return operation.key if operation else step.request

    def _difference(self, step: Step) -> str:
        """What the person changed, which tells this check from another of the same operation."""
        before, after = dict(_inputs_of(self._step)), dict(_inputs_of(step))
        changed = [f"`{name}` = {json.dumps(after[name])}" for name in after if after[name] != before.get(name, ...)]
        changed += [f"no `{name}`" for name in before if name not in after]
        actor = f" to {step.actors[0]}" if step.actor != self._step.actor else ""
        return f"{actor} with {', '.join(changed[:3])}" if changed else actor

    def _scenario(self, step: Step, title: str, expect: list[Expectation]) -> Scenario:
        try:
            return Scenario(title=title, setup=self._setup, steps=[*self._before, step], expect=expect)
        except ValidationError as error:
            raise InputError(problems(error)) from None


def answer_in(run: Run) -> list[Exchange]:
    """The exchanges of the request itself."""
    return [exchange for exchange in run.exchanges if exchange.step == RESPONSE]


def _inputs_of(step: Step) -> list[tuple[str, Any]]:
    return [pair for part in (step.query, step.data) if isinstance(part, dict) for pair in part.items()]


def _read_step(text: str) -> Step:
    if not isinstance(data := parse_yaml(text, "the request"), dict) or "request" not in data:
        raise InputError("A request needs a line such as `request: GET /books`.")
    if MASK in text:
        raise InputError(f"Replace {MASK} first. `${{actor.NAME.password}}` stands for an actor's own.")
    return shorthands.read_steps([data | {"id": RESPONSE}], ANONYMOUS, "", {}).steps[0]


def _as_step(exchange: Exchange) -> Step:
    """For a login, a look-up or clean-up, which no scenario sent."""
    if not exchange.target.startswith("/"):
        raise InputError("That request lies outside the API's operations. Choose another.")
    parts: dict[str, Any] = {"text": templates.escape(exchange.request_body)} if exchange.request_body else {}
    with suppress(ValueError):
        parts = {"body": templates.map_strings(json.loads(exchange.request_body), templates.escape)}
    if "text" in parts and "content-type" in exchange.request_headers:
        parts["headers"] = {"Content-Type": templates.escape(exchange.request_headers["content-type"])}
    request = f"{exchange.method} {templates.escape(exchange.target)}"
    return Step(id=RESPONSE, actor=exchange.actor, request=request, **parts)
