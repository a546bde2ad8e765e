"""Whatever an API's style, an audit leaves its data as it was, and removes all that it made, since it can.

EXPLORER_TEST_SEEDS sets how many APIs are tried.
"""

import os
import re
from pathlib import Path

import pytest

from tests.support.apis.styled import CONFIG, SEEDED, Racks, Style
from tests.support.commands import explorer

SEEDS = int(os.environ.get("EXPLORER_TEST_SEEDS", "24"))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_existing_data_is_unchanged_and_nothing_is_left(seed):
    Path("explorer.toml").write_text(CONFIG)
    with Racks(Style.of_seed(seed)) as api:
        summary = explorer(api.url, "--model", "none", "--max-requests", [120, 300, 5000][seed % 3]).stdout

    assert api.harm == [], api.style
    assert api.left == [], (api.style, summary)

    assert not re.search(r"^  POST .*: DELETE", summary, re.MULTILINE), summary  # a removed record is not listed
    assert "existing records watched, 0 changed" in summary
    assert api.made["crates"] > SEEDED + 2, "safety by sending nothing is no result"
