"""Finishing the undo steps of audits that crashed, or whose clean-up was refused."""

from __future__ import annotations

from contextlib import aclosing

from explorer.core.config import Config
from explorer.core.records import Litter
from explorer.run.budget import Budget
from explorer.run.client import Client
from explorer.run.janitor import Janitor
from explorer.session.review import Review
from explorer.store.journal import Journal
from explorer.store.store import Store


async def clean_up(store: Store, current: Config) -> tuple[int, list[Litter]]:
    """How many things were removed, and what is left. Each session's things are sought at its own URL."""
    removed, left = 0, []
    for session in store.sessions(every_kind=True):
        journal = Journal(store, session)
        before = journal.litter()
        if any(litter.undo for litter in before):
            config = session.config.with_secrets_of(current)
            async with aclosing(Client(config, Review(journal).description, journal, Budget(Config()))) as client:
                await Janitor(client).sweep()
        left += (after := journal.litter())
        removed += len(before) - len(after)
    return removed, left
