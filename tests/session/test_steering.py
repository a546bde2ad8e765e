import asyncio
import json
from pathlib import Path

import pytest

from explorer.config.file import load
from explorer.core.errors import InputError
from explorer.demo.bugs import Bug
from explorer.records.model import Correction, Exchange, Turn
from explorer.session.audit import Audit, Task
from explorer.store.store import Store
from tests.support.fake_messages import FakeMessages, calls, last_results, says
from tests.support.tool_calls import BOOK, book_is_readable, missing_book


def audit_with(fake, task=None, **flags):
    config = load(None, {"model": "claude-sonnet-5-6", "model_url": fake.url, **flags})
    return Audit(config, task or Task(probes=False), Store())


def on_first(audit, kind, act):
    pending = [act]
    audit.review.subscribe(lambda event: isinstance(event, kind) and pending and pending.pop()())


def test_an_instruction_and_a_new_item_reach_the_model_before_its_next_turn(library):
    library()
    with FakeMessages([says("Done."), calls(missing_book(item=1)), says("Done.")]) as fake:
        audit = audit_with(fake)
        on_first(audit, Turn, lambda: (audit.instruct("Look at loans"), audit.add_item("Unknown books give 404")))
        asyncio.run(audit.run())

    news = json.dumps(fake.requests[1]["messages"][-1])
    assert "says: Look at loans" in news
    assert "1. Unknown books give 404" in news
    assert ([item.status for item in audit.review.items()], fake.rejected) == (["held"], [])


def test_added_turns_carry_on_an_audit_that_spent_its_budget(library):
    library(Bug.MISSING_BOOK)

    async def run_twice(audit):
        await audit.run()
        assert not audit.can_continue
        audit.add_turns(2)
        assert audit.can_continue
        await audit.run()

    with FakeMessages([calls(BOOK), calls(book_is_readable(), missing_book()), says("Done.")]) as fake:
        asyncio.run(run_twice(audit := audit_with(fake, turns=1)))
    assert (audit.review.session.spent.turns, audit.exit_code, audit.can_continue) == (3, 1, False)


def test_a_pause_holds_every_request(library):
    library()

    async def pause_midway(audit):
        paused, seen = asyncio.Event(), []
        on_first(audit, Turn, lambda: (audit.pause(), paused.set()))
        running = asyncio.create_task(audit.run())
        await paused.wait()
        audit.review.subscribe(lambda event: seen.append(event) if isinstance(event, Exchange) else None)
        await asyncio.wait([running], timeout=0.3)
        assert (audit.paused, seen) == (True, [])
        audit.resume()
        await running
        assert seen

    with FakeMessages([calls(missing_book()), says("Done.")]) as fake:
        asyncio.run(pause_midway(audit_with(fake)))


def test_declined_writes_are_not_sent_and_reads_are_not_asked_about(library):
    library()
    asked = []

    async def decline(scenario):
        asked.append(scenario.title)
        return False

    with FakeMessages([calls(missing_book(), BOOK), says("Done.")]) as fake:
        audit = audit_with(fake, Task(probes=False, approve_writes=True))
        audit.approve = decline
        asyncio.run(audit.run())
    assert asked == ["The fixture book"]
    assert "declined" in json.dumps(last_results(fake.requests[1]))
    assert "POST /books" not in audit.review.journal.statuses()


def test_plan_edits_are_stored_and_a_dropped_item_is_not_owed(library):
    library()
    Path("plan.md").write_text("- First\n- Second\n")
    audit = Audit(load(None, {"model": "none"}), Task(Path("plan.md"), explores=False), Store())
    asyncio.run(audit.run())
    first, second = audit.review.items()
    audit.edit_item(first, "First, reworded")
    audit.drop_item(second)
    assert audit.exit_code == 3
    audit.drop_item(audit.review.items()[-1])

    corrections = [(c.action, c.before, c.after) for c in audit.review.journal.entries(Correction)]
    assert corrections[:2] == [("edit", "First", "First, reworded"), ("drop", "Second", "")]
    assert audit.exit_code == 0
    with pytest.raises(InputError, match="no model"):
        audit.instruct("Anything")


def test_a_question_after_a_checklist_run_has_its_results_and_gets_an_answer(library):
    library(Bug.MISSING_BOOK)
    Path("plan.md").write_text("- Unknown books give 404")

    async def ask_afterwards(audit):
        await audit.run()
        audit.instruct("Which item failed?")
        await audit.run()

    with FakeMessages([calls(missing_book(item=1)), says("Done."), says("Fine."), says("The first.")]) as fake:
        audit = audit_with(fake, Task(checklist=Path("plan.md"), explores=False))
        asyncio.run(ask_afterwards(audit))
    assert "1. Unknown books give 404: violated F-1" in json.dumps(fake.requests[3]["messages"])
    assert "You told the agent: Which item failed?" in [notice.text for notice in audit.review.notices()]
    assert [turn.text for turn in audit.review.journal.entries(Turn) if turn.role == "agent"][-1] == "The first."
