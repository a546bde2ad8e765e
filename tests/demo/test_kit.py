"""Choosing bugs, and the files that the demo ships."""

import subprocess
import sys

import pytest

from explorer.core.errors import InputError
from explorer.demo.bugs import CORE, Bug, parse_bugs
from explorer.demo.kit import CHECKLIST_FILE, stored_scenarios
from tests.support.demo import ITEM_FOR


@pytest.mark.parametrize(
    ("text", "bugs"), [("all", set(Bug)), ("none", set()), (" Late_Fee, open-delete,", {Bug.LATE_FEE, Bug.OPEN_DELETE})]
)
def test_bugs_are_chosen_by_name(text, bugs):
    assert parse_bugs(text) == bugs


@pytest.mark.parametrize(("text", "message"), [("late-fees", "Did you mean `late-fee`"), (" ,", "Give all, none")])
def test_a_wrong_choice_says_what_to_give(text, message):
    with pytest.raises(InputError, match=message):
        parse_bugs(text)


def test_every_checklist_item_has_scenarios_and_every_core_bug_an_item():
    items = [line.removeprefix("- ") for line in CHECKLIST_FILE.read_text().splitlines() if line.startswith("- ")]
    assert list(stored_scenarios()) == items
    assert {ITEM_FOR[bug] for bug in CORE} <= set(items)


def test_the_kit_and_the_bugs_do_not_import_fastapi():
    code = "import sys, explorer.demo.kit, explorer.demo.bugs; sys.exit('fastapi' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
