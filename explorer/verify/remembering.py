"""What is known of one API: the team's decisions file, and the audits in this folder's store."""

from __future__ import annotations

from explorer.records.bugs import Passed
from explorer.records.model import Correction, Finding, Session
from explorer.store.decisions import Decisions
from explorer.store.journal import Journal
from explorer.verify.bug_list import BugList
from explorer.verify.memory import Memory


def recall(journal: Journal) -> Memory:
    changes = [change for past in _audits_like(journal) for change in past.entries(Correction)]
    return Memory(Decisions().rulings(journal.session.api), changes, bug_list(journal).undecided)


def bug_list(journal: Journal, loaded: dict[int, list[Finding]] | None = None) -> BugList:
    """`loaded` keeps the findings of other sessions from one call to the next."""
    loaded = {} if loaded is None else loaded
    findings: list[Finding] = []
    sessions: dict[int, Session] = {}
    passes: list[Passed] = []
    for past in _audits_like(journal):
        number = past.session.number
        if number not in loaded or number == journal.session.number:
            loaded[number] = past.findings()
        sessions[number] = past.session
        findings += loaded[number]
        passes += past.entries(Passed)
    return BugList(findings, sessions, Decisions().rulings(journal.session.api or None), passes)


def _audits_like(journal: Journal) -> list[Journal]:
    """Oldest first. A running audit may know its API's name before the store does."""
    store, own = journal.store, journal.session
    sessions = [own if session.number == own.number else session for session in reversed(store.sessions())]
    return [Journal(store, session) for session in sessions if session.api == own.api]
