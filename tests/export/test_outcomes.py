"""What exported tests report, and what they send, when things go wrong. One subprocess runs them all."""

import itertools
import re
import threading
import time

import pytest

from explorer.config.settings import Config
from explorer.export import support
from explorer.export.helpers import client, steps
from explorer.export.suite import Suite
from explorer.export.values import CORE_HELPERS, EXTRA_HELPERS
from explorer.scenario import model as limits
from tests.support.exported import finding_for, run_exported
from tests.support.servers import DROP, Api


def case(step, holds="r.status_code == 200", **more):
    return {"steps": [{"id": "r", **step}], "expect": [{"says": "It holds", "holds": holds}], **more}


def made(name, undo):
    return {"id": name, "request": f"POST /made/{name}", "undo": undo}


READ = {"request": "GET /status/200"}
CASES = {
    "false": ("failed", case({"request": "GET /status/500"})),
    "dropped": ("failed", case({"request": "GET /drop"})),
    "redirected": ("passed", case({"request": "GET /moved"}, "r.status_code == 302")),
    "setup": ("error", case(READ, setup=[{"id": "s", "request": "GET /status/400"}])),
    "control": ("error", case({"request": "GET /status/400", "control": True})),
    "throttled": ("error", case({"request": "GET /status/429"}, "r.status_code != 500")),
    "gateway": ("error", case({"request": "GET /status/503"})),
    "unreadable": ("error", case({"request": "POST /made/x"}, "r['missing'] == 1")),
    "empty_slot": ("error", case({"request": "DELETE /never/${''}"})),
    "escaping_slot": ("error", case({"request": "DELETE /never/${'../../never'}"})),
    "polled": ("passed", case({"request": "GET /job", "until": "r['done']", "wait": 0.01})),
    "gave_up": ("error", case({**READ, "until": "r.status_code == 201"})),
    "met": ("passed", case({"request": "GET /meet", "times": 8, "together": True}, "all(x.is_success for x in r)")),
    "undone": (
        "failed",
        case(
            {"request": "POST /status/${[201, 409, 200][n]}", "times": 3, "undo": "DELETE /undone/copy${n}"},
            "len(r) == 0",
            setup=[made("a", "DELETE /undone/${a['id']}"), made("b", "DELETE /undone/${b['missing']}")],
        ),
    ),
    "throttled_copy": (
        "error",
        case({"request": "POST /status/${[201, 429][n]}", "times": 2, "undo": "DELETE /throttled/${n}"}, "len(r) > 0"),
    ),
    "refused_undo": ("passed", case(READ, setup=[made("c", "DELETE /status/403"), made("d", "DELETE /status/410")])),
}


@pytest.fixture(scope="module")
def api():
    polls, visits, meeting = itertools.count(), itertools.count(), threading.Barrier(8)
    routes = {f"{m} /v1/status/{{code}}": lambda r: int(r.params["code"]) for m in ("GET", "POST", "DELETE")} | {
        "GET /v1/drop": lambda _: DROP,
        "GET /v1/moved": lambda _: (302, b"", {"Location": "/v1/never"}),
        "POST /v1/made/{name}": lambda request: (201, {"id": request.params["name"]}),
        "GET /v1/job": lambda _: (200, {"done": True} if next(polls) else {}),
        "GET /v1/meet": lambda _: (200, meeting.wait(20)),
        "POST /v1/rare": lambda _: 500 if next(visits) == 3 else 200,
    }
    with Api(routes) as api:
        yield api


@pytest.fixture(scope="module")
def results(api, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    (folder / "test_0.py").write_text("import api_helpers\n\napi_helpers.UNTIL_SECONDS = 1\n")
    (folder / "test_own.py").write_text("def test_own():\n    raise KeyError\n")
    suite = Suite(folder, Config(url=f"{api.url}/v1"))
    rare = finding_for(case({"request": "POST /rare", "undo": "DELETE /rare"}, title="rare"), seen=1)
    suite.save_all([rare, *(finding_for(scenario | {"title": title}) for title, (_, scenario) in CASES.items())])
    statuses = {"open": 500, "fixed": 200, "unavailable": 429}
    excused = [case({"request": f"GET /status/{code}"}, title=title) for title, code in statuses.items()]
    suite.save_all(list(map(finding_for, excused)), xfail=True)
    return run_exported(folder)


@pytest.mark.parametrize("title", CASES)
def test_only_a_false_expectation_is_a_failure(results, title):
    assert results.outcomes[f"test_{title}"] == CASES[title][0], results.messages[f"test_{title}"]


def test_the_users_own_tests_are_reported_as_ever(results):
    assert results.outcomes["test_own"] == "broken"


def test_a_path_that_would_address_something_else_is_never_sent(api, results):
    assert not [line for line in api.sent() if "never" in line]


def test_undos_go_last_first_for_what_succeeded(api, results):
    undone = [line.rpartition("/")[2] for line in api.sent("DELETE") if "/undone/" in line]
    assert undone == ["copy2", "copy0", "a"]
    assert "DELETE /v1/throttled/0" in api.sent()


def test_a_refused_undo_is_a_warning_and_one_already_gone_is_not(results):
    assert "left something behind: DELETE /v1/status/403" in results.output
    assert "status/410" not in results.output


def test_a_fault_that_shows_by_chance_is_tried_in_whole_rounds(api, results):
    assert results.outcomes["test_rare"] == "failed"
    assert [line.split()[0] for line in api.sent() if "rare" in line] == ["POST", "DELETE"] * 3 + ["POST"]


def test_xfail_is_strict_and_excuses_only_the_assertion(results):
    outcomes = [results.outcomes[name] for name in ("test_open", "test_fixed", "test_unavailable")]
    assert outcomes == ["skipped", "broken", "error"]
    assert "XPASS(strict)" in results.messages["test_fixed"]


def test_an_exclusive_test_runs_alone_under_xdist(tmp_path):
    inside, crowds = [], []

    def visit(request):
        inside.append(request.params["name"])
        crowds.append(list(inside))
        time.sleep(0.15)
        inside.remove(request.params["name"])
        return 200

    findings = [
        finding_for(case({"request": f"GET /{name}"}, title=f"{index}", exclusive=name == "alone"))
        for index, name in enumerate(["alone", "any", "any"] * 3)
    ]
    with Api({"GET /{name}": visit}) as api:
        Suite(tmp_path, Config(url=api.url)).save_all(findings)
        results = run_exported(tmp_path, "-p", "xdist", "-n", "3")
    assert list(results.outcomes.values()) == ["passed"] * 9, results.output
    assert [crowd for crowd in crowds if "alone" in crowd] == [["alone"]] * 3


def test_the_support_package_keeps_in_step_with_the_rest():
    for file, helpers in {support.CORE: CORE_HELPERS, support.EXTRAS: EXTRA_HELPERS}.items():
        defined = re.findall(r"(?m)^(?:def |class )?(\w+)(?:\(|:| =)", support.joined(file))
        assert helpers <= set(defined)
        assert len(defined) == len(set(defined))
    own = (client.DROPPED, steps.UNTIL_SECONDS, steps.UNTIL_INTERVAL)
    assert own == (limits.DROPPED, limits.UNTIL_SECONDS, limits.UNTIL_INTERVAL)
