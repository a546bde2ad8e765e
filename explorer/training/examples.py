"""One reviewed decision, as a question and the answer that a person gave."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from explorer.llm.prompts import prompt

Task = Literal["intent", "addition", "verdict", "title", "severity", "expectation"]

SETS: dict[str, tuple[Task, ...]] = {
    "intents": ("intent", "addition"),
    "verdicts": ("verdict", "title", "severity", "expectation"),
}
# The tasks that can be scored: their answers open with one of a few words, and every review yields one.
LABELS: dict[Task, tuple[str, ...]] = {"intent": ("keep", "edit", "drop"), "verdict": ("confirm", "reject")}


@dataclass(frozen=True)
class Example:
    """`context` and `answer` are masked. `api` and `operation` place it in the split, and are not exported."""

    task: Task
    context: str
    answer: str
    api: str
    operation: str

    @property
    def instruction(self) -> str:
        return prompt("learn", task=self.task)

    @property
    def question(self) -> list[dict[str, str]]:
        return [{"role": "system", "content": self.instruction}, {"role": "user", "content": self.context}]

    @property
    def messages(self) -> list[dict[str, str]]:
        return [*self.question, {"role": "assistant", "content": self.answer}]

    @property
    def label(self) -> str | None:
        return self.label_in(self.answer)

    def label_in(self, answer: str) -> str | None:
        """The label that an answer opens with. One further on may be negated, so it does not count."""
        opening = re.match(r"\W*(?:(?:answer|verdict)\W+)?([a-z]+)", answer.lower())
        return opening[1] if opening and opening[1] in LABELS.get(self.task, ()) else None
