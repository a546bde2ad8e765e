import json

import pytest

from tests.support.commands import explorer


@pytest.mark.parametrize(
    ("name", "start"), [("r.HTML", "<!DOCTYPE"), ("r.md", "# Audit of Zoë"), ("new/r.xml", "<?xml"), ("r.json", "{")]
)
def test_the_suffix_chooses_the_format(store_session, folder, name, start):
    store_session("Zoë")
    result = explorer("report", "-o", name)
    assert (result.exit_code, result.stdout) == (0, "")
    assert (folder / name).read_text(encoding="utf-8").startswith(start)


def test_the_format_option_wins_and_markdown_is_the_default(store_session, folder):
    store_session()
    explorer("report", "--format", "junit", "-o", "r.html")
    assert (folder / "r.html").read_text(encoding="utf-8").startswith("<?xml")
    assert explorer("report").stdout.startswith("# Audit")


def test_an_earlier_session(store_session):
    store_session("first")
    store_session("second")
    assert json.loads(explorer("report", "--format", "json", "--session", "S-1").stdout)["session"]["api"] == "first"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "r.pdf"], "Give --format"),
        (["-o", "sessions", "--format", "json"], "Cannot write the report"),
        (["-o", "kept.md", "--session", "9"], "no session 9"),
    ],
)
def test_bad_input_is_one_message_and_loses_nothing(store_session, folder, arguments, message):
    store_session()
    (folder / "kept.md").write_text("mine")
    result = explorer("report", *arguments)
    assert (result.exit_code, (folder / "kept.md").read_text()) == (2, "mine")
    assert message in result.stderr


def test_before_any_audit(folder):
    assert "no audit in this folder" in explorer("report").stderr
    assert not list(folder.iterdir())
