"""One scenario as the text of a pytest file."""

from __future__ import annotations

import ast
import math
import re
import unicodedata
from collections.abc import Iterable

from explorer.config.settings import Config
from explorer.export import lint
from explorer.export.body import body_lines
from explorer.export.layout import INDENT, WIDTH, docstring, wrapped
from explorer.export.values import HELPERS, Values
from explorer.records.model import Finding
from explorer.scenario import expressions
from explorer.scenario.model import Scenario

MIN_ROUNDS = 5
MAX_ROUNDS = 60
MISS_CHANCE = 0.001
MAX_NAME_LENGTH = 70

_LOOSE_END = re.compile(r"(_(a|an|the|to|of|on|in|for|by|with|that|is|and|or|when))+$")
_CONFIDENCE = 1.645  # standard deviations; the true rate is at least our bound 95 times in 100


def render_module(finding: Finding, config: Config, xfail: bool = False, *, sets_path: bool = False) -> str:
    """The regression test for a finding."""
    shows_by_chance = finding.scenario.is_race or finding.seen < finding.rounds
    return render_scenario(
        finding.scenario,
        config,
        f"Regression test for {finding.operation}.\n\nWhat was wrong: {finding.title}",
        rounds=rounds_to_show(finding.seen, finding.rounds) if shows_by_chance else 1,
        xfail=finding.title if xfail else None,
        sets_path=sets_path,
    )


def render_scenario(
    scenario: Scenario, config: Config, about: str, rounds: int = 1, xfail: str | None = None, sets_path: bool = False
) -> str:
    """A test file whose docstring is `about`. `xfail` is the reason for which it is expected to fail.

    With `sets_path` the file finds api_support by itself, for a folder whose conftest.py is not ours.
    """
    values = Values(scenario, config)
    body = body_lines(scenario, values)
    test = [
        *_decorators(values, scenario, rounds, xfail),
        *_listed(f"def {values.new_name(name_for(scenario))}", values.clients.values(), ":"),
        *docstring(_sentence(scenario.title), INDENT),
        *body,
    ]
    fixtures = [
        line
        for actor, variable in values.clients.items()
        for line in wrapped(values.helper("client_fixture", ast.Constant(actor)), before=f"{variable} = ")
    ]
    blocks = [docstring(about), *_imports(values.used, sets_path), [*fixtures, ""], test]
    source = "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
    return "\n".join([*lint.waiver(source), source])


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


def _sentence(title: str) -> str:
    line = " ".join(title.split())
    return f"{line}." if line[-1:].isalnum() else line or "An untitled scenario."


def _decorators(values: Values, scenario: Scenario, rounds: int, xfail: str | None) -> list[str]:
    lines = []
    if xfail is not None:
        lines += wrapped(values.helper("xfail", ast.Constant(xfail)), before="@")
    if scenario.exclusive or scenario.is_race:
        values.used.add("exclusive")
        lines.append("@exclusive")
    if rounds > 1:
        values.used.add("repeated")
        lines.append(f"@repeated(rounds={rounds})")
    return lines


def _imports(used: set[str], sets_path: bool) -> list[list[str]]:
    standard = [
        ("import sys", sets_path),
        ("from base64 import b64decode", "b64decode" in used),
        ("from functools import partial", "partial" in used),
        ("from pathlib import Path", sets_path),
        ("from time import sleep", "sleep" in used),
    ]
    own = _import("api_support", used & HELPERS) + _import("api_support.functions", used & expressions.OWN_FUNCTIONS)
    path = ["sys.path.insert(0, str(Path(__file__).parent))"] if sets_path else []
    return [[line for line, is_needed in standard if is_needed], path, own]


def _import(module: str, names: set[str]) -> list[str]:
    # One name a line once it is long: import sorters leave that form alone at any line length.
    if len(line := f"from {module} import {', '.join(sorted(names))}") <= 88:
        return [line] if names else []
    return [f"from {module} import (", *(f"{INDENT}{name}," for name in sorted(names)), ")"]


def _listed(before: str, names: Iterable[str], after: str) -> list[str]:
    names = list(names)
    if len(line := f"{before}({', '.join(names)}){after}") <= WIDTH:
        return [line]
    return [f"{before}(", *(f"{INDENT}{name}," for name in names), f"){after}"]
