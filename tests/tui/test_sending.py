"""Editing a request, and sending it again."""

import asyncio
from pathlib import Path

import pytest
from textual.widgets import Input, TextArea

from explorer.demo import kit
from explorer.store.checks import KeptChecks
from tests.support.commands import explorer

pytestmark = pytest.mark.anyio


async def open_editor(person, words):
    await person.press("3", "v", "slash")
    await person.enters(words)
    await person.press("s")


def write(person, old, new, should=""):
    area = person.app.screen.query_one(TextArea)
    assert old in area.text
    area.text = area.text.replace(old, new)
    person.app.screen.query_one(Input).value = should


@pytest.mark.parametrize("size", [(120, 36), (80, 24)])
async def test_a_request_is_sent_as_another_actor_and_filed_with_its_set_up(finished, using, store, size):
    async with using(finished, size) as person:
        await open_editor(person, "librarian PATCH /books step")
        write(person, "as: librarian", "as: alice", should="200")
        await person.press("ctrl+s")
        await person.sees("Response 403")
        await person.press("ctrl+f")
        await person.sees("Filed as F-3.")
    scenario = store.finding("F-3").scenario
    assert (scenario.setup[0].request, scenario.steps[-1].actor) == ("POST /books", "alice")


async def test_it_is_kept_as_a_check_that_later_runs_repeat(finished, using):
    async with using(finished) as person:
        await open_editor(person, "librarian PATCH /books step")
        write(person, "as: librarian", "as: anonymous", should="response.status_code == 401")
        await person.press("ctrl+k")
        await person.sees("Kept in explorer-checks/by-hand.yaml")
    (check,) = KeptChecks(finished.review.session.api).all
    assert (check.by, check.setup[0].request) == ("person", "POST /books")
    Path("explorer.toml").write_text(
        kit.CONFIG_FILE.read_text().replace("${EXPLORER_BASE_URL}", finished.review.session.config.url)
    )
    assert (await asyncio.to_thread(explorer, "run", "explorer-checks")).exit_code == 0


async def test_the_guard_and_a_mistake_leave_the_text_in_place(finished, using):
    async with using(finished) as person:
        await person.press("s")
        write(person, person.app.screen.query_one(TextArea).text, "as: librarian\nrequest: DELETE /books/1")
        await person.press("ctrl+s")
        await person.sees("DELETE /books/1: refused")
        write(person, "as:", "az:")
        await person.press("ctrl+s")
        await person.sees("`az` is not a known key")
        assert "request: DELETE /books/1" in person.screen


async def test_a_request_that_no_scenario_sent_can_be_edited_too(finished, using):
    async with using(finished) as person:
        await open_editor(person, "GET /books watch")
        await person.press("ctrl+s")
        await person.sees("Response 200")
