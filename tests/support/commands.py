"""Running explorer's commands as a user would, in the current folder."""

import json

from click.testing import CliRunner

from explorer.cli import main


def explorer(*args):
    """The result has `exit_code`, `stdout` and `stderr`. A traceback fails the test."""
    return CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)


def explorer_json(*args):
    result = explorer(*args, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def with_model(fake):
    return "--model", "claude-sonnet-5-6", "--model-url", fake.url
