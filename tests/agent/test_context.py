import asyncio
from pathlib import Path

from explorer.config.file import load
from explorer.demo.bugs import Bug
from explorer.records.events import REVIEWING_PLAN, Phase
from explorer.records.model import Correction
from explorer.session.audit import Audit, Task
from explorer.session.review import Review
from explorer.store.store import Store
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, calls, last_results
from tests.support.servers import Api
from tests.support.tool_calls import missing_book

RULE = "Reading an unknown book gives a plain 404."


def test_docs_reach_the_agent_and_a_finding_quotes_them(library):
    library(Bug.MISSING_BOOK)
    Path("guide.md").write_text(f"# Books\n\nUse `GET /books/{{book_id}}`. {RULE}\n")
    invented = missing_book(basis="docs", because="Books never go missing at all.")
    with FakeMessages([calls(invented, missing_book(because=RULE))]) as fake:
        explorer("--no-probes", "--docs", "guide.md", *with_model(fake))

    assert RULE in str(fake.requests[0]["messages"])
    assert "word for word" in str(last_results(fake.requests[1]))
    assert f'docs: "{RULE}" (guide.md' in explorer("show", "F-1").stdout


def test_with_no_description_the_agent_starts_from_the_checklist_and_the_docs():
    Path("plan.md").write_text("- A note needs a text")
    Path("guide.md").write_text("# Notes\n\nPOST /notes makes a note, which needs a text.\n")
    step = {"id": "note", "request": "POST /notes", "body": {}, "status": 400, "undo": "DELETE /notes/${note['id']}"}
    check = ("check", {"title": "A note must need a text", "item": 1, "steps": [step]})
    routes = {"POST /notes": lambda _: (201, {"id": 7}), "DELETE /notes/7": lambda _: 204}
    with Api(routes) as api, FakeMessages([calls(check)]) as fake:
        explorer(api.url, "--checklist", "plan.md", "--docs", "guide.md", *with_model(fake))

    assert "POST /notes makes a note" in str(fake.requests[0]["messages"])
    assert [finding["operation"] for finding in explorer_json("findings")] == ["POST /notes"]
    assert len(api.sent("DELETE")) == len(api.sent("POST")) == 4


def test_probe_items_run_with_no_model_and_nothing_else_is_probed(library):
    library(Bug.INVALID_EMAIL, Bug.COPIES_LIMIT)
    Path("plan.md").write_text("- [probe] POST /members: inputs\n- [probe] GET /loans: lists\n- [probe] GET /moon\n")
    explorer("--checklist", "plan.md", "--model", "none")
    assert [item.status for item in Review.open(Store()).items()] == ["violated", "held", "blocked"]
    assert [finding["operation"] for finding in explorer_json("findings")] == ["POST /members"]


def test_edits_to_a_written_plan_are_stored_as_decisions_once(library):
    library()
    explorer("plan", "-o", "plan.md", "--model", "none")
    lines = Path("plan.md").read_text().splitlines()
    dropped, edited, *kept = (line for line in lines if line.startswith("- ") and "[probe]" not in line)
    Path("plan.md").write_text("\n".join([f"{edited} Always.", *kept, "- Zebras are welcome"]))

    def actions():
        explorer("--checklist", "plan.md", "--model", "none")
        return [correction.action for correction in Review.open(Store()).journal.entries(Correction)]

    assert actions() == ["drop", "edit", *["keep"] * len(kept), "add"], dropped
    assert explorer_json("coverage")["plan_items_kept"] == {"count": len(kept), "of": len(kept) + 2}
    assert actions() == []


def test_a_plan_under_review_holds_the_audit_until_the_person_goes_on(library):
    library()
    audit = Audit(load(None, {"model": "none"}), Task(probes=False, review_plan=True), Store())

    async def review():
        waiting = asyncio.Event()
        audit.review.subscribe(lambda event: waiting.set() if event == Phase(REVIEWING_PLAN) else None)
        running = asyncio.create_task(audit.run())
        await waiting.wait()
        audit.drop_item(audit.review.items()[0])
        assert audit.paused
        audit.resume()
        await running

    asyncio.run(review())
    actions = [correction.action for correction in audit.review.journal.entries(Correction)]
    assert actions == ["drop", *["keep"] * (len(audit.review.items()) - 1)]
