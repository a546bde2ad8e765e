"""One scenario as the text of a pytest file."""

from __future__ import annotations

import ast
import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from explorer.config.settings import Config
from explorer.export.body import body_lines
from explorer.export.fixtures import Definition, actor_fixtures, arguments_for, names_used, setup_fixtures
from explorer.export.scenario_files import ScenarioFile
from explorer.export.support import CORE, EXTRAS, FUNCTIONS
from explorer.export.syntax import docstring
from explorer.export.values import CORE_HELPERS, EXTRA_HELPERS, Values
from explorer.records.titles import meaning_of
from explorer.scenario import expressions
from explorer.scenario.model import Scenario

PASSING_RACE_ROUNDS = 3
MIN_ROUNDS = 5
MAX_ROUNDS = 60
MISS_CHANCE = 0.001
MAX_NAME_LENGTH = 70

_LOOSE_END = re.compile(r"(_(a|an|the|to|of|on|in|for|by|with|that|is|and|or|when))+$")
_CONFIDENCE = 1.645  # standard deviations; the true rate is at least our bound 95 times in 100


_PATH_SETUP = "import sys\nfrom pathlib import Path\n\nsys.path.insert(0, str(Path(__file__).parent))\n"
_IMPORTS = {
    "base64": {"b64decode"},
    "functools": {"partial"},
    "time": {"sleep"},
    EXTRAS: EXTRA_HELPERS,
    FUNCTIONS: expressions.OWN_FUNCTIONS,
    CORE: CORE_HELPERS,
}


@dataclass(frozen=True)
class Draft:
    """A test function, and the fixtures that it needs."""

    function: str
    fixtures: list[Definition]

    def module(self, shared: Collection[str] = (), *, sets_path: bool = False) -> str:
        """It defines the fixtures that are not `shared`. With `sets_path` it needs no conftest.py of ours."""
        own = [each.source for each in self.fixtures if each.name not in shared]
        plugin = [f"pytest_plugins = [{CORE!r}]"] if sets_path else []
        return with_imports([*plugin, *own, self.function], sets_path=sets_path)


def draft_test(
    file: ScenarioFile, config: Config, known: Mapping[str, str] | None = None, foreign: Collection[str] = ()
) -> Draft:
    """`known` has the names of the folder's fixtures by their keys, and `foreign` those of the project's own."""
    scenario = file.scenario
    values = Values(scenario, config, foreign)
    setups = setup_fixtures(scenario, config, values, known or {}, foreign)
    body = "\n".join(body_lines(scenario, values, given=len(setups)))
    clients = names_used(body, list(values.clients.values()))
    given = arguments_for(names_used(body, [each.name for each in setups]), setups)
    lines = [
        *_decorators(file),
        f"def {values.new_name(name_for(scenario))}({', '.join([*clients, *given])}):",
        *docstring(f"Bug: {meaning_of(file.title, file.operation)}" if file.fingerprint else scenario.title),
        body,
    ]
    return Draft("\n".join(lines), [*actor_fixtures(values), *setups])


def with_imports(blocks: list[str], *, sets_path: bool = False, hooks: Collection[str] = ()) -> str:
    """A module of these blocks. It also imports the `hooks`, for pytest to find."""
    body = "\n\n".join(blocks)
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    lines = [_PATH_SETUP] if sets_path else []
    for module, offered in _IMPORTS.items():
        if names := sorted(used & offered | set(hooks if module == CORE else ())):
            lines.append(f"from {module} import {', '.join(names)}")
    return "\n".join([*lines, "", body, ""])


def name_for(scenario: Scenario) -> str:
    """`test_` and as many of the title's words as fit."""
    letters = unicodedata.normalize("NFKD", scenario.title).encode("ascii", "ignore").decode().lower()
    words = "".join(c if c.isalnum() else " " for c in letters.replace("'", "")).split() or ["scenario"]
    name = f"test_{'_'.join(words)}"
    if len(name) <= MAX_NAME_LENGTH:
        return name
    return _LOOSE_END.sub("", name[: MAX_NAME_LENGTH + 1].rpartition("_")[0]).ljust(5, "_")


def rounds_to_show(seen: int, rounds: int) -> int:
    """How often to try for a fault to show almost surely, going by the Wilson lower bound of its rate."""
    if not 0 < seen <= rounds:
        return MAX_ROUNDS
    z = _CONFIDENCE
    rate = (seen + z * z / 2 - z * math.sqrt(seen * (rounds - seen) / rounds + z * z / 4)) / (rounds + z * z)
    return min(MAX_ROUNDS, max(MIN_ROUNDS, math.ceil(math.log(MISS_CHANCE) / math.log(1 - rate))))


def _decorators(file: ScenarioFile) -> list[str]:
    scenario, lines = file.scenario, ["@api_test"]
    if file.xfail:
        lines.append(f"@xfail({file.title!r})")
    if scenario.exclusive or scenario.is_race:
        lines.append("@exclusive")
    if file.fingerprint and (scenario.is_race or file.seen < file.rounds):
        lines.append(f"@repeated(rounds={rounds_to_show(file.seen, file.rounds)})")
    elif scenario.is_race:
        lines.append(f"@repeated(rounds={PASSING_RACE_ROUNDS})")
    return lines
