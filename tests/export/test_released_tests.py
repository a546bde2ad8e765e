"""Tests that the release exported keep working beside new ones. The archive is its export of two bugs of the demo."""

import shutil
from pathlib import Path

import pytest

from explorer.config.file import load
from explorer.demo.bugs import Bug
from explorer.demo.kit import CONFIG_FILE, TOKENS
from explorer.export.suite import Suite
from tests.support.demo import scenario_for
from tests.support.exported import finding_for, run_exported

TESTS = Path("regression")
HELPERS = (
    "client_fixture, exclusive, repeated, require_success, secret, segment, together, undo, undo_each, until, xfail"
)
OWN_TEST = f"""
from api_support import {HELPERS}
from api_support.functions import add_days, digits, letters, now, quote, timestamp, today, unique, uuid

alice = client_fixture("alice")


@exclusive
@repeated(rounds=2)
def test_own(alice):
    require_success(alice.get("/books", params={{"q": unique()}}))
"""


def export_another(url):
    Suite(TESTS, load(CONFIG_FILE, {"url": url})).save(finding_for(scenario_for(Bug.INVALID_EMAIL)))


@pytest.mark.parametrize("edited", ["nothing", "test_*.py", "**/*.py"])
def test_a_new_export_into_their_folder(library, edited):
    shutil.unpack_archive(Path(__file__).with_name("released_tests.tar.xz"), filter="data")
    for path in TESTS.glob(edited):
        path.write_text(f"{path.read_text()}# edited\n")
    export_another(url := library())
    results = run_exported(TESTS.resolve(), "-W", "error", EXPLORER_BASE_URL=url, **TOKENS)
    assert list(results.outcomes.values()) == ["passed"] * 3, results.output


def test_a_new_folder_offers_the_helpers_under_their_released_names(library):
    export_another(library())
    (TESTS / "test_own.py").write_text(OWN_TEST)
    results = run_exported(TESTS.resolve(), **TOKENS)
    assert list(results.outcomes.values()) == ["passed"] * 2, results.output


def test_the_released_helpers_stay_until_no_test_uses_them(library):
    shutil.unpack_archive(Path(__file__).with_name("released_tests.tar.xz"), filter="data")
    (own := TESTS / "mine").mkdir()
    for path in TESTS.glob("test_*.py"):
        path.rename(own / path.name)
    export_another(url := library())
    assert (TESTS / "api_support/state.py").exists()
    shutil.rmtree(own)
    export_another(url)
    assert sorted(path.name for path in (TESTS / "api_support").iterdir()) == ["__init__.py", "functions.py"]
