"""A person's say while the model works."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from explorer.core.errors import ScenarioError
from explorer.scenario.model import Scenario

Approve = Callable[[Scenario], Awaitable[bool]]
Permit = Callable[[str, str], Awaitable[bool]]  # an operation, and why the model wants to call it


@dataclass
class Steering:
    instructions: list[str] = field(default_factory=list)  # typed, and not yet passed on
    approve: Approve | None = None
    permit: Permit | None = None
    unblockings: int = 0  # how often an operation has been allowed, given a value or mended

    async def require_approval(self, scenario: Scenario) -> None:
        """Raise unless a model-written scenario may run. Its replays are covered by the same answer."""
        writes = any(not step.is_read or step.undo for step in scenario.all_steps)
        if self.approve and writes and not await self.approve(scenario):
            raise ScenarioError("The person watching declined its writes. Do not send it again.")
