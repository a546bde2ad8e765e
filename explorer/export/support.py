"""The files that the tests of one folder share, joined from the modules that explorer runs itself."""

from __future__ import annotations

import ast
import os
from functools import cache
from importlib import resources
from pathlib import Path

from explorer.config.settings import CERTIFICATE_KEYS, Config
from explorer.config.variables import VARIABLE
from explorer.export.syntax import literal

CORE, EXTRAS, FUNCTIONS = "api_helpers", "api_extras", "api_functions"
SETTINGS = "api_settings.py"
RELEASED = "api_support"  # the name under which the helpers were first offered

_OWN = "export.helpers"
_WAYS_TO_SIGN_IN = ("login", "oauth2", "command")
_CORE_MODULES = [
    f"{_OWN}.state", f"{_OWN}.secrets", "scenario.encoding", "signin.credential", "signin.advice",
    "signin.connections", f"{_OWN}.client", f"{_OWN}.steps", f"{_OWN}.fixtures", f"{_OWN}.hooks",
]  # fmt: skip
# Each file is the same in every folder, since one pytest run imports it only once.
_FILES = {
    CORE: ("What every API test needs. PYTEST_DONT_REWRITE", _CORE_MODULES),
    FUNCTIONS: ("Fresh values and times.", ["scenario.functions"]),
    EXTRAS: (
        "Styles, links, pages, and refusals that come with a 2xx.",
        ["scenario.styles", "scenario.request_parts", f"{_OWN}.outcomes", f"{_OWN}.queries"],
    ),
    **{
        f"api_{way}": (
            f"Signs in an actor of the type `{way}`.",
            ["signin.tokens", f"signin.{way}", f"{_OWN}.signing_in"],
        )
        for way in _WAYS_TO_SIGN_IN
    },
}
ALIASES = {
    f"{RELEASED}/__init__.py": f"from {CORE} import *\n",
    f"{RELEASED}/functions.py": f"from {FUNCTIONS} import *\n",
}


@cache
def joined(name: str) -> str:
    """The source of one shared file. Its modules are read as text: they need pytest, and explorer does not."""
    about, modules = _FILES[name]
    imports: list[str] = []
    bodies = []
    for module in modules:
        source = resources.files("explorer").joinpath(f"{module.replace('.', '/')}.py").read_text("utf-8")
        statements = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
        imports += filter(None, (_import_line(statement, modules) for statement in statements))
        bodies.append("\n".join(source.splitlines()[statements[-1].end_lineno :]))
    return "\n".join([f'"""{about}"""', *dict.fromkeys(imports), *bodies, ""])


def _import_line(statement: ast.Import | ast.ImportFrom, joined_modules: list[str]) -> str:
    if isinstance(statement, ast.ImportFrom) and statement.module and statement.module.startswith("explorer."):
        if statement.module.removeprefix("explorer.") in joined_modules:
            return ""
        statement.module = CORE
    return ast.unparse(statement)


def settings_source(config: Config, folder: Path) -> str:
    settings = {
        "url": config.url,
        "timeout": config.timeout,
        "headers": config.headers,
        **{key: _portable(key, file, folder) for key in CERTIFICATE_KEYS if (file := getattr(config, key))},
        **config.model_dump(include={"proxy", "insecure"}, exclude_defaults=True),
        "default_actor": config.default_actor,
        "actors": {name: actor.auth_table for name, actor in config.actors.items()},
    }
    about = '"""EXPLORER_BASE_URL overrides `url`, and `${NAME}` reads the environment."""'
    return f"{about}\n\nSETTINGS = {ast.unparse(literal(settings))}\n"


def ways_named_in(settings: str) -> list[str]:
    """The files for signing in that these settings need, whoever wrote them."""
    return [f"api_{way}" for way in _WAYS_TO_SIGN_IN if f'"type": "{way}"' in settings.replace("'", '"')]


def _portable(key: str, file: str, folder: Path) -> str:
    """A file of the project by its way from the tests. Any other is named by a variable."""
    if VARIABLE.match(file):
        return file
    path, start = Path(file).parent.resolve() / Path(file).name, folder.resolve()
    if path.is_relative_to(Path.cwd()) and start.is_relative_to(Path.cwd()) and not VARIABLE.search(file):
        return Path(os.path.relpath(path, start)).as_posix()
    return f"${{EXPLORER_{key.upper()}}}"
