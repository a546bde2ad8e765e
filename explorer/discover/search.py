"""The search for one request that an operation accepts: addresses, actors, values, and actions that must precede it."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from explorer.client.messages import Response
from explorer.core.errors import BlockedError, ScenarioError, UnavailableError
from explorer.core.naming import value_at
from explorer.core.text import one_line, words
from explorer.discover import corrections, paths, prose, values
from explorer.discover.catalog import Address, Catalog, Recipe, Resource, Source, is_item, merge_needs, shape
from explorer.discover.moves import Move
from explorer.discover.references import References
from explorer.discover.request_draft import Choices, Key, RequestDraft
from explorer.scenario.fixture import Use
from explorer.scenario.model import ANONYMOUS, Step
from explorer.scenario.templates import names_read
from explorer.spec.model import Operation

MAX_REQUESTS = 24  # in one round of a search
MAX_TRIES = 3  # of one request, where the API was unavailable
MAX_PREPARATIONS = 4
MAX_BRANCHES = 4
STEP_ID = "response"
KEY = "response_key"

_REVIVING = frozenset({"restore", "undelete", "recover"})


@dataclass(frozen=True)
class Plan:
    address: Address
    actor: str
    choices: Choices = field(default_factory=Choices)
    preparations: tuple[Recipe, ...] = ()


@dataclass
class Attempt:
    """`answer` is None where the request could not be sent; `fault` then says why."""

    plan: Plan
    sketch: RequestDraft
    given: list[Use]
    step: Step
    answer: Response | None = None
    fault: str = ""

    @property
    def status(self) -> int:
        return self.answer.status_code if self.answer else 0

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    @property
    def said(self) -> str:
        return self.answer.exchange.response_body if self.answer else self.fault

    @property
    def gist(self) -> str:
        return corrections.gist(self.status, self.said)

    @property
    def reason(self) -> str:
        return f"it answered {self.status}: {one_line(self.said, 160)}" if self.answer else one_line(self.fault)


class Search:
    def __init__(
        self, catalog: Catalog, operation: Operation, users: list[str], admins: list[str], move: Move | None = None
    ) -> None:
        """With a `move`, it looks only for a request that makes that move."""
        self.operation = operation
        self.move = move
        self.name = f"{operation.key} {move.value}" if move else operation.key
        self.failures: dict[str, Attempt] = {}  # so that no request is tried twice, however many rounds there are
        self.refused: list[str] = []
        self.closest: Attempt | None = None
        self._catalog = catalog
        self._users = users
        self._admins = admins
        self._send: Callable[[Attempt], Awaitable[None]]
        self._left = 0

    def plans(self) -> list[Plan]:
        """A first plan for each address."""
        user = next(iter([*self._users, *self._admins]), ANONYMOUS)
        found = paths.addresses(self._catalog, self.operation, user)
        if self.move:
            return [Plan(address, self._actors(address)[0], self.move.choices) for address in found]
        return [self._changing_something(Plan(address, self._actors(address)[0])) for address in found]

    def _changing_something(self, plan: Plan) -> Plan:
        """An update whose fields are all optional sends the most harmless one."""
        is_update = self.operation.method in ("PATCH", "PUT") or (self.operation.body and is_item(self.operation))
        if not is_update or (sketch := self.draft(plan).sketch).body != {}:
            return plan
        fixed = self._unwise(plan, sketch)
        free = [f for f in sketch.fields if f.place == "body" and len(f.path) == 1 and (f.place, f.path) not in fixed]
        best = min(free, key=lambda f: (f.name not in values.FREE_TEXT, bool(f.source)), default=None)
        return replace(plan, choices=Choices(sent={(best.place, best.path): True})) if best else plan

    def preparations(self, attempt: Attempt) -> list[Recipe]:
        """The known actions on the things that an attempt touches, those that its refusal hints at first."""
        named = [s.thing for s in (*attempt.plan.address[-1:], *attempt.sketch.sources) if s.thing]
        named += [s.thing for s in attempt.plan.address if s.thing][-1:]
        done = {step.id for step in self._catalog.setup(attempt.given)}
        spoken = {word[:4] for word in words(f"{attempt.said[:300]} {prose.text_of(self.operation)}")}
        here = shape(self.operation.path)

        def closeness(recipe: Recipe) -> int:
            there = shape(recipe.operation.path)
            sibling = there.rpartition("/")[0] == here.rpartition("/")[0] or here.startswith(there + "/")
            mentioned = sum(word[:4] in spoken for word in words(recipe.move or there.rpartition("/")[2]))
            return 4 * (there == here) + 2 * mentioned + sibling

        roles = ("delete",) if _REVIVING.intersection(words(here)) else ("create", "action")
        known = [r for r in self._catalog.recipes.values() if r.role in roles and r.name not in done]
        relevant = [r for r in known if r.target in named and r.name in self._catalog.fixtures]
        # A PATCH and a PUT may offer the same move, and the PATCH changes less.
        moves = sorted(self._catalog.moves.values(), key=lambda move: move.operation.method != "PUT")
        relevant += {(m.target, m.move): m for m in moves if m.target in named and m.name not in done}.values()
        ranked = sorted(relevant, key=closeness, reverse=True)
        return [r for r in ranked if closeness(r) or len(ranked) <= MAX_PREPARATIONS][:MAX_PREPARATIONS]

    def draft(self, plan: Plan) -> Attempt:
        references = References(self._catalog, self.operation, plan.address, plan.actor)
        sketch = RequestDraft(self.operation, references, plan.choices)
        needs = [source.needs for source in (*plan.address, *sketch.sources)]
        given = merge_needs(*needs, [Use(use=recipe.name) for recipe in plan.preparations])
        chosen = {KEY: plan.address[-1].template} if plan.address and plan.address[-1].is_new else {}
        address = tuple(Source(f"${{{KEY}}}") if source.is_new else source for source in plan.address)
        request = f"{self.operation.method} {paths.fill(self.operation, address)}"
        return Attempt(plan, sketch, given, sketch.step(id=STEP_ID, actor=plan.actor, request=request, let=chosen))

    def follow(self, step: Step, given: list[Use]) -> Attempt:
        """An attempt that sends someone else's step, whose values then count as the valid ones."""
        segments = zip(self.operation.path.split("/"), step.path.partition("?")[0].split("/"), strict=False)
        named = [actual for declared, actual in segments if "{" in declared]
        things = self._catalog.things
        address = tuple(
            Source(t, tuple(given), next(filter(None, map(things.get, sorted(names_read(t)))), None)) for t in named
        )
        sketch = RequestDraft(
            self.operation, References(self._catalog, self.operation, address, step.actors[0]), Choices()
        )
        data = {"body": step.data, "query": step.query, "header": step.headers}
        sketch.fields = [
            replace(f, value=sent, source=None) if (sent := value_at(data[f.place], f.path)) is not None else f
            for f in sketch.fields
        ]
        own = step.renamed({step.id: STEP_ID}).changed(control=False)
        return Attempt(Plan(address, step.actors[0]), sketch, given, own)

    async def run(self, send: Callable[[Attempt], Awaitable[None]]) -> Attempt | None:
        """One round. `send` performs an attempt and fills in its answer."""
        self._send, self._left = send, MAX_REQUESTS
        firsts = []
        for plan in self.plans():
            attempt = await self._with_each_actor(plan)
            if not attempt.succeeded and attempt.status not in (0, 401, 403, 404):
                attempt = await self._improve(attempt)
            if attempt.succeeded:
                return attempt
            firsts.append(attempt)
        self.closest = min(firsts, key=lambda attempt: attempt.status in (0, 404), default=None)
        if self.closest and self.closest.status in (403, 404):
            attempt = await self._improve(self.closest)
            return attempt if attempt.succeeded else None
        return None

    async def enrich(self, success: Attempt, send: Callable[[Attempt], Awaitable[None]]) -> Attempt | None:
        """The request with as many of its optional fields as the API takes together."""
        self._send, self._left = send, MAX_REQUESTS // 2
        choices = success.plan.choices.copy()
        choices.everything = True
        choices.sent |= dict.fromkeys(self._unwise(success.plan, success.sketch), False)
        while (attempt := self.draft(replace(success.plan, choices=choices))).step != success.step:
            if (attempt := await self._try(attempt.plan)).succeeded:
                return attempt
            extra = [key for key, f in attempt.sketch.sent.items() if key not in success.sketch.sent and not f.required]
            named = {
                (f.place, f.path[:1]) for f in corrections.blamed(attempt.sketch, corrections.complaint(attempt.said))
            }
            if not extra or not self._left:
                break
            choices = choices.copy()
            choices.sent |= dict.fromkeys([key for key in extra if key in named] or _riskier_half(extra), False)
        return None

    async def other_branches(self, success: Attempt, send: Callable[[Attempt], Awaitable[None]]) -> list[Attempt]:
        """The request in each other form that a oneOf allows and the API accepts."""
        self._send, self._left = send, MAX_BRANCHES
        choices = success.plan.choices
        others = (replace(choices, branch=choices.branch + step) for step in range(1, success.sketch.branches))
        plans = [replace(success.plan, choices=other) for other in others]
        attempts = [await self._try(plan) for plan in plans if self.draft(plan).step != success.step]
        return [attempt for attempt in attempts if attempt.succeeded]

    def _unwise(self, plan: Plan, sketch: RequestDraft) -> list[Key]:
        """Fields that would move the thing away from its address, and so from clean-up."""
        thing = plan.address[-1].thing if is_item(self.operation) else None
        return [(f.place, f.path) for f in sketch.fields if thing and f.name in thing.key_fields and not f.required]

    def _actors(self, address: Address, referred: Sequence[Resource] = ()) -> list[str]:
        """Who is likeliest to be allowed. A user whom only a bug lets in would make every later test unsound."""
        things = [source.thing for source in address if source.thing and not source.is_borrowed]
        owner = things[-1].owner if things else None
        changes_it = self.operation.method in ("PUT", "PATCH", "DELETE") and bool(things) and not address[-1].is_new
        if self.move:  # each may be someone else's to make, which an administrator usually may too
            return list(dict.fromkeys([*self._admins[:1], *filter(None, [owner]), *self._users[:2]])) or [ANONYMOUS]
        if prose.admin_rule(self.operation, self._admins) or (owner in self._admins and changes_it):
            return [*self._admins[:1], *self._users[:1]] or [ANONYMOUS]
        # What took another user to make is probably for that user to use.
        owners = [owner] if owner else [t.owner for t in referred if not t.is_borrowed and t.owner in self._users[1:]]
        first = [user for user in owners[:1] if user in self._users]
        return list(dict.fromkeys([*first, *self._users[:1], *self._admins[:1], *self._users[1:2]])) or [ANONYMOUS]

    async def _with_each_actor(self, plan: Plan) -> Attempt:
        attempts = []
        referred = [source.thing for source in self.draft(plan).sketch.sources if source.thing]
        for actor in self._actors(plan.address, referred):
            attempts.append(attempt := await self._try(replace(plan, actor=actor)))
            if attempt.status not in (401, 403, 404) or (attempt.status == 404 and len(attempts) > len(self._admins)):
                self.refused = [other.plan.actor for other in attempts[:-1]]
                return attempt if attempt.status != 404 else attempts[0]
        return attempts[0]

    async def _improve(self, attempt: Attempt) -> Attempt:
        """Keep each change that gets another refusal than before, until one succeeds."""
        seen, detours = {attempt.gist}, list[Attempt]()
        furthest = attempt
        while not attempt.succeeded and self._left:
            for plan in self._revisions(attempt):
                revised = await self._try(plan)
                if revised.succeeded or (revised.gist not in seen and _is_progress(attempt, revised)):
                    seen.add((furthest := revised).gist)
                    attempt = revised
                    break
                if revised.gist not in seen and _is_detour(attempt, revised):
                    seen.add(revised.gist)
                    detours.append(revised)
            else:
                if not detours:
                    break
                attempt = detours.pop(0)
        return furthest

    def _revisions(self, attempt: Attempt) -> list[Plan]:
        plan, sketch, text = attempt.plan, attempt.sketch, corrections.complaint(attempt.said)
        targeted = [replace(plan, choices=c) for c in corrections.targeted(sketch, plan.choices, text)]
        prepared = [replace(plan, preparations=(*plan.preparations, r)) for r in self.preparations(attempt)]
        recast = [replace(plan, choices=choices) for choices in corrections.other_people(sketch, plan.choices)]
        recast += [replace(plan, actor=user) for user in self._users[:2] if user != plan.actor and attempt.given]
        blind = [replace(plan, choices=choices) for choices in corrections.blind(sketch, plan.choices)]
        if attempt.status in (403, 404):
            plans = [*prepared, *targeted[:2]]
        elif attempt.status == 409:
            plans = [*prepared, *recast, *targeted]
        else:
            plans = [*targeted, *recast, *prepared, *blind]
        return [plan for plan in plans if not self.move or self.move.is_sent_in(self.draft(plan).step.data)]

    async def _try(self, plan: Plan) -> Attempt:
        attempt = self.draft(plan)
        key = json.dumps([attempt.step.as_data(), [use.as_data() for use in attempt.given]], default=str)
        if known := self.failures.get(key):
            return replace(attempt, answer=known.answer, fault=known.fault)
        if not self._left:
            return replace(attempt, fault="no request that it accepts was found")
        self._left -= 1
        for _ in range(MAX_TRIES):
            try:
                await self._send(attempt)
            except (BlockedError, ScenarioError) as fault:
                attempt.fault = str(fault)
                if isinstance(fault, UnavailableError):  # which says nothing about the request
                    continue
            break
        if not attempt.succeeded:
            self.failures[key] = attempt
        return attempt


def _is_progress(before: Attempt, after: Attempt) -> bool:
    """A new complaint about what was just added is a step back."""
    if not after.answer or after.status in (401, 403) or (after.status == 404 and before.status != 404):
        return False
    if after.plan.preparations != before.plan.preparations:
        return after.status != before.status
    if after.plan.actor != before.plan.actor or _made_up_a_reference(before, after):
        return False
    added = after.sketch.sent.keys() - before.sketch.sent.keys()
    asked = corrections.blamed(before.sketch, corrections.complaint(before.said))
    return bool(asked) or len(added) <= 1 or after.status < before.status


def _is_detour(before: Attempt, after: Attempt) -> bool:
    """Another refusal for another actor or preparation may be the next hurdle, or one that the change put up."""
    is_recast = (after.plan.actor, after.plan.preparations) != (before.plan.actor, before.plan.preparations)
    return is_recast and bool(after.answer) and after.status not in (401, 403, 404)


def _made_up_a_reference(before: Attempt, after: Attempt) -> bool:
    was = before.sketch.sent
    return any(key in was and was[key].source and not field.source for key, field in after.sketch.sent.items())


def _riskier_half(keys: list[Key]) -> list[Key]:
    """Free text is what probes need most, and what is least often refused."""
    ordered = sorted(keys, key=lambda key: bool(values.FREE_TEXT.intersection(words(str(key[1][-1]))[-1:])))
    return ordered[: (len(ordered) + 1) // 2]
