"""What every part of an audit shares."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from explorer.apimap.api_map import ApiMap
from explorer.apimap.overlay import Overlay
from explorer.client.budget import Budget
from explorer.config.settings import Config
from explorer.core.secrets import Secrets
from explorer.records.model import Session
from explorer.spec.model import Description
from explorer.store.journal import Journal
from explorer.store.store import Store


def _unlimited() -> Budget:
    return Budget(Config())


@dataclass
class Context:
    config: Config
    description: Description
    journal: Journal
    budget: Budget = field(default_factory=_unlimited)
    secrets: Secrets = field(default_factory=Secrets)
    api_map: ApiMap = field(default_factory=ApiMap)
    overlay: Overlay = field(default_factory=Overlay)
    is_watched: bool = False  # whether existing data is read to show that it stays as it is
    restored: set[str] = field(default_factory=set)  # the allowed operations whose changes clean-up puts back

    def __post_init__(self) -> None:
        self.description.lend_tags_to(self.config)
        self.secrets.add_all(self.config.secret_values())

    @classmethod
    def unstored(cls, config: Config, description: Description) -> Context:
        """For requests that belong to no session."""
        journal = Journal(Store(Path(":memory:")), Session(api="", config=config))
        return cls(config, description, journal)
