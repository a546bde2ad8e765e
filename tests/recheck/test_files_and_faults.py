import itertools
import json
import shutil
from pathlib import Path

import pytest

from explorer.config.settings import Config
from explorer.export.scenario_files import read_scenario_files
from explorer.export.suite import Suite
from explorer.recheck.rechecking import config_for
from explorer.records.model import Claim, Item, ItemStatus, Session
from explorer.scenario.model import Scenario
from explorer.store.decisions import Decisions
from explorer.store.journal import Journal
from explorer.store.store import Store
from tests.support.commands import explorer
from tests.support.exported import finding_for
from tests.support.servers import Api

TESTS = Path("tests/regression")
SCENARIO = {
    "title": "The shelf can be read",
    "steps": [{"id": "shelf", "request": "GET /shelf"}],
    "expect": [{"says": "It answers", "holds": "shelf.status_code == 200"}],
}


def export(scenario=SCENARIO):
    Suite(TESTS, Config(url="http://127.0.0.1:1")).save(finding_for(scenario))
    return next(TESTS.glob("*.yaml"))


def rows(api):
    return json.loads(explorer("recheck", "--json", "--url", api.url).stdout)


def test_awkward_values_survive_a_file_saved_on_windows():
    body = {"a": ["2024-01-02", "no", "1e5", 1e308, "x\x85y\u2028\r\n", "007", None, "é"], "on": {}}
    scenario = SCENARIO | {"steps": [{"id": "shelf", "request": "POST /shelf", "body": body}]}
    path = export(scenario)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_scenario_files(TESTS)[path].scenario == Scenario.model_validate(scenario)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2\nnew: key", "newer explorer"),
        ("version: 1", "`scenario` is missing"),
        ("<<<<<<< HEAD\na: [", "merge conflict"),
        ("a: &x [1]\nb: *x", "aliases"),
        ("", "Mend it"),
    ],
)
def test_a_bad_scenario_file_is_one_error(text, message):
    export().write_text(text)
    result = explorer("recheck", "--url", "http://127.0.0.1:1")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("acting", [{"as": "carol"}, {"undo": {"request": "DELETE /shelf", "as": "carol"}}])
def test_an_actor_that_the_config_lacks_is_named_before_any_write(acting):
    export(SCENARIO | {"steps": [{"id": "shelf", "request": "POST /shelf"} | acting]})
    with Api({"POST /shelf": lambda _: 200}) as api:
        result = explorer("recheck", "--url", api.url, "--writes", "any")
    assert (result.exit_code, api.sent("POST")) == (2, [])
    assert "Add [actors.carol]" in result.stderr


def test_a_flaky_test_has_a_pass_rate_over_time():
    export()
    statuses = itertools.chain([500, 200, 500], itertools.cycle([200, 200, 200, 200, 500]))
    with Api({"GET /shelf": lambda _: next(statuses)}) as api:
        found = [(row["state"], row["pass_rate"]) for row in rows(api) + rows(api)]
    assert found == [("flaky", round(1 / 3, 2)), ("flaky", round(9 / 13, 2))]


def test_an_api_that_is_down_or_unavailable_is_not_stale(monkeypatch):
    monkeypatch.setattr("explorer.verify.examiner.RETRY_PAUSES", ())
    export()
    with Api({"GET /shelf": lambda _: 503}) as api:
        unavailable = explorer("recheck", "--url", api.url)
    down = explorer("recheck", "--url", api.url)
    assert [(result.exit_code, result.stdout) for result in (unavailable, down)] == [(2, ""), (2, "")]


def test_a_refused_undo_is_left_for_cleanup():
    make = {"id": "made", "request": "POST /shelf", "undo": "DELETE /shelf/7c9e66797425"}
    export(SCENARIO | {"setup": [make]})
    status = [500]
    routes = {
        "GET /shelf": lambda _: 200,
        "POST /shelf": lambda _: 201,
        "DELETE /shelf/7c9e66797425": lambda _: status[0],
    }
    with Api(routes) as api:
        assert "`explorer cleanup` tries again" in explorer("recheck", "--url", api.url, "--writes", "any").stderr
        status[0], before = 204, len(api.sent("DELETE"))
        assert explorer("cleanup").exit_code == 0
        assert len(api.sent("DELETE")) > before


def test_a_kept_scenario_that_was_also_exported_runs_once():
    config, store = Config(url="http://127.0.0.1:1"), Store()
    claim = Claim(scenario=SCENARIO, origin="agent", item="key")
    journal = Journal(store, store.add_session(Session(api="Shelves", config=config, checklist="plan.md")))
    journal.record(Item(key="key", number=1, text="The shelf can be read", status=ItemStatus.HELD))
    store.keep("Shelves", "key", [claim])
    with Api({"GET /shelf": lambda _: 200}) as api:
        assert [(row["state"], row["source"]) for row in rows(api)] == [("fixed", "kept")]
        Suite(TESTS, config, api="Shelves").save_all([], [claim])
        assert [bool(row["file"]) for row in rows(api)] == [True]


@pytest.mark.parametrize("is_clean_clone", [False, True])
def test_bugs_that_share_an_alias_are_rechecked_and_remembered_apart(is_clean_clone):
    store = Store()
    journal = Journal(store, store.add_session(Session(api="Shelves", config=Config(url="http://127.0.0.1:1"))))
    for path in ("/intended", "/fixed", "/failing"):
        scenario = SCENARIO | {"steps": [{"id": "shelf", "request": f"GET {path}"}]}
        journal.file(finding_for(scenario, fingerprint=path, aliases=["shared"], operation=f"GET {path}"))
    store.close()
    explorer("confirm", "F-2", "F-3")
    explorer("reject", "F-1", "--reason", "intended")
    if is_clean_clone:
        shutil.rmtree("sessions")
    with Api({"GET /fixed": lambda _: 200, "GET /failing": lambda _: 500}) as api:
        assert {row["fingerprint"]: row["state"] for row in rows(api)} == {"/fixed": "fixed", "/failing": "failing"}
    rulings = {ruling.fingerprint: (ruling.status, ruling.fixed) for ruling in Decisions().rulings()}
    assert rulings == {
        "/intended": ("rejected", False),
        "/fixed": ("confirmed", True),
        "/failing": ("confirmed", False),
    }


def test_the_url_is_the_flags_then_the_configs_then_the_sessions():
    old = [Session(api="", config=Config(url="http://old.test", spec="http://old.test/spec", writes="own"))]
    assert config_for(Config(), None, old).url == "http://old.test"
    assert config_for(Config(url="http://today.test"), None, old).url == "http://today.test"
    moved = config_for(Config(), "http://flag.test", old)
    assert (moved.url, moved.spec, moved.write_mode) == ("http://flag.test", "http://flag.test/spec", "none")


def test_an_audits_certificates_and_proxy_carry_over():
    reaching = {"proxy": "http://127.0.0.1:3128", "ca_bundle": "ca.pem", "client_cert": "me.pem", "client_key": "key"}
    audit = Session(api="Shelf", config=Config(url="https://127.0.0.1:1", **reaching))
    assert config_for(Config(), None, [audit]).model_dump(include=set(reaching)) == reaching
