"""Finishing the undo steps of audits that crashed, or whose clean-up was refused."""

from __future__ import annotations

from contextlib import aclosing

from explorer.core.config import Config
from explorer.core.errors import InUseError
from explorer.core.records import Litter
from explorer.run.budget import Budget
from explorer.run.client import Client
from explorer.run.janitor import Janitor
from explorer.session.review import Review
from explorer.store.journal import Journal
from explorer.store.lease import lease
from explorer.store.store import Store


async def clean_up(store: Store, current: Config) -> tuple[int, list[Litter]]:
    """How many things were removed, and what is left. An audit that is still running keeps its things."""
    removed, left = 0, []
    for session in store.sessions(every_kind=True):
        journal = Journal(store, session)
        try:
            with lease(store, session):
                before = len(journal.litter())
                await _sweep(journal, session.config.with_secrets_of(current))
                left += (after := journal.litter())
                removed += before - len(after)
        except InUseError:
            reason = f"{session.id} is still running, and will remove it"
            left += [litter.model_copy(update={"reason": reason}) for litter in journal.litter()]
    return removed, left


async def _sweep(journal: Journal, config: Config) -> None:
    """Each session's things are sought at its own URL."""
    if any(litter.undo for litter in journal.litter()):
        async with aclosing(Client(config, Review(journal).description, journal, Budget(Config()))) as client:
            await Janitor(client).sweep()
