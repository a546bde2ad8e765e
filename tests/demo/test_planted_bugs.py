"""Each planted bug is caught by its own scenario, and by no other."""

import httpx
import pytest

from explorer.config.file import load
from explorer.demo.bugs import CORE, Bug
from explorer.demo.kit import CONFIG_FILE, TOKENS, stored_scenarios
from explorer.demo.server import serving
from explorer.records.model import Verdict
from tests.support.demo import ITEM_FOR, scenario_for
from tests.support.live import run_scenario

RACE_ROUNDS = 5


@pytest.fixture(autouse=True)
def _tokens(monkeypatch):
    for name, token in TOKENS.items():
        monkeypatch.setenv(name, token)


def verdict_of(scenario, url):
    """The first verdict other than held, since a race need not show in every round."""
    config = load(CONFIG_FILE, {"url": url})
    runs = (run_scenario(scenario, config) for _ in range(RACE_ROUNDS if scenario.is_race else 1))
    return next((run.verdict for run in runs if run.verdict is not Verdict.HELD), Verdict.HELD)


def records_at(url):
    headers = {"Authorization": f"Bearer {TOKENS['DEMO_LIBRARIAN_TOKEN']}"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False) as client:
        return [client.get(path).raise_for_status().json() for path in ("/books", "/members", "/loans")]


@pytest.mark.parametrize("bug", Bug)
def test_a_bug_alone_violates_its_scenario(bug):
    with serving([bug]) as url:
        assert verdict_of(scenario_for(bug), url) is Verdict.VIOLATED


@pytest.mark.parametrize("bug", Bug)
def test_a_scenario_holds_with_all_the_other_bugs(bug):
    with serving(set(Bug) - {bug}) as url:
        assert verdict_of(scenario_for(bug), url) is Verdict.HELD


@pytest.mark.parametrize(
    ("bugs", "verdict"), [(set(Bug), Verdict.VIOLATED), (set(), Verdict.HELD)], ids=["all", "none"]
)
def test_the_scenarios_agree_and_leave_the_library_as_it_was(bugs, verdict):
    with serving(bugs) as url:
        before = records_at(url)
        assert {bug: verdict_of(scenario_for(bug), url) for bug in Bug} == dict.fromkeys(Bug, verdict)
        assert records_at(url) == before


def test_the_other_checklist_items_hold_with_every_bug():
    catching = {ITEM_FOR[bug] for bug in CORE}
    others = [scenario for item, found in stored_scenarios().items() if item not in catching for scenario in found]
    with serving(set(Bug)) as url:
        assert [verdict_of(scenario, url) for scenario in others] == [Verdict.HELD] * 3
