"""The manual says what the product does."""

import re
import shlex
from pathlib import Path

import click
import pytest

from explorer.cli import main
from explorer.config.auth import Table
from explorer.config.price import Price
from explorer.config.settings import Config
from explorer.demo.bugs import Bug
from explorer.demo.kit import TOKENS
from tests.support.commands import explorer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def commands(group=main, prefix=""):
    for name, command in group.commands.items():
        yield from commands(command, f"{name} ") if isinstance(command, click.Group) else [(prefix + name, command)]


def tables(base=Table):
    return [table for kind in base.__subclasses__() for table in (kind, *tables(kind))]


def test_every_command_and_option_is_documented():
    listing, manual = page("docs/commands.md"), "\n".join(map(page, PAGES))
    assert [name for name, _ in commands() if f"explorer {name}" not in listing] == []
    options = {flag for _, command in commands() for parameter in command.params for flag in parameter.opts}
    assert [flag for flag in options if flag.startswith("-") and not re.search(rf"{flag}\b(?!-)", manual)] == []


def test_every_config_key_is_documented():
    manual = page("docs/configuration.md") + page("docs/models.md")
    keys = {field.alias or name for table in (Config, Price, *tables()) for name, field in table.model_fields.items()}
    assert {"url", "token", "cache_read", "effort"} <= keys
    assert [key for key in keys if not re.search(rf"`{key}`|\b{key} = ", manual)] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page(path))
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_the_readmes_commands_lead_from_a_url_to_a_test_and_a_report(library, monkeypatch):
    """The demo's own commands are run in cli/test_commands.py."""
    url = library(Bug.INVALID_EMAIL)
    monkeypatch.delenv("EXPLORER_CONFIG")
    block = re.search(r"## Your own API.*?```sh\n(.*?)```", page("README.md"), re.DOTALL)[1]
    init, *others = (
        shlex.split(line.replace("http://127.0.0.1:8000", url), comments=True)[1:] for line in block.splitlines()
    )

    named = dict.fromkeys(re.findall(r"\b[A-Z]+_TOKEN\b", explorer(*init).stdout))
    for variable, token in zip(named, TOKENS.values(), strict=True):
        monkeypatch.setenv(variable, token)

    config = Path("explorer.toml")
    config.write_text('include = ["* /members*"]\n' + config.read_text())  # for speed

    assert [explorer(*command).exit_code for command in others] == [0, 1, 0, 0]
    assert len(list(Path("tests/regression").glob("test_*.py"))) == 1
    assert "email" in Path("bugs.html").read_text(encoding="utf-8")
