"""Examples without duplicates or contradictions, split so that the held-out part is unseen."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from explorer.core.files import write_text
from explorer.core.naming import noun
from explorer.training.examples import SETS, Example

DUPLICATE = "duplicate"
CONTRADICTORY = "contradictory"
HELD_OUT_SHARE = 0.25

_PREAMBLE = re.compile(r"api|rest|v?\d[\d.]*|\{.*\}|", re.IGNORECASE)


@dataclass(frozen=True)
class Dataset:
    """`unseen` names the APIs or resources that are held out."""

    train: list[Example]
    held_out: list[Example]
    split_by: Literal["API", "resource"]
    unseen: list[str]
    dropped: Counter[str]

    @classmethod
    def of(cls, examples: Sequence[Example], dropped: Counter[str]) -> Dataset:
        clean, removed = _cleaned(examples)
        is_one_api = len({example.api for example in clean}) == 1
        groups = _resources(clean) if is_one_api else [example.api for example in clean]
        unseen = _held_out(Counter(groups))
        return cls(
            train=[example for example, group in zip(clean, groups, strict=True) if group not in unseen],
            held_out=[example for example, group in zip(clean, groups, strict=True) if group in unseen],
            split_by="resource" if is_one_api else "API",
            unseen=unseen,
            dropped=dropped + removed,
        )

    def write(self, folder: Path) -> dict[Path, int]:
        """Gives the number of examples in each file. Empty files are written too, to replace earlier ones."""
        written = {}
        for name, tasks in SETS.items():
            for part, examples in (("train", self.train), ("heldout", self.held_out)):
                lines = [json.dumps({"messages": e.messages}) + "\n" for e in examples if e.task in tasks]
                write_text(path := folder / f"{name}.{part}.jsonl", "".join(lines), "training data")
                written[path] = len(lines)
        return written


def _cleaned(examples: Sequence[Example]) -> tuple[list[Example], Counter[str]]:
    """Questions are compared once masked, since that is all a model sees of them."""
    by_question = defaultdict(list)
    for example in examples:
        # A plan can lack many things, so different additions do not conflict.
        by_question[example.task, example.context, example.answer * (example.task == "addition")].append(example)
    clean = []
    removed: Counter[str] = Counter()
    for _, same in sorted(by_question.items()):
        if len({example.label or example.answer for example in same}) > 1:
            removed[CONTRADICTORY] += len(same)
        else:
            clean.append(same[-1])
            removed[DUPLICATE] += len(same) - 1
    return clean, removed


def _resources(examples: Sequence[Example]) -> list[str]:
    """The first path segment that tells operations apart. An example that names no operation has none."""
    paths = [
        [noun(part) for part in example.operation.partition(" ")[2].split("/") if not _PREAMBLE.fullmatch(part)]
        for example in examples
    ]
    named = [path for path in paths if path]
    depth = 0
    while named and all(len(path) > depth + 1 and path[depth] == named[0][depth] for path in named):
        depth += 1
    return [path[depth] if path else "" for path in paths]


def _held_out(sizes: Counter[str]) -> list[str]:
    """Whole groups, in an order that depends on their names alone, and never more than half of the examples."""
    named = sorted(filter(None, sizes), key=lambda group: hashlib.sha256(ascii(group).encode()).digest())
    chosen, count = [], 0
    for group in named if len(named) > 1 else ():
        if count < HELD_OUT_SHARE * sizes.total() and 2 * (count + sizes[group]) <= sizes.total():
            chosen.append(group)
            count += sizes[group]
    return sorted(chosen)
