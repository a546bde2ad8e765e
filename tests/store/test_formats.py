"""What a release stored opens whole in every later one.

Each folder in formats/ is what a checklist audit of the demo left, with two findings confirmed and one rejected.
A new format gets a new folder; an existing one is never edited.
"""

import lzma
import shutil
from pathlib import Path

import pytest

from explorer.demo.bugs import Bug
from explorer.store.decisions import DEFAULT_PATH as DECISIONS
from explorer.store.store import DEFAULT_PATH as DATABASE
from tests.support.commands import explorer, explorer_json

pytestmark = pytest.mark.parametrize(
    "stored", sorted(Path(__file__).with_name("formats").iterdir()), ids=lambda folder: folder.name
)


def test_a_database_is_read_exported_and_rechecked(stored, library):
    DATABASE.parent.mkdir()
    DATABASE.write_bytes(lzma.decompress((stored / "explorer.db.xz").read_bytes()))
    decided = {row["id"]: (row["status"], row["reason"]) for row in explorer_json("findings")}
    assert decided == {"F-1": ("confirmed", ""), "F-2": ("rejected", "intended"), "F-3": ("confirmed", "")}
    assert "**violated** 1." in explorer("report").stdout
    assert len(explorer("export").stdout.splitlines()) == 2

    library()
    assert {row["id"]: row["state"] for row in explorer_json("recheck")} == {"F-1": "fixed", "F-3": "fixed"}


def test_scenario_files_are_rechecked(stored, library):
    shutil.copytree(stored, "saved")
    library()
    assert [(row["state"], row["drift"]) for row in explorer_json("recheck", "saved")] == [("fixed", [])] * 2


def test_decisions_still_match_their_findings(stored):
    shutil.copy(stored / "decisions.json", DECISIONS)
    bugs = f"{Bug.MISSING_BOOK},{Bug.INVALID_EMAIL},{Bug.LAST_COPY_RACE}"
    assert explorer("demo", "--no-probes", "--bugs", bugs, "--fail-on", "new").exit_code == 0
    assert [row["known"] for row in explorer_json("findings")] == [True, True]
