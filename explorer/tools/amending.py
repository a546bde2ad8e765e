"""What a model may do to a finding. Only a person confirms or rejects one."""

from __future__ import annotations

from explorer.core.errors import ScenarioError
from explorer.core.text import one_line
from explorer.records.model import Finding, Status
from explorer.store.journal import Journal
from explorer.tools.inputs import Amend

MAX_TITLE = 300
MAX_DOUBT = 400


def is_unreviewed(journal: Journal, finding: Finding) -> bool:
    return (finding.session, finding.status) == (journal.session.number, Status.OPEN)


def amend(journal: Journal, finding: Finding, change: Amend) -> None:
    if not is_unreviewed(journal, finding):
        raise ScenarioError(f"{finding.id} stays as it is: a person has decided on it, or it is another audit's.")
    if (change.title or change.operation or change.severity) and finding.origin != "agent":
        raise ScenarioError(f"{finding.id} is not your own, so you can only give a `doubt` about it.")
    if change.blames_description and not change.doubt:
        raise ScenarioError("Say in `doubt` what the description has wrong.")
    finding.title = one_line(change.title, MAX_TITLE) or finding.title
    finding.operation = change.operation or finding.operation
    finding.severity = change.severity or finding.severity
    if change.doubt:
        blame = "The description may be at fault, not the API. " if change.blames_description else ""
        finding.doubt = one_line(blame + change.doubt, MAX_DOUBT)
    journal.file(finding)
