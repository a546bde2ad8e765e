import tracemalloc

import pytest

from explorer.config.settings import Config
from explorer.core.usage import Usage
from explorer.records.events import Phase, Speaking
from explorer.records.model import Check, Decision, Exchange, Finding, Run, Session, Spent, Status, Verdict
from explorer.scenario.model import Scenario
from explorer.tui import listings
from explorer.tui.headline import headline
from explorer.tui.state import Pane, Tab, ViewState

SCENARIO = Scenario(title="A rule", steps=[{"id": "r", "request": "GET /"}])


def finding(number, severity="medium", status=None):
    return Finding(
        **dict.fromkeys(["title", "operation", "kind", "fingerprint"], "x"),
        number=number,
        severity=severity,
        origin="agent",
        scenario=SCENARIO,
        evidence=Run(verdict=Verdict.VIOLATED),
        seen=3,
        rounds=3,
        decisions=[Decision(status=status)] if status else [],
    )


def state_after(*events, url="http://127.0.0.1:8000"):
    state = ViewState(Session(api="API", config=Config(url=url), model="a-model"))
    for event in events:
        state.apply(event)
    return state


def order(state):
    return [row.number for row in state.findings.rows]


def test_a_new_finding_sorts_by_severity_but_never_above_the_cursor():
    state = state_after(finding(1, "low"), finding(2, "low"), finding(3, "low"))
    state.findings.move_to(1)
    state.apply(finding(4, "medium"))
    state.apply(finding(5, "high"))
    assert order(state) == [1, 2, 5, 4, 3]
    assert state.selection.number == 2


def test_a_withdrawn_finding_leaves_without_moving_the_cursor():
    state = state_after(*map(finding, [1, 2, 3, 4]))
    state.findings.move_to(2)
    state.apply(finding(1, status=Status.WITHDRAWN))
    state.apply(finding(4, status=Status.WITHDRAWN))
    assert (order(state), state.selection.number) == ([2, 3], 3)


def test_a_finding_withdrawn_under_the_cursor_stays_until_it_is_left():
    state = state_after(*map(finding, [1, 2, 3]), finding(1, status=Status.WITHDRAWN))
    assert state.selection.status is Status.WITHDRAWN
    state.findings.move_to(1)
    assert (order(state), state.selection.number) == ([2, 3], 2)


def test_moving_on_skips_what_is_decided_and_wraps_around():
    state = state_after(finding(1), finding(2, status=Status.CONFIRMED), finding(3, status=Status.REJECTED))
    state.findings.move_to(1)
    state.findings.advance()
    assert state.selection.number == 1


def test_the_chosen_tab_survives_a_selection_that_lacks_it():
    state = state_after(finding(1), Exchange(actor="alice", method="GET", target="/"))
    state.turn_tab(2)
    state.pane = Pane.ACTIVITY
    assert state.tab is Tab.EXCHANGE
    state.pane = Pane.FINDINGS
    assert state.tab is Tab.TEST


def test_probes_do_not_bury_the_agent(monkeypatch):
    monkeypatch.setattr(listings, "MAX_ACTIVITY", 10)
    held = Check(title="It holds", verdict=Verdict.HELD, origin="probe", kind="input")
    state = state_after(Speaking("A remark"), *[Exchange(actor="alice", method="GET", target="/"), held] * 50)
    assert ({type(row) for row in state.activity.rows}, state.checked) == ({listings.Request}, 50)
    state.activity.set_feed(listings.Feed.AGENT)
    assert [row.text for row in state.activity.rows] == ["A remark"]


def test_a_filter_holds_for_what_arrives_and_hides_marks():
    state = state_after(finding(1, "low"), finding(2, "high"))
    state.findings.marks = {1, 2}
    state.findings.set_filter("HIGH open")
    state.apply(finding(3, "low"))
    assert (order(state), [row.number for row in state.findings.marked]) == ([2], [2])
    state.findings.set_filter("")
    assert (order(state), state.selection.number) == ([2, 1, 3], 2)


def test_activity_keeps_no_bodies_and_stops_growing(monkeypatch):
    monkeypatch.setattr(listings, "MAX_ACTIVITY", 1000)
    state = state_after()
    tracemalloc.start()
    for number in range(10_000):
        body = str(number) * 1000
        state.apply(Exchange(number=number, actor="alice", method="GET", target=f"/{number}", response_body=body))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 500_000
    assert state.activity.selected.number == 9999


@pytest.mark.parametrize("width", [78, 98, 118])
@pytest.mark.parametrize("phase", [Phase("agent"), Phase("checklist", 12, 30)])
@pytest.mark.parametrize("cost", [12.5, None])
def test_the_headline_fits_and_keeps_the_write_mode_and_the_spending(width, phase, cost):
    spent = Spent(turns=19, requests=100_000, usage=Usage(input=1_840_000), cost=cost)
    state = state_after(phase, spent, url="https://staging.internal.example.com:8443/services/api/v2")
    line = headline(state, width)
    assert line.cell_length <= width
    for part in ("staging", "READ ONLY", phase.name, "19/45", "100k req", "1.8M tok", "$12.50" if cost else "$?"):
        assert part in line.plain
