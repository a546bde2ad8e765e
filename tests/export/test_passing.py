import os
import re
import subprocess
import sys

from tests.support.commands import explorer, explorer_json


def test_the_clean_demo_is_clean_and_the_scenarios_that_held_pass_as_a_suite_side_by_side(library):
    result = explorer(library())
    assert (result.exit_code, explorer_json("findings")) == (0, [])
    assert "Left on the server" not in result.stdout
    written = explorer("export", "--passing").stdout.splitlines()

    command = [sys.executable, "-m", "pytest", "-q", "-p", "xdist.plugin", "-n", "2", "tests/regression"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout[:3000]
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) == len(written) > 100
