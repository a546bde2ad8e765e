"""Set-ups that hold records which cannot be removed, kept for the next run that needs the same."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence

from explorer.runner.execution import Execution
from explorer.scenario.model import Step

Layers = Sequence[Sequence[Step]]  # each builds on those before it


class Spares:
    def __init__(self) -> None:
        self._kept: dict[str, list[list[Execution]]] = defaultdict(list)

    def keep(self, layers: Layers, executions: list[Execution]) -> None:
        """The executions have performed the first layers. The final clean-up removes what it can of them."""
        self._kept[_signature(layers[: len(executions)])].append(executions)

    def take(self, layers: Layers) -> list[Execution]:
        """Executions for as many of the first layers as are to be had."""
        for depth in range(len(layers), 0, -1):
            kept = self._kept[_signature(layers[:depth])]
            while kept:
                executions = kept.pop()
                if executions[-1].is_intact:
                    return executions
        return []


def _signature(layers: Layers) -> str:
    return json.dumps([[step.as_data() for step in steps] for steps in layers], default=str)
