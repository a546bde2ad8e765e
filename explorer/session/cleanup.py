"""Finishing the undo steps of audits that crashed, or whose clean-up was refused."""

from __future__ import annotations

from explorer.client.client import open_client
from explorer.config.settings import Config
from explorer.core.errors import InUseError
from explorer.discover.draft import drafted_context
from explorer.records.model import Leftover
from explorer.runner.cleanup import Cleanup
from explorer.session.review import Review
from explorer.store.journal import Journal
from explorer.store.lease import lease
from explorer.store.store import Store


async def clean_up(store: Store, current: Config) -> tuple[int, list[Leftover]]:
    """How many things were removed, and what is left. An audit that is still running keeps its things."""
    removed, left = 0, []
    for session in store.sessions(every_kind=True):
        journal = Journal(store, session)
        try:
            with lease(store, session):
                before = len(journal.leftovers())
                await _sweep(journal, session.config.with_secrets_of(current))
                left += (after := journal.leftovers())
                removed += before - len(after)
        except InUseError:
            reason = f"{session.id} is still running, and will remove it"
            left += [leftover.model_copy(update={"reason": reason}) for leftover in journal.leftovers()]
    return removed, left


async def _sweep(journal: Journal, config: Config) -> None:
    """Each session's things are sought at its own URL."""
    if any(leftover.undo for leftover in journal.leftovers()):
        async with open_client(drafted_context(config, Review(journal).description, journal)) as client:
            await Cleanup(client).sweep()
