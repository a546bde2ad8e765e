"""A scenario's actors and set-up as named fixtures, which the tests of a folder share."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from explorer.config.settings import Config
from explorer.core.stamps import digest
from explorer.export.body import fixture_lines
from explorer.export.syntax import INDENT
from explorer.export.values import Values
from explorer.scenario import expressions
from explorer.scenario.model import Scenario, Step

_DEFINITION = re.compile(r"^@setup_fixture +# (?P<key>\w+).*\ndef (?P<name>\w+)", re.MULTILINE)
_ACTOR = re.compile(r"^(?P<name>\w+) = client_fixture\(\s*[\"'](?P<key>\w+)[\"']", re.MULTILINE)
_MADE = "made"


@dataclass(frozen=True)
class Definition:
    """The `key` outlasts a person's edit to the source, so that tests go on using the edited fixture."""

    key: str
    name: str
    source: str
    needs: list[str] = field(default_factory=list)


def names_defined_in(source: str) -> dict[str, str]:
    """The names of the fixtures that explorer wrote into a file, by their keys."""
    return {found["key"]: found["name"] for pattern in (_ACTOR, _DEFINITION) for found in pattern.finditer(source)}


def actor_fixtures(values: Values) -> list[Definition]:
    clients = values.clients.items()
    return [Definition(actor, name, f"{name} = client_fixture({actor!r})") for actor, name in clients]


def setup_fixtures(
    scenario: Scenario, config: Config, values: Values, known: Mapping[str, str], foreign: Collection[str]
) -> list[Definition]:
    """One for each leading set-up step that can stand alone. `values` gets to know them under their names."""
    definitions: list[Definition] = []
    names: dict[str, str] = {}
    for step in takewhile(lambda step: _stands_alone(step, scenario), scenario.setup):
        own = Values(scenario, config, foreign)
        for earlier, name in names.items():
            own.rename(earlier, name)
        own.rename(step.id, own.new_name(_MADE))
        body = "\n".join(fixture_lines(scenario, own, step))
        needs = names_used(body, [*own.clients.values(), *names.values()])
        key = digest(f"{step.id}\n{body}")
        is_known = key in known and values.is_free(known[key])
        name = known[key] if is_known else values.new_name(step.id, avoiding=known.values())
        values.rename(step.id, name)
        names[step.id] = name
        source = f"@setup_fixture  # {key}\ndef {name}({', '.join(needs)}):\n{body}"
        definitions.append(Definition(key, name, source, needs))
    return definitions


def names_used(body: str, candidates: list[str]) -> list[str]:
    tree = ast.parse(f"def _():\n{body or INDENT + 'pass'}")
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return [name for name in candidates if name in used]


def arguments_for(read: list[str], setups: list[Definition]) -> list[str]:
    """The fewest fixtures to ask for, such that pytest makes them all and in their order."""
    needs = {each.name: each.needs for each in setups}
    implied = {name for each in setups for name in each.needs}
    fewest = [name for name in needs if name in read or name not in implied]
    made: list[str] = []

    def make(name: str) -> None:
        if name in needs and name not in made:
            for need in needs[name]:
                make(need)
            made.append(name)

    for name in fewest:
        make(name)
    return fewest if made == list(needs) else list(needs)


def _stands_alone(step: Step, scenario: Scenario) -> bool:
    """A fixture gives one value, so nothing else may read the step's variables."""
    read = {name for other in scenario.all_steps if other is not step for name in other.reads()}
    read |= {name for expectation in scenario.expect for name in expressions.names_in(expectation.holds)}
    return not step.together and read.isdisjoint(step.let)
