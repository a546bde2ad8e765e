import subprocess

import pytest
import yaml
from ruff import find_ruff_bin

from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.export.suite import Suite
from tests.support.exported import finding_for, ruff_complaints, run_exported
from tests.support.servers import Api

SCENARIO = {
    "title": "The shelf can be read",
    "steps": [{"id": "shelf", "request": "GET /shelf"}],
    "expect": [{"says": "It answers 200", "holds": "shelf.status_code == 200"}],
}
FINDING = finding_for(SCENARIO, fingerprint="shelf")
RETITLED = finding_for(SCENARIO | {"title": "Anyone may look"}, fingerprint="shelf")


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path / "api-tests", Config(url="http://127.0.0.1:1"))


def test_saving_twice_changes_nothing(suite):
    assert [suite.save(FINDING).state, suite.save(FINDING).state] == ["written", "unchanged"]


def test_a_finding_keeps_its_file_through_a_new_title_and_a_rename(suite):
    renamed = suite.save(FINDING).path.rename(suite.folder / "test_mine.py")
    assert suite.save(RETITLED).state == "written"
    assert list(suite.folder.glob("test_*")) == [renamed]
    assert "def test_anyone_may_look(anonymous):" in renamed.read_text()


def test_findings_with_one_title_get_a_file_each(suite):
    assert suite.save(FINDING).path != suite.save(finding_for(SCENARIO, fingerprint="other")).path


@pytest.mark.parametrize("edit", [lambda data: data + b"# Mine\n", lambda data: b"# Mine\n" + data, lambda _: b"\xff"])
def test_an_edited_file_is_neither_overwritten_nor_removed(suite, edit):
    path = suite.save(FINDING).path
    path.write_bytes(edited := edit(path.read_bytes()))
    assert suite.save(RETITLED).state == "kept"
    assert not suite.remove(FINDING)
    assert path.read_bytes() == edited


def test_windows_line_endings_are_no_edit(suite):
    path = suite.save(FINDING).path
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert [suite.save(FINDING).state, suite.save(FINDING, xfail=True).state] == ["unchanged", "written"]


def test_removing_deletes_only_what_is_there(suite):
    assert not suite.remove(FINDING)
    path = suite.save(FINDING).path
    assert suite.remove(FINDING)
    assert not path.exists()


def test_shared_files_follow_the_config_until_they_are_edited(suite):
    suite.save(FINDING)
    settings = suite.folder / "api_settings.py"
    Suite(suite.folder, Config(url="http://127.0.0.1:2")).save(FINDING)
    settings.write_text(settings.read_text().replace("127.0.0.1:2", "127.0.0.1:3"))
    suite.save(FINDING)
    assert "127.0.0.1:3" in settings.read_text()


def test_a_folder_that_cannot_be_written_is_an_input_error(suite):
    suite.folder.write_text("A file is in the way.")
    with pytest.raises(InputError, match=r"Cannot write tests to .*api-tests.*Choose another folder"):
        suite.save(FINDING)


@pytest.mark.parametrize("has_conftest", [False, True])
def test_tests_run_in_importlib_mode_with_or_without_a_conftest_of_the_users(tmp_path, has_conftest):
    conftest = "import pytest\n\n\n@pytest.fixture\ndef anonymous():\n    return None\n"
    if has_conftest:
        (tmp_path / "conftest.py").write_text(conftest)
    with Api({"GET /shelf": lambda _: 200}) as api:
        Suite(tmp_path, Config(url=api.url)).save(FINDING)
        results = run_exported(tmp_path, "--import-mode=importlib")
    assert results.outcomes == {"test_the_shelf_can_be_read": "passed"}, results.output
    assert ((tmp_path / "conftest.py").read_text() == conftest) is has_conftest
    assert ruff_complaints(tmp_path) == ""
    assert run_exported(tmp_path, "--strict-markers", "-m", "not explorer").outcomes == {}


def test_reformatting_is_no_edit(suite):
    path = suite.save(FINDING).path
    subprocess.run(
        [find_ruff_bin(), "format", "--config", 'format.quote-style = "single"', "--line-length", "40", path]
    )
    scenario = next(suite.folder.glob("*.yaml"))
    stamp, _, data = scenario.read_text().partition("\n")
    scenario.write_text(f"{stamp}\n{yaml.safe_dump(yaml.safe_load(data), indent=4, sort_keys=False)}")
    assert "'/shelf'" in path.read_text()
    assert suite.save(FINDING).state == "unchanged"
    assert suite.remove(FINDING)
    assert not scenario.exists()


def test_a_comment_in_a_scenario_file_is_an_edit(suite):
    suite.save(FINDING)
    scenario = next(suite.folder.glob("*.yaml"))
    scenario.write_text(scenario.read_text().replace("version: 1", "version: 1  # see ticket 12"))
    suite.save(RETITLED)
    assert "ticket 12" in scenario.read_text()


def test_settings_that_this_ruff_cannot_read_cost_no_test(suite, tmp_path):
    (tmp_path / "ruff.toml").write_text('required-version = "==0.0.1"')
    suite.save(FINDING)
    assert ruff_complaints(suite.folder, "--isolated") == ""
