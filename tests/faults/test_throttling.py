import threading
from itertools import count

import pytest

from explorer.config.settings import Config
from tests.support.commands import explorer_json
from tests.support.live import run_scenario
from tests.support.notebook import Notebook, assert_clean, description, unreached
from tests.support.servers import Api
from tests.support.things import scenario, step

SLOW_DOWN = 429, {"error": "slow down"}, {"Retry-After": "0"}


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE"])
def test_a_429_costs_no_operation_and_leaves_nothing(method):
    calls = count(1)

    def every_other(request):
        return SLOW_DOWN if request.method == method and request.path != "/" and next(calls) % 2 else None

    with Notebook(every_other) as api:
        result = api.audit("--workers", 1)
    assert_clean(result)
    assert (unreached(), api.notes) == ([], {})
    assert result.stderr.count("answers 429") == 1


def test_a_throttled_description_is_asked_for_again():
    answers = iter([SLOW_DOWN, (200, description(""))])
    with Api({"GET /openapi.json": lambda _: next(answers)}) as api:
        assert len(explorer_json("operations", api.url, "--spec", f"{api.url}/openapi.json")) == 4


def test_an_operation_that_is_always_throttled_is_a_gap():
    with Notebook(lambda request: SLOW_DOWN if request.path == "/status" else None) as api:
        assert_clean(api.audit())
    assert unreached() == ["GET /status"]


def test_an_api_that_stays_throttled_cuts_the_audit_short():
    with Notebook(lambda _: SLOW_DOWN if api.requests else None) as api:
        result = api.audit(settings="timeout = 1")
    assert result.exit_code == 3
    assert "answered 429" in result.stdout


def test_a_long_pause_does_not_outlast_the_time_limit():
    with Notebook(lambda request: (429, {}, {"Retry-After": "9999"}) if request.path != "/" else None) as api:
        result = api.audit("--max-time", 1)
    assert "time limit" in result.stdout
    assert len(api.requests) <= 1 + Config().workers


def test_a_rate_bounds_the_requests_in_a_given_time():
    with Notebook() as api:
        api.audit("--rate", 5, "--max-time", 1)
    assert len(api.sent("GET") + api.sent("POST")) <= 8  # of dozens without the rate; clean-up outlasts the limit


def test_a_race_is_released_together_however_low_the_rate():
    everyone = threading.Barrier(6)

    def meet(_):
        everyone.wait(30)
        return 204

    race = scenario(step("reads", "GET /status", times=6, together=True), holds=["len(reads) == 6"])
    with Notebook(meet) as api:  # the slots of the six take longer than one request may
        run = run_scenario(race, Config(url=api.url, rate=2, timeout=2))
    assert run.verdict == "held", run.reason
