"""The end of a full audit: each earlier bug that it did not meet is either fixed, or filed once more."""

from __future__ import annotations

from contextlib import suppress

from explorer.core.errors import ApiDownError, InputError
from explorer.export.suite import TESTS_FOLDER, file_for_finding
from explorer.recheck.cases import Case, gather
from explorer.recheck.judging import FAIL, PASS, run_trial
from explorer.recheck.states import Rechecked, remember
from explorer.records.bugs import Bug, BugState, Passed
from explorer.records.events import Phase
from explorer.records.model import Check, Claim, Status, Verdict
from explorer.runner.workers import side_by_side
from explorer.spec.model import Description
from explorer.verify.examiner import Examiner, Replay
from explorer.verify.remembering import bug_list


async def retest_missed(examiner: Examiner) -> None:
    """So no result depends on whether the probes happen to hit a known race, or a model to write a known check."""
    journal = examiner.journal
    missed = [bug for bug in bug_list(journal).all if _is_missed(bug, examiner)]
    if not missed:
        return
    journal.announce(Phase("running earlier bugs again"))
    saved = {case.bug.fingerprint: case for case in _saved_cases(examiner) if case.bug}
    results: list[Rechecked] = []

    async def retest(bug: Bug) -> None:
        if not (case := saved.get(bug.fingerprint) or _undecided_case(bug, examiner)):
            return
        with suppress(ApiDownError):  # one that is unavailable says nothing of this bug
            result = Rechecked(case, await run_trial(examiner, case.file))
            if bug.decision is Status.CONFIRMED:
                results.append(result)
            _note(bug, result, examiner)

    await side_by_side(retest, missed, examiner.context.config.workers)
    remember(results)


def _is_missed(bug: Bug, examiner: Examiner) -> bool:
    if any(finding.session == examiner.journal.session.number for finding in bug.findings):
        return False
    method, _, path = bug.operation.partition(" ")
    is_watched = bug.stands or (bug.state is BugState.FIXED and bug.decision is Status.CONFIRMED)
    return is_watched and examiner.context.config.covers(method, path)


def _saved_cases(examiner: Examiner) -> list[Case]:
    journal = examiner.journal
    try:
        cases = gather(journal.store, TESTS_FOLDER)
    except InputError as error:
        journal.notice("warning", f"Confirmed bugs were not run again. {error}")
        return []
    return [case for case in cases if case.file.api == journal.session.api]


def _undecided_case(bug: Bug, examiner: Examiner) -> Case | None:
    if not (bug.finding and bug.decision is Status.OPEN):
        return None
    store = examiner.journal.store
    written_for = Description.restore(store.description(store.session(str(bug.finding.session))))
    return Case(file_for_finding(bug.finding, written_for, examiner.journal.session.api), finding=bug.finding)


def _note(bug: Bug, result: Rechecked, examiner: Examiner) -> None:
    journal, file, trial = examiner.journal, result.case.file, result.trial
    if result.state == "fixed" and bug.stands:
        journal.notice("info", f"{bug.name} is fixed: {bug.title}")
        if bug.decision is Status.OPEN:
            journal.put(Passed(fingerprint=bug.fingerprint))
    elif PASS not in trial.marks and trial.marks and trial.last.run.violations:
        earlier = bug.finding
        claim = Claim(scenario=file.scenario, origin=earlier.origin if earlier else "person", fault=bug.title)
        claim.severity = earlier.severity if earlier else "medium"
        check = Check(
            title=file.scenario.title,
            verdict=Verdict.VIOLATED,
            origin=claim.origin,
            kind=file.kind,
            operation=file.operation,
        )
        # A race keeps the rate that was measured for it, as this trial ended at its first failure.
        seen, rounds = (file.seen, file.rounds) if file.rounds else (len(trial.marks), len(trial.marks))
        replay = Replay(seen, rounds, trial.last, trial.last)
        fingerprints = list(dict.fromkeys([file.fingerprint, bug.fingerprint, *file.aliases]))
        check.finding = examiner.file(claim, check, replay, fingerprints).number
        journal.record(check)
    elif FAIL in trial.marks:
        journal.notice("warning", f"{bug.name} is not fixed: {trial.reason}.")
