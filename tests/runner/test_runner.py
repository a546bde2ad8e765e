import asyncio
import threading

import pytest

from explorer.config.settings import Config
from explorer.core.errors import BudgetSpentError
from explorer.scenario.model import Scenario
from tests.support.live import open_runner
from tests.support.servers import DROP
from tests.support.things import Things, scenario, step

BOOK = step("book", "POST /books")


@pytest.fixture
def api():
    with Things() as things:
        yield things


@pytest.mark.parametrize(
    ("holds", "verdict"), [("book['id'] == 2", "held"), ("book['id'] == 3", "violated"), ("book['gone']", "error")]
)
def test_every_verdict_cleans_up(api, holds, verdict):
    assert api.run(BOOK, holds=[holds]).verdict == verdict
    assert api.sent() == ["POST /books", "DELETE /books/2"]


def test_a_failed_control_or_set_up_blocks(api):
    missing = step("a", "GET /books/9")
    for run in (api.run(missing | {"control": True}, holds=["a.is_success"]), api.run(BOOK, setup=[missing])):
        assert (run.verdict, run.violations) == ("blocked", [])


@pytest.mark.parametrize("answer", [503, (429, b"", {"Retry-After": "0"})])
def test_unavailability_is_no_violation(api, answer):
    api.routes["GET /a"] = lambda _: answer
    assert api.run(step("a", "GET /a"), holds=["a.is_success"]).verdict == "blocked"


def test_a_dropped_write_is_a_violation_and_is_not_sent_again(api):
    api.routes["POST /books"] = lambda _: DROP
    assert api.run(BOOK, holds=["book.status_code < 500"]).verdict == "violated"
    assert api.sent() == ["POST /books"]


def test_until_polls_and_may_give_up(api, monkeypatch):
    api.routes["GET /job"] = lambda _: (200, {"done": True} if len(api.requests) > 1 else {})
    assert api.run(step("a", "GET /job", until="a['done']"), holds=["a['done']"]).verdict == "held"
    monkeypatch.setattr("explorer.runner.execution.UNTIL_SECONDS", 0)
    assert "did not come true" in api.run(step("a", "GET /job", until="not a['done']")).reason


def test_together_steps_are_all_in_flight_at_once(api):
    everyone = threading.Barrier(6, timeout=10)
    api.routes["POST /meet"] = lambda _: (200, everyone.wait())
    steps = [step(name, "POST /meet", times=3, together=True) for name in "ab"]
    assert api.run(*steps, holds=["all([r.is_success for r in a + b])"], allow=["POST /meet"]).verdict == "held"


def test_copies_share_fresh_values_unless_they_use_the_index(api):
    api.run(*(step(name, "POST /books", times=2, body={"t": f"${{unique(str({i}))}}"}) for name, i in ["a0", "bn"]))
    assert len({request.body for request in api.requests[:4]}) == 3
    assert api.sent("DELETE") == [f"DELETE /books/{number}" for number in (5, 4, 3, 2)]


def test_what_cannot_be_removed_stays_listed(api):
    async def leftovers():
        async with open_runner(Config(url=api.url, allow=["POST /notes"]), api.description) as runner:
            await runner.run(Scenario(**scenario(BOOK, step("a", "POST /notes"), step("b", "POST /shelves"))))
            return [(leftover.what, leftover.reason.strip()) for leftover in runner.context.journal.leftovers()]

    api.routes |= {"DELETE /books/{id}": lambda _: 409, "POST /notes": lambda _: (201, {"id": 4})}
    assert asyncio.run(leftovers()) == [
        ("POST /books (id 2)", "DELETE /books/2 answered 409"),
        ("POST /notes (id 4)", "the API offers no way to delete it"),
    ]


def test_a_spent_budget_still_cleans_up(api):
    with pytest.raises(BudgetSpentError, match="1 request"):
        api.run(BOOK, step("a", "GET /books/1"), max_requests=1)
    assert api.sent() == ["POST /books", "DELETE /books/2"]
