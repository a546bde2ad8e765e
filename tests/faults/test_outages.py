import threading
import time

import pytest

from tests.support.commands import explorer, explorer_json
from tests.support.notebook import Notebook, assert_clean, unreached
from tests.support.servers import DROP


class Outage:
    """Fails every request from the given one on, until the base URL has been tried twice."""

    def __init__(self, start, symptom):
        self.before, self.symptom, self.checks = start, symptom, 0

    def __call__(self, request):
        self.before -= 1
        if self.before < 0 and self.checks < 2:
            self.checks += request.path == "/"
            return self.symptom
        return None


@pytest.mark.parametrize(("start", "symptom"), [(1, DROP), (4, DROP), (30, DROP), (1, 502), (30, 503)])
def test_an_outage_that_passes_is_no_finding_and_no_gap(start, symptom):
    with Notebook(Outage(start, symptom)) as api:
        result = api.audit()
    assert_clean(result)
    assert (unreached(), api.notes) == ([], {})
    assert "The API is back" in result.stderr


def test_a_restart_that_loses_all_data_is_no_finding():
    def restart():
        api.stop()
        api.notes.clear()
        time.sleep(0.5)
        api.start(api.port)

    restarting = threading.Thread(target=restart)

    def die_once(request):
        if request.method == "DELETE" and not restarting.ident:
            restarting.start()

    with Notebook(die_once) as api:
        result = api.audit("--workers", 1)
        restarting.join()
    assert_clean(result)
    assert unreached() == []


def test_an_api_that_stays_down_ends_the_audit_which_can_be_resumed():
    with Notebook(lambda _: DROP if api.notes else None) as api:
        result = api.audit(settings="timeout = 1")
        assert (result.exit_code, explorer_json("findings")) == (3, [])
        assert "The API stayed unavailable" in result.stdout
        assert len(api.requests) < 20

        api.interfere = lambda _: None
        assert_clean(explorer("resume"))
    assert (unreached(), api.notes) == ([], {})


def test_a_request_that_alone_drops_the_connection_is_still_a_finding():
    with Notebook(lambda request: DROP if request.json == {} else None) as api:
        assert api.audit().exit_code == 1
    [finding] = explorer_json("findings")
    assert "The connection drops" in finding["title"]


def test_a_clean_up_that_always_fails_is_listed_and_can_be_finished():
    with Notebook(lambda request: (409, {"error": "locked"}) if request.method == "DELETE" else None) as api:
        result = api.audit()
        assert_clean(result)
        assert f"Left on the server ({len(api.notes)})" in result.stdout

        api.interfere = lambda _: None
        assert "Nothing is left" in explorer("cleanup").stdout
    assert api.notes == {}
