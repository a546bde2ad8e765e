"""The memory of one API: the team's decisions file, and the plan edits in this folder's store."""

from explorer.records.model import Correction
from explorer.store.decisions import Decisions
from explorer.store.journal import Journal
from explorer.verify.memory import Memory


def recall(journal: Journal) -> Memory:
    store, api = journal.store, journal.session.api
    earlier = [Journal(store, session) for session in reversed(store.sessions()) if session.api == api]
    return Memory(Decisions().rulings(api), [change for past in earlier for change in past.entries(Correction)])
