"""The manual's fixture, which serves an app from inside pytest."""

import re
from pathlib import Path

import pytest

from explorer.config.settings import Config
from explorer.export.suite import TESTS_FOLDER, Suite
from tests.support.exported import finding_for, run_exported
from tests.support.things import scenario, step

MANUAL = (Path(__file__).parents[2] / "docs/exported-tests.md").read_text(encoding="utf-8")
FIXTURE = re.search(r"```python\n(import socket.*?)```", MANUAL, re.DOTALL)[1]
APPS = {
    "asgi3": "from starlette.responses import Response\napp = Response(status_code=204)",
    "wsgi": "def app(_, start):\n    start('204 No Content', [])\n    return [b'']",
}


@pytest.mark.parametrize("interface", APPS)
def test_exported_tests_reach_an_app_in_their_own_process(interface):
    race = scenario(step("a", "GET /", times=2, together=True), holds=["a[0].status_code == 204"])
    Suite(TESTS_FOLDER, Config(url="http://127.0.0.1:1")).save(finding_for(race))
    fixture = FIXTURE.replace("from myproject import app", APPS[interface])
    Path("tests/conftest.py").write_text(fixture.replace("Config(app", f"Config(app, interface={interface!r}"))
    Path("pytest.ini").touch()
    results = run_exported(TESTS_FOLDER.resolve())
    assert list(results.outcomes.values()) == ["passed"], results.output
