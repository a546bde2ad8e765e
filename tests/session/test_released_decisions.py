"""The files in `released` were written by release 8b47219, after an audit of each sample API with all its bugs on."""

import json
import shutil
from pathlib import Path

from tests.support.apis import bank, grants
from tests.support.commands import explorer, explorer_json

DECISIONS = Path("explorer-decisions.json")


def audit_after(sample, status):
    name = sample.__name__.rpartition(".")[2]
    shutil.copy(Path(__file__).with_name("released") / f"{name}-decisions.json", DECISIONS)
    DECISIONS.write_text(DECISIONS.read_text().replace('"confirmed"', json.dumps(status)))
    Path("explorer.toml").write_text(sample.CONFIG)
    with sample.build(sample.BUGS) as api:
        return explorer(api.url, "--model", "none", "--fail-on", "new")


def test_what_the_release_confirmed_is_known_and_keeps_the_gate_green():
    result = audit_after(grants, "confirmed")
    findings = explorer_json("findings")
    assert [finding["title"] for finding in findings if not finding["known"]] == []
    assert (len(findings), result.exit_code) == (len(grants.BUGS), 0)


def test_what_the_release_rejected_is_not_raised_again():
    result = audit_after(bank, "rejected")
    assert ([finding["title"] for finding in explorer_json("findings")], result.exit_code) == ([], 0)
