"""The files that the tests of one folder share."""

from __future__ import annotations

import inspect
from importlib import resources
from typing import Any

from explorer.core import functions
from explorer.core.auth import ActorConfig, LoginAuth
from explorer.core.config import Config
from explorer.export import lint
from explorer.export.layout import wrapped
from explorer.export.values import literal

CONFTEST = "conftest.py"

_CONFTEST_SOURCE = '''\
"""Lets the tests import api_support, whichever way pytest imports the tests."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
'''
_SETTINGS_DOCSTRING = '''\
"""Where the API is, and how each actor signs in.

EXPLORER_BASE_URL overrides `url`, and `${NAME}` reads the environment.
"""
'''


def support_files(config: Config) -> dict[str, str]:
    """The text of each file, by its path in the folder."""
    # Read as text, not imported: api_support needs pytest, and explorer does not.
    package = resources.files("explorer.export") / "api_support"
    files = {f"api_support/{f.name}": f.read_text("utf-8") for f in package.iterdir() if f.name.endswith(".py")}
    return files | {
        "api_support/functions.py": inspect.getsource(functions),
        "api_settings.py": _settings(config),
        CONFTEST: _CONFTEST_SOURCE,
    }


def _settings(config: Config) -> str:
    settings = {
        "url": config.url,
        "timeout": config.timeout,
        "headers": config.headers,
        "default_actor": config.default_actor,
        "actors": {name: _auth(actor) for name, actor in config.actors.items()},
    }
    source = "\n".join([_SETTINGS_DOCSTRING, *wrapped(literal(settings), before="SETTINGS = "), ""])
    return "\n".join([*lint.waiver(source), source])


def _auth(actor: ActorConfig) -> dict[str, Any]:
    if not isinstance(actor.auth, LoginAuth):
        return actor.auth.model_dump()
    if actor.auth.token is None:
        return actor.auth.model_dump(exclude_none=True, exclude={"header", "prefix"})
    return actor.auth.model_dump(exclude_none=True) | {"token": actor.auth.token_path}
