"""The map pane, and getting a blocked operation going from it."""

from pathlib import Path

import pytest
from textual.widgets import TextArea

from explorer.session.audit import Audit, Task
from tests.support.apis.styled import CONFIG, Picky, Racks, Style
from tests.support.probing import config_for

pytestmark = pytest.mark.anyio

OVERLAY = Path("explorer-map.yaml")


def audit_of(api, store, *operations):
    return Audit(config_for(api.url, f'model = "none"\ninclude = {list(operations)}\n{CONFIG}'), Task(), store)


async def select(person, operation):
    await person.press("5")
    await person.sees(f"✗ {operation}")
    await person.press("slash")
    await person.enters(f"blocked {operation}")


async def test_resources_are_a_tree_with_their_reach_and_promises(store, using):
    with Racks(Style()) as api:
        async with using(audit_of(api, store, "POST /*s", "DELETE *", "GET /zones")) as person:
            await person.sees("5 Map: 5/5")
            await person.press("5", "j", "j")
            assert [row.guide + row.name for row in person.app.state.map.rows] == ["zone", "└ rack", "  └ crate"]
            await person.sees("references: POST /crates, input rack")
            assert "Needs     rack" in person.screen


async def test_a_value_lets_the_audit_go_on(store, using):
    with Picky(Style()) as api:
        async with using(audit_of(api, store, "POST /racks", "GET /zones"), (80, 24)) as person:
            await person.sees("1 of 2 operations reached")
            await select(person, "POST /racks")
            await person.press("v", "enter")
            await person.enters("sesame street")
            await person.sees("2 of 2 operations reached")
    assert store.session().config.values == {"POST /racks": {"title": "sesame street"}}


@pytest.mark.parametrize(
    "before", ["", "# Mine\noperations:\n    POST /racks:\n        body: {title: wrong}\nlag: 0\n"]
)
async def test_a_mended_request_is_kept_and_taken_up_while_the_audit_runs(store, using, before):
    OVERLAY.write_text(before)
    with Picky(Style()) as api:
        audit = audit_of(api, store, "POST /racks", "GET /zones")
        audit.review.subscribe(
            lambda event: getattr(event, "name", "") == "walking" and not is_mended and audit.pause()
        )
        is_mended = False
        async with using(audit) as person:
            await select(person, "POST /racks")
            await person.press("e")
            area = person.app.screen.query_one(TextArea)
            area.text = area.text.replace("title: ", "title: sesame ")
            await person.press("ctrl+s")
            await person.until(lambda: "sesame" in OVERLAY.read_text())
            is_mended = True
            audit.resume()
            await person.sees("2 of 2 operations reached")
    assert "sesame" in OVERLAY.read_text()
    assert ("# Mine" in OVERLAY.read_text()) is bool(before)


async def test_the_selected_write_is_allowed(store, using):
    with Racks(Style(has_bulk_action=True)) as api:
        async with using(audit_of(api, store, "POST /crates/tidy", "GET /zones")) as person:
            await person.sees("1 of 2 operations reached")
            await select(person, "POST /crates/tidy")
            await person.press("A", "1")
            await person.sees("2 of 2 operations reached")
    assert store.session().config.allow == ["POST /crates/tidy"]
