"""One request of a search: the plan that it follows, and what came of it."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from explorer.apimap.model import Address, Field, Recipe, Resource, Source, merge_needs
from explorer.apimap.paths import fill
from explorer.client.messages import Response
from explorer.core.text import one_line
from explorer.discover.knowledge import Knowledge
from explorer.discover.refusals import Refusal
from explorer.discover.request_draft import Choices, RequestDraft
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step
from explorer.spec.model import Operation

STEP_ID = "response"
KEY = "response_key"


@dataclass(frozen=True)
class Plan:
    address: Address
    actor: str
    choices: Choices = field(default_factory=Choices)
    preparations: tuple[Recipe, ...] = ()
    customised: tuple[Use, ...] = ()  # fixtures that are made with other values than their own
    waits: bool = False  # a read is repeated until what it needs has arrived


@dataclass
class Attempt:
    """`response` is None where the request could not be sent; `fault` then says why."""

    plan: Plan
    draft: RequestDraft
    given: list[Use]
    step: Step
    response: Response | None = None
    fault: str = ""
    is_suggested: bool = False  # someone else wrote it
    sent: dict[Field, Any] = field(default_factory=dict)  # the values that went out, where they can be told
    refusal: Refusal | None = None
    blamed: list[Field] = field(default_factory=list)

    @classmethod
    def of(cls, known: Knowledge, operation: Operation, plan: Plan) -> Attempt:
        draft = RequestDraft(known, operation, plan.address, plan.actor, plan.choices)
        needs = [source.needs for source in (*plan.address, *draft.sources) if not source.is_perishable]
        last = [source.needs for source in draft.sources if source.is_perishable]
        prepared = [Use(use=recipe.name) for recipe in plan.preparations]
        chosen = {KEY: plan.address[-1].template} if plan.address and plan.address[-1].is_new else {}
        request = fill(operation, (f"${{{KEY}}}" if source.is_new else source.template for source in plan.address))
        step = draft.step(id=STEP_ID, actor=plan.actor, request=request, let=chosen)
        return cls(plan, draft, merge_needs(*needs, prepared, plan.customised, *last), step)

    def with_outcome_of(self, earlier: Attempt) -> Attempt:
        """The same request was sent before, when less was known about its unsent inputs."""
        fields = {each.key: each for each in self.draft.fields}
        sent = {fields.get(each.key, each): value for each, value in earlier.sent.items()}
        blamed = [fields.get(each.key, each) for each in earlier.blamed]
        return replace(earlier, plan=self.plan, draft=self.draft, sent=sent, blamed=blamed)

    @property
    def operation(self) -> Operation:
        return self.draft.operation

    @cached_property
    def signature(self) -> str:
        return json.dumps([self.step.as_data(), [use.as_data() for use in self.given], self.plan.waits], default=str)

    @property
    def sources(self) -> list[Source]:
        return [*self.plan.address, *self.draft.sources]

    @property
    def resources(self) -> list[Resource]:
        """What it names, with the last in its path first."""
        named = [*reversed(self.plan.address), *self.draft.sources]
        return list(dict.fromkeys(source.resource for source in named if source.resource))

    @property
    def status(self) -> int:
        return self.response.status_code if self.response else 0

    @property
    def succeeded(self) -> bool:
        return self.response is not None and self.response.is_success

    @property
    def setup_failed(self) -> bool:
        return self.fault.startswith("set-up step")

    @property
    def is_as_described(self) -> bool:
        return not self.plan.choices.undeclared and not any(source.is_guess for source in self.sources)

    @property
    def gist(self) -> str:
        return self.refusal.gist if self.refusal else self.fault

    @property
    def reason(self) -> str:
        if not self.response:
            return one_line(self.fault)
        return f"it answered {self.status}: {one_line(self.response.exchange.response_body, 160)}"
