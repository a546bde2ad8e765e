"""The files that the tests of one folder share."""

from __future__ import annotations

import inspect
import os
from importlib import resources
from pathlib import Path
from typing import Any

from explorer.config.auth import ActorConfig, LoginAuth, keys_of
from explorer.config.settings import CERTIFICATE_KEYS, Config
from explorer.config.variables import VARIABLE
from explorer.export import lint
from explorer.export.layout import wrapped
from explorer.export.values import literal
from explorer.scenario import encoding, functions, request_parts

CONFTEST = "conftest.py"

_CONFTEST_SOURCE = '''\
"""Lets the tests import api_support, whichever way pytest imports the tests."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
'''
_SETTINGS_DOCSTRING = '''\
"""Where the API is, and how each actor signs in.

EXPLORER_BASE_URL overrides `url`, and `${NAME}` reads the environment. Paths are relative to this folder.
"""
'''


def support_files(config: Config, folder: Path) -> dict[str, str]:
    """The text of each file, by its path in the folder."""
    # Read as text, not imported: api_support needs pytest, and explorer does not.
    package = resources.files("explorer.export") / "api_support"
    files = {f"api_support/{f.name}": f.read_text("utf-8") for f in package.iterdir() if f.name.endswith(".py")}
    return files | {
        "api_support/encoding.py": inspect.getsource(encoding),
        "api_support/functions.py": inspect.getsource(functions),
        "api_support/request_parts.py": inspect.getsource(request_parts),
        "api_settings.py": _settings(config, folder),
        CONFTEST: _CONFTEST_SOURCE,
    }


def _settings(config: Config, folder: Path) -> str:
    settings = {
        "url": config.url,
        "timeout": config.timeout,
        "headers": config.headers,
        **{key: _portable(key, file, folder) for key in CERTIFICATE_KEYS if (file := getattr(config, key))},
        **({"proxy": config.proxy} if config.proxy else {}),
        "default_actor": config.default_actor,
        "actors": {name: _auth(actor) for name, actor in config.actors.items()},
    }
    source = "\n".join([_SETTINGS_DOCSTRING, *wrapped(literal(settings), before="SETTINGS = "), ""])
    return "\n".join([*lint.waiver(source), source])


def _portable(key: str, file: str, folder: Path) -> str:
    """A file of the project by its way from the tests. Any other is named by a variable."""
    if VARIABLE.match(file):
        return file
    path, start = Path(file).parent.resolve() / Path(file).name, folder.resolve()
    if path.is_relative_to(Path.cwd()) and start.is_relative_to(Path.cwd()) and not VARIABLE.search(file):
        return Path(os.path.relpath(path, start)).as_posix()
    return f"${{EXPLORER_{key.upper()}}}"


def _auth(actor: ActorConfig) -> dict[str, Any]:
    auth = actor.auth
    table: dict[str, Any] = {"type": auth.type} | auth.model_dump(exclude_none=True)
    if not isinstance(auth, LoginAuth):
        return table
    if auth.token:
        table["token"] = auth.token_path
    if auth.csrf and auth.csrf.from_field:
        table["csrf"]["from_field"] = keys_of(auth.csrf.from_field)
    unused = ["header", "prefix"] * (not auth.token) + ["numbers"] * (not auth.numbers)
    return {key: value for key, value in table.items() if key not in unused}
