"""All bugs, duplicates, folds and reports."""

import json
from pathlib import Path

import pytest

from explorer.records.model import Session, Status
from explorer.session.audit import Audit
from explorer.store.journal import Journal

pytestmark = pytest.mark.anyio


def second_audit(store, *changes):
    """A later session, whose findings are copies of F-1 with these changes."""
    first = store.session()
    session = store.add_session(Session(api=first.api, config=first.config, finished=first.finished))
    store.save_description(session, store.description(first))
    for index, change in enumerate(changes):
        fresh = {"number": 0, "session": 0, "fingerprint": f"{index:06}", "aliases": [], "decisions": []}
        Journal(store, session).file(store.finding("F-1").model_copy(update=fresh | change))
    return Audit.reopen(store, None, first.config)


def aliases():
    return json.loads(Path("explorer-decisions.json").read_text())["decisions"][0].get("aliases", [])


async def test_one_key_merges_a_duplicate_and_another_parts_it_again(finished, using, store):
    finished.review.confirm(store.finding("F-1"))
    async with using(second_audit(store, {"title": "Absent books crash"})) as person:
        assert "≈F-1" in person.screen and "Press d to merge" in " ".join(person.screen.split())
        await person.press("d")
        assert store.finding("F-3").merged_into == store.finding("F-1").fingerprint
        assert "000000" in aliases()
        await person.press("u")
        assert (store.finding("F-3").status, "000000" in aliases()) == (Status.OPEN, False)


async def test_a_finding_that_is_like_no_other_is_merged_by_name(finished, using, store):
    async with using(finished) as person:
        await person.press("d")
        await person.enters("F-9")
        await person.sees("There is no finding F-9")
        await person.enters("F-2")
        await person.sees("F-1 Merged into")
    assert store.finding("F-1").merged_into == store.finding("F-2").fingerprint


async def test_all_bugs_are_decided_on_and_reported_whichever_audit_found_them(finished, using, store):
    async with using(second_audit(store, {"fingerprint": store.finding("F-1").fingerprint})) as person:
        await person.press("B")
        assert "All bugs: 2 of 2 stand" in person.screen
        await person.press("M", "c", "R", "j")
        await person.sees("Wrote explorer-bugs.json")
        await person.press("B")
        assert "1 of 1" in person.screen
    assert [store.finding(name).status for name in ("F-2", "F-3")] == [Status.CONFIRMED] * 2
    assert [bug["state"] for bug in json.loads(Path("explorer-bugs.json").read_text())["bugs"]] == ["confirmed"] * 2


async def test_sixty_findings_of_three_causes_are_three_rows_that_lead_with_their_meaning(finished, using, store):
    def refused(number):
        operation = f"POST /api/v1/kind{number}/{{id}}/void/"
        return {"origin": "probe", "operation": operation, "title": f"Crash on `field{number % 3}` ({operation})"}

    async with using(second_audit(store, *map(refused, range(60)))) as person:
        assert person.screen.count("+19 Crash on `field") == 3
        await person.press("x", "i")
        assert sum(finding.status is Status.REJECTED for finding in store.findings()) == 20
        await person.press("f", "j", "c")
        assert "of 22" in person.screen
        assert sum(finding.status is Status.CONFIRMED for finding in store.findings()) == 1


async def test_the_palette_writes_a_report(finished, using):
    async with using(finished) as person:
        await person.commands("as html")
        await person.sees("Wrote explorer-S-1.html")
    assert "F-2" in Path("explorer-S-1.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("size", [(1, 1), (9, 4), (30, 10), (100, 3), (400, 120)])
async def test_every_pane_and_dialog_survives_any_terminal_size(finished, using, size):
    async with using(finished, size) as person:
        await person.press("enter", "right_square_bracket", "escape", "2", "3", "5", "z", "z", "1", "B")
        for key in ("s", "x", "d", "4", "o", "question_mark"):
            await person.press(key, "escape")
        await person.pilot.resize_terminal(120, 36)
        await person.sees("All bugs")


async def test_findings_that_one_audit_told_apart_keep_a_decision_each(finished, using, store):
    async with using(second_audit(store, {"aliases": ["000001"]}, {"aliases": ["000000"]})) as person:
        await person.press("M", "c", "B")
        assert "All bugs: 4 of 4 stand" in person.screen
    assert len(json.loads(Path("explorer-decisions.json").read_text())["decisions"]) == 2
