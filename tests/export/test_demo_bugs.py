"""The central promise: an exported test fails by assertion while its bug lives, and passes once it is fixed."""

from contextlib import ExitStack

import httpx
import pytest

from explorer.config.file import load
from explorer.demo.bugs import Bug
from explorer.demo.kit import CONFIG_FILE, TOKENS
from explorer.demo.server import serving
from explorer.export.module import name_for
from explorer.export.suite import Suite
from tests.support.demo import scenario_for
from tests.support.exported import finding_for, ruff_complaints, run_exported, under_our_ruff_settings


@pytest.fixture(scope="module")
def suites(tmp_path_factory):
    """One suite for each bug, aimed at a server that has only that bug."""
    suites = under_our_ruff_settings(tmp_path_factory.mktemp("exported"))
    with ExitStack() as servers:
        for bug in Bug:
            config = load(CONFIG_FILE, {"url": servers.enter_context(serving([bug]))})
            Suite(suites / bug.name.lower(), config).save(finding_for(scenario_for(bug), title=bug.description))
        yield suites


def every_test(outcome):
    return {name_for(scenario_for(bug)): outcome for bug in Bug}


def records_at(url):
    headers = {"Authorization": f"Bearer {TOKENS['DEMO_LIBRARIAN_TOKEN']}"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False) as client:
        return [client.get(path).raise_for_status().json() for path in ("/books", "/members", "/loans")]


def test_each_test_fails_by_assertion_with_its_bug_on(suites):
    results = run_exported(suites, **TOKENS)
    assert results.outcomes == every_test("failed"), results.output


def test_each_test_passes_with_the_bugs_off_and_leaves_nothing_behind(suites):
    with serving([]) as url:
        before = records_at(url)
        results = run_exported(suites, "-W", "error", EXPLORER_BASE_URL=url, **TOKENS)
        assert results.outcomes == every_test("passed"), results.output
        assert records_at(url) == before


def test_the_files_are_clean_and_stand_alone(suites):
    assert ruff_complaints(suites) == ""
    text = "".join(path.read_text() for path in suites.rglob("*.py"))
    assert not [word for word in [*TOKENS.values(), "import explorer", "from explorer"] if word in text]
