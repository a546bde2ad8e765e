import asyncio
from itertools import cycle

import pytest

from explorer.config.settings import Config
from explorer.records.model import Claim
from explorer.scenario.model import Scenario
from explorer.verify.examiner import Examiner
from explorer.verify.shrinking import shrink
from tests.support.live import open_runner
from tests.support.servers import DROP
from tests.support.things import Things, scenario, step

BOOK, LOOK = step("book", "POST /books"), step("look", "GET /books/1")
READ = scenario(step("a", "GET /a"), holds=["a.is_success"])


def examine(answers, *scenarios, between=lambda examiner, result: examiner):
    async def run():
        async with open_runner(Config(url=api.url), api.description) as runner:
            examiner, results = Examiner(runner), []
            for data in scenarios:
                results.append(await examiner.examine(Claim(scenario=data, origin="agent")))
                examiner = between(examiner, results[-1])
            return results

    replies = cycle(answers)
    with Things() as api:
        api.routes["GET /a"] = lambda _: next(replies)
        return asyncio.run(run())


@pytest.mark.parametrize(("answer", "title"), [(500, "A rule (got 500)"), (DROP, "A rule (got no answer)")])
def test_a_violation_that_reproduces_is_filed(answer, title):
    finding = examine([answer], READ)[0].finding
    assert (finding.title, finding.operation, finding.seen, finding.rounds) == (title, "GET /a", 3, 3)


def test_a_flaky_violation_is_not_filed():
    (result,) = examine([500, 500, 200], READ)
    assert (result.finding, result.check.verdict) == (None, "blocked")


def test_a_passing_outage_is_waited_out():
    assert examine([503, 200], READ)[0].check.verdict == "held"


def test_a_race_need_not_show_every_time():
    race = scenario(step("a", "GET /a", times=2, together=True), holds=["all([r.is_success for r in a])"])
    finding = examine([200, 200, 200, 500], race)[0].finding
    assert (finding.kind, finding.seen, finding.rounds) == ("race", 20, 40)
    assert "no race observed" in examine([200], race)[0].check.reason


def test_a_fingerprint_ignores_names_titles_and_ports():
    reworded = scenario(step("b", "GET /a"), holds=["b.is_success"], title="Other words")
    other = scenario(step("a", "GET /a", query={"page": 2}), holds=["a.is_success"])
    results = examine([500], READ, reworded, other)
    assert [result.finding.id for result in results] == ["F-1", "F-1", "F-2"]
    assert examine([500], reworded)[0].finding.fingerprint == results[0].finding.fingerprint


def test_a_withdrawn_finding_can_be_filed_again_after_a_resume():
    def withdraw_and_resume(examiner, result):
        examiner.withdraw(result.finding, "mistaken")
        return Examiner(examiner.runner)

    assert [result.is_new for result in examine([500], READ, READ, between=withdraw_and_resume)] == [True, True]


def test_a_finding_is_shrunk_and_carries_its_undo():
    data = scenario(LOOK, BOOK, step("later", "POST /shelves"), holds=["book.status_code == 400"])
    finding = examine([], data)[0].finding
    assert [kept.undo.request for kept in finding.scenario.steps] == ["DELETE /books/${book['id']}"]
    assert finding.shrunk_from == 3


@pytest.mark.parametrize("act", [step("gone", "DELETE /books/${book['id']}"), LOOK, LOOK | {"control": True}])
def test_shrinking_keeps_what_the_expectation_may_depend_on(act):
    whole = Scenario(**scenario(BOOK, act, step("after", "GET /books/1"), holds=["after['views'] == 2"]))
    assert shrink(whole, whole.expect) == whole
