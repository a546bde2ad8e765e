"""Scoring answers on the held-out decisions, and telling a better model from a lucky one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

from explorer.core.likeness import nearest
from explorer.core.text import counted
from explorer.training.examples import Example, Task

NEAREST, MAJORITY = "nearest past decision", "most common decision"
MIN_HELD_OUT = 20
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Contest:
    """The cases that only the model got right, and those that only a baseline did."""

    wins: int
    losses: int

    @property
    def chance(self) -> float:
        """The one-sided sign test: how often a model that is no better would do at least this well."""
        count = self.wins + self.losses
        return sum(comb(count, wins) for wins in range(self.wins, count + 1)) / (1 << count)


@dataclass(frozen=True)
class Scorecard:
    """Each list has a label for each case. None is an answer that gave no label, and counts as wrong."""

    cases: Sequence[Example]
    baselines: dict[str, list[str | None]]
    model: list[str | None] | None

    @classmethod
    def of(cls, train: Sequence[Example], cases: Sequence[Example], answers: Sequence[str] | None = None) -> Scorecard:
        past = {task: [example for example in train if example.task == task] for task in {c.task for c in cases}}
        baselines = {
            NEAREST: [_nearest_label(case, past[case.task]) for case in cases],
            MAJORITY: [_commonest_label(past[case.task]) for case in cases],
        }
        labels = None if answers is None else [c.label_in(answer) for c, answer in zip(cases, answers, strict=True)]
        return cls(cases, baselines, labels)

    def right(self, labels: Sequence[str | None], task: Task | None = None) -> int:
        pairs = zip(self.cases, labels, strict=True)
        return sum(case.label == label for case, label in pairs if task in (None, case.task))

    @property
    def contests(self) -> dict[str, Contest]:
        if self.model is None:
            return {}
        contests = {}
        for name, labels in self.baselines.items():
            rows = zip(self.cases, self.model, labels, strict=True)
            outcomes = Counter((case.label == ours, case.label == theirs) for case, ours, theirs in rows)
            contests[name] = Contest(wins=outcomes[True, False], losses=outcomes[False, True])
        return contests

    @property
    def recommends(self) -> bool:
        chances = [contest.chance for contest in self.contests.values()]
        return len(self.cases) >= MIN_HELD_OUT and max(chances, default=1) < SIGNIFICANCE

    @property
    def advice(self) -> str:
        if len(self.cases) < MIN_HELD_OUT:
            return (
                f"Too little data to recommend a model: {counted(len(self.cases), 'held-out decision')} to score, "
                f"and it takes at least {MIN_HELD_OUT}. Review more findings and plans first."
            )
        if self.model is None:
            return "No model was scored. Name one with --model, --model-url or --adapter."
        if self.recommends:
            return "Recommended: the model beats both baselines by more than chance would."
        if all(contest.wins > contest.losses for contest in self.contests.values()):
            return "Not recommended: the model is ahead, but by no more than chance could give."
        return "Not recommended: the model does not beat the baselines."


def _nearest_label(case: Example, past: Sequence[Example]) -> str | None:
    return next((example.label for example in nearest(case.context, past, lambda example: example.context)), None)


def _commonest_label(past: Sequence[Example]) -> str | None:
    return next((label for label, _ in Counter(example.label for example in past).most_common(1)), None)
