"""Rules that are judged by their peers: a lone exception is a finding, and a habit is a note."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from explorer.core.text import counted
from explorer.probes.experiment import Experiment, Peers, Rule

MAX_PLACES = 5  # named in one note
MIN_IGNORED = 3  # inputs that an operation takes whatever they hold, before it is taken to read none
IGNORED = "Operations ignore the inputs that they declare"

Place = tuple[str, str]  # an operation and a cause


@dataclass(frozen=True)
class Doubt:
    experiment: Experiment
    rule: Rule
    peers: Peers

    @property
    def operation(self) -> str:
        return (self.rule.operation or self.experiment.recipe.operation).key


class Consensus:
    def __init__(self) -> None:
        self._doubts: list[Doubt] = []
        self._kept: dict[str, dict[Place, bool]] = defaultdict(dict)  # by the name of the peers
        self._strict: set[str] = set()  # the operations that refused some input
        self._noted: dict[str, dict[str, None]] = defaultdict(dict)

    def vote(self, experiment: Experiment, rule: Rule, *, held: bool) -> None:
        assert rule.peers
        votes = self._kept[rule.peers.name]
        place = (experiment.recipe.operation.key, rule.cause)
        votes[place] = votes.get(place, True) and held
        if held and experiment.is_invalid:
            self._strict.add(place[0])

    def defer(self, experiment: Experiment, rule: Rule) -> None:
        assert rule.peers
        self._doubts.append(Doubt(experiment, rule, rule.peers))

    def settle(self) -> Iterator[tuple[Doubt, str]]:
        """Each deferred violation, with the reason that it is no finding. That is empty for an exception."""
        doubts, self._doubts = self._doubts, []
        deaf = self._deaf(doubts)
        for doubt in doubts:
            is_ignored = doubt.operation in deaf and doubt.experiment.is_invalid
            if not is_ignored and self._is_exception(doubt, deaf):
                yield doubt, ""
                continue
            if note := IGNORED if is_ignored else doubt.peers.note:
                names = "" if is_ignored else "".join(f" `{name}`" for name in doubt.experiment.fields[:1])
                self._noted[note][doubt.operation + names] = None
            yield doubt, f"the description disagrees: {note.lower()}" if note else "nothing shows that it is promised"

    def take_notes(self) -> Iterator[str]:
        """One for each kind."""
        while self._noted:
            note, places = self._noted.popitem()
            more = f", and {counted(len(places) - MAX_PLACES, 'more place')}" if len(places) > MAX_PLACES else ""
            yield f"{note}: {', '.join(sorted(places)[:MAX_PLACES])}{more}."

    def _deaf(self, doubts: list[Doubt]) -> set[str]:
        """A generated description may give an action a body that it never reads."""
        ignored: dict[str, set[str]] = defaultdict(set)
        for doubt in doubts:
            if doubt.experiment.is_invalid and doubt.operation not in self._strict:
                ignored[doubt.operation].update(doubt.experiment.fields)
        return {operation for operation, fields in ignored.items() if len(fields) >= MIN_IGNORED}

    def _is_exception(self, doubt: Doubt, deaf: set[str]) -> bool:
        peers = doubt.peers
        votes = {place: held for place, held in self._kept[peers.name].items() if place[0] not in deaf}
        others = [held for (_, cause), held in votes.items() if cause != doubt.rule.cause or held]
        broken = {cause for (_, cause), held in votes.items() if not held}
        is_usual = sum(others) >= peers.needed and (peers.needed == 0 or sum(others) >= peers.share * len(others))
        return is_usual and len(broken) <= peers.most
