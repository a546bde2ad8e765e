"""What is removed, what is put back, and what is listed instead."""

import asyncio
import time
from pathlib import Path

import pytest

from explorer.config.settings import Config
from explorer.runner.cleanup import ARRIVAL_SECONDS
from explorer.scenario.model import Scenario
from tests.support.apis import studio
from tests.support.apis.service import BOOLEAN, INTEGER, STRING, record, text
from tests.support.apis.styled import CONFIG, Racks, RefusedError, Style
from tests.support.commands import explorer
from tests.support.live import open_runner
from tests.support.things import Things, scenario, step


def audit(api, *options, config=CONFIG):
    Path("explorer.toml").write_text(f'url = "{api.url}"\nmodel = "none"\n{config}')
    return explorer("audit", *options).stdout


@pytest.fixture
def littered():
    """An API that refused every delete during an audit."""
    with Racks(Style()) as api:
        remove, api.remove = api.remove, lambda *_: (409, {"problem": "busy"})
        audit(api, "--max-requests", "25")
        assert api.left
        api.remove = remove
        yield api


def test_a_later_clean_up_removes_what_is_still_ours(littered):
    assert "Nothing is left" in explorer("cleanup").stdout
    assert littered.left == littered.harm == []


def test_a_later_clean_up_spares_the_records_that_have_our_ids_after_a_reseed(littered):
    for kind, key in littered.left:
        littered.rows[kind][key] = {"id": int(key), "title": f"seeded {key}", "rack": 1}
    littered.requests.clear()
    assert "Nothing is left" in explorer("cleanup").stdout
    assert littered.sent("DELETE") == []


def test_an_excluded_delete_is_given_as_the_reason():
    with Racks(Style()) as api:
        summary = audit(api, "--exclude", "DELETE /*", "--max-requests", "25")
    assert f"Left on the server ({len(api.left)})" in summary
    assert "the operation is excluded" in summary
    assert "offers no way" not in summary


def test_a_crash_that_may_have_stored_a_record_is_listed_where_no_list_can_tell():
    with Racks(Style(stores_and_crashes=True)) as api:
        summary = audit(api, "--exclude", "GET /crates")
    assert "it may have been stored, although the answer was 500" in summary


def test_a_delete_that_needs_an_action_and_an_etag_first_gets_them():
    service = studio.Studio(())
    unrelated = ["*:export", "*:audition", "*/airings/*", "*/rotation", "PATCH /stations/{station}"]
    with service.as_api() as api:
        audit(api, config=f"exclude = {unrelated}\n{studio.CONFIG}")
    assert any("/shows/" in line for line in api.sent("DELETE"))
    assert service.shows == service.stations == {}


def test_an_allowed_write_to_a_singleton_is_put_back():
    api, profile = Racks(Style("data")), {"motto": "Carry on", "is_public": True}
    fields = record(motto=text(20), is_public=BOOLEAN)
    api.add("GET /profile", lambda *_: (200, profile), returns=fields)
    api.add("PATCH /profile", lambda _, data: (200, profile.update(data) or profile), fields, fields)
    with api:
        summary = audit(api, "--include", "* /profile", "--allow", "PATCH /profile")
    assert "2 of 2 operations reached" in summary
    assert profile == {"motto": "Carry on", "is_public": True}
    assert "0 changed" in summary


def test_neither_an_example_nor_an_exclusive_flag_reaches_an_existing_record():
    api, sent = Racks(Style(key="chosen")), []
    api.rows["racks"]["cellar"] = {"id": "cellar", "title": "the cellar"}
    del api.paths["/racks"]
    fields = record("title place", title=text(20), place=STRING | {"example": "cellar"}, is_default=BOOLEAN)

    def label(_, data):
        sent.append(data)
        if data["place"] not in api.rows["racks"]:
            raise RefusedError(400, "place")
        return 201, {"id": "1"}

    api.add("POST /labels", label, fields, status=201)
    api.add("DELETE /labels/{id}", lambda *_: (204, None), status=204)
    with api:
        audit(api, "--include", "* /labels*")
    assert sent
    assert [data for data in sent if data["place"] == "cellar" or data.get("is_default")] == []


def test_a_record_that_a_link_answers_with_is_not_taken_for_a_new_one():
    api, users = Racks(Style()), {"7": {"id": 7, "username": "ida"}}
    user = record(id=INTEGER, username=STRING)
    api.add("GET /me", lambda *_: (200, users["7"]), returns=user)
    api.add("GET /users/{id}", lambda key, _: (200, users[key]) if key in users else (404, {}), returns=user)
    api.add("DELETE /users/{id}", lambda key, _: (204, None) if users.pop(key, None) else (404, {}), status=204)
    api.add("POST /racks/{id}/users", lambda *_: (201, users["7"]), record("*", user_id=INTEGER), user, 201)
    with api:
        audit(api, "--exclude", "* /crates*")
    assert "7" in users
    assert any(path.endswith("/users") for path in api.sent("POST"))


def test_a_record_that_arrives_while_a_404_is_on_its_way_is_still_removed():
    async def create_and_clean_up(api):
        creation = scenario(step("book", "POST /books", body={"title": "${unique()}"}))
        async with open_runner(Config(url=api.url), api.description) as runner:
            await runner.run(Scenario.model_validate(creation))
            await runner.cleanup.sweep()

    with Things(created=202) as api:
        remove = api.routes["DELETE /books/{id}"]

        def miss_slowly(_):
            api.routes["DELETE /books/{id}"] = remove
            time.sleep(ARRIVAL_SECONDS)
            return 404

        api.routes["DELETE /books/{id}"] = miss_slowly
        asyncio.run(create_and_clean_up(api))
    assert list(api.rows["books"]) == ["1"]
