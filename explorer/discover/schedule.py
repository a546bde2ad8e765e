"""Which searches to run next. Each success opens the way to others, and second tries wait until most is known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from explorer.apimap.paths import is_item, may_create_in_place, prefixes
from explorer.discover.attempts import Attempt
from explorer.discover.knowledge import Knowledge
from explorer.discover.preparations import preparations
from explorer.discover.search import Search
from explorer.discover.wanted import NARROWER, affinity
from explorer.spec.model import Operation
from explorer.spec.shapes import scalar_names

MAX_ROUNDS = 5  # of one search
QUICK, THOROUGH = 10, 40  # requests in one round


class Tier(IntEnum):
    """The order of first tries. It goes round, so that a resource is learnt whole before its children are."""

    PLAIN_READ = 0  # shows catalogues, formats and existing keys
    CREATION = 1
    READ = 2
    CHANGE = 3
    REMOVAL = 4


@dataclass(frozen=True)
class Round:
    search: Search
    firsts: list[Attempt]
    requests: int


class Schedule:
    def __init__(self, known: Knowledge) -> None:
        self._known = known
        self._outlooks: dict[str, list[object]] = defaultdict(list)  # what each round of a search had to go on
        self._last_tier = Tier.REMOVAL
        self.settled: set[str] = set()  # searches that get no second try, as nothing changed since they failed

    def was_tried(self, search: Search) -> bool:
        return bool(self._outlooks[search.name])

    def reopen(self, search: Search) -> None:
        self._outlooks[search.name].clear()

    def first_tries(self, searches: Iterable[Search], *, patient: bool) -> list[Round]:
        """A `patient` search waits for the creations of what it names."""
        untried = [search for search in searches if not self.was_tried(search)]
        awaited = [self._kinds(s.operation) for s in untried if self.tier(s.operation) is Tier.CREATION]
        for tier in sorted(Tier, key=lambda tier: tier <= self._last_tier):
            wave = []
            for search in (search for search in untried if self.tier(search.operation) is tier):
                firsts = search.first_attempts(guessing=False)
                if firsts and not (patient and self._awaits(firsts[0], awaited)):
                    wave.append(Round(search, firsts, THOROUGH if tier is Tier.CREATION else QUICK))
            if wave:
                self._last_tier = tier
                return self._begun(wave if patient else _most_needed(wave))
        return []

    def second_tries(self, searches: Iterable[Search], *, creations: bool) -> list[Round]:
        wave = []
        for search in searches:
            rounds = self._outlooks[search.name]
            is_creation = self.tier(search.operation) is Tier.CREATION
            if is_creation == creations and len(rounds) < MAX_ROUNDS and search.name not in self.settled:
                later = Round(search, search.first_attempts(guessing=True), THOROUGH)
                if later.firsts and self._outlook(later) not in rounds:
                    wave.append(later)
        return self._begun(wave)

    def tier(self, operation: Operation) -> Tier:
        effect = self._known.api_map.outline.effect(operation)
        if effect == "read":
            is_plain = not operation.path_names and not (operation.body and operation.body.schema.get("required"))
            return Tier.PLAIN_READ if is_plain else Tier.READ
        has_creator = is_item(operation) and self._known.layout.is_created_at(prefixes(operation)[-1])
        if effect == "create" or (may_create_in_place(operation) and not has_creator):
            return Tier.CREATION
        if self._known.layout.is_procedure(operation) and len(scalar_names(operation.success_schema)) > 3:
            return Tier.READ  # it may turn out to be one
        return Tier.REMOVAL if operation.method == "DELETE" else Tier.CHANGE

    def _begun(self, wave: list[Round]) -> list[Round]:
        for each in wave:
            self._outlooks[each.search.name].append(self._outlook(each))
        return wave

    def _outlook(self, each: Round) -> object:
        api_map, closest = self._known.api_map, each.search.closest
        prepared = [recipe.name for recipe in preparations(api_map, closest or each.firsts[0])]
        may_guess = bool(closest and closest.blamed) or self.tier(each.search.operation) is Tier.CREATION
        known = len(api_map.resources) + len(api_map.mentions) if may_guess else 0
        is_cut_short = each.search.was_cut_short and len(self._outlooks[each.search.name]) == 1
        return [first.signature for first in each.firsts], prepared, known, each.requests, is_cut_short

    def _kinds(self, operation: Operation) -> tuple[Operation, list[str]]:
        return operation, self._known.api_map.outline.facts[operation.key].kinds

    def _awaits(self, attempt: Attempt, awaited: list[tuple[Operation, list[str]]]) -> bool:
        operation, draft = attempt.operation, attempt.draft
        address = attempt.plan.address
        is_in_foreign = any(s.is_borrowed and s.resource for s in address) and not any(s.is_ours for s in address)
        if is_in_foreign and self._known.api_map.outline.effect(operation) != "read":
            return True  # another write may yet give the audit such a container of its own
        lacking = []
        for field in draft.fields:
            given = draft.inputs.get(field.key)
            # An optional reference of a creation often turns out to be required.
            matters = field.key in draft.sent or (given and draft.names_a_record(given) and len(field.path) == 1)
            if given and matters and not (field.source and not field.source.is_borrowed):
                nouns = given.wanted.nouns[:2] or self._own_kind(operation, given.wanted.is_id)
                lacking += [(wanted, given.is_plainly_a_key) for wanted in nouns]
        for prefix, source in zip(prefixes(operation), attempt.plan.address, strict=True):
            if source.is_borrowed or source.is_new or not (source.resource or source.person):
                lacking.append((self._known.layout.noun_at(prefix), True))
        others = [kinds for creator, kinds in awaited if creator is not operation]
        return any(affinity(wanted, kinds) >= NARROWER - is_key for wanted, is_key in lacking for kinds in others)

    def _own_kind(self, operation: Operation, is_id: bool) -> list[str]:
        return self._kinds(operation)[1] if is_id and self.tier(operation) is not Tier.CREATION else []


def _most_needed(wave: list[Round]) -> list[Round]:
    """When all are waiting, those that lack the fewest required keys go first."""
    depths = [_unmet(each.firsts[0]) for each in wave]
    return [each for each, depth in zip(wave, depths, strict=True) if depth == min(depths)]


def _unmet(attempt: Attempt) -> int:
    draft = attempt.draft
    plain = [draft.inputs[key] for key, field in draft.sent.items() if key in draft.inputs and not field.source]
    return sum(map(draft.names_a_record, plain))
