"""Files of scenarios, as a person writes them or explorer keeps them. A mistake is told with its line."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PrivateAttr, ValidationError

from explorer.core.errors import InputError, ScenarioError
from explorer.core.files import MEGABYTE, read_text
from explorer.core.text import problems
from explorer.core.yaml_text import line_in, nodes_of, parse_documents
from explorer.records.model import Claim, Item, Origin
from explorer.scenario import shorthands
from explorer.scenario.fixture import Fixture, Use, expand
from explorer.scenario.model import ANONYMOUS, Expectation, Part, Scenario, Severity, Step, SuccessRule, WaitedOut
from explorer.scenario.templates import map_strings

VERSION = 1
MAX_BYTES = 10 * MEGABYTE

Locate = Callable[..., str]  # from the keys and indexes of a part, to its file and line


def _nowhere(*_place: object) -> str:
    return "a new check"


class WrittenCheck(Part):
    """A scenario that may still name fixtures."""

    title: str = Field(min_length=1, max_length=300)
    given: list[Use] = []
    setup: list[Step] = []
    steps: list[Step] = Field(min_length=1)
    expect: list[Expectation] = []
    exclusive: bool = False
    succeeds: SuccessRule | None = None
    judges: list[WaitedOut] = []
    severity: Severity = "medium"
    operation: str | None = None  # the one at fault if it is violated, where the run would not show that
    item: str | None = None  # the key or the text of the checklist item that it tests
    by: Literal["agent", "person"] = "agent"

    _locate: Locate = PrivateAttr(default_factory=lambda: _nowhere)

    @classmethod
    def of(cls, claim: Claim, succeeds: SuccessRule | None, mask: Callable[[str], str]) -> WrittenCheck:
        """`succeeds` is the rule that the claim ran under."""
        facts: dict[str, Any] = {"severity": claim.severity, "operation": claim.operation, "item": claim.item}
        parts = dict(claim.scenario) | {"succeeds": succeeds}
        check = cls(**parts, **facts, by="person" if claim.origin == "person" else "agent")
        return cls.model_validate(map_strings(check.as_data(), mask))

    @property
    def place(self) -> str:
        return self._locate()

    def as_claim(self, origin: Origin, fixtures: Mapping[str, Fixture], item: Item | None = None) -> Claim:
        """Raises InputError, which names the line."""
        with _told_at(self._locate, "given"):
            given = expand(self.given, fixtures)
        scenario = self._scenario(given)
        key = item.key if item else None
        return Claim(scenario=scenario, origin=origin, severity=self.severity, operation=self.operation, item=key)

    def tests(self, item: Item) -> bool:
        return self.item == item.key or (self.item or "").casefold().split() == item.text.casefold().split()

    def replaces(self, other: WrittenCheck) -> bool:
        has_its_requests = [step.request for step in self.steps] == [step.request for step in other.steps]
        return has_its_requests and (self.title, self.item) == (other.title, other.item)

    def require_actors(self, known: list[str]) -> None:
        for part in ("given", "setup", "steps"):
            for index, each in enumerate(getattr(self, part)):
                for actor in each.actors if isinstance(each, Step) else filter(None, [each.actor]):
                    if actor not in known:
                        fault = f"There is no actor `{actor}` (known: {', '.join(known)})."
                        raise InputError(f"{self._locate(part, index, 'as')}: {fault}")

    def _scenario(self, given: list[Step]) -> Scenario:
        parts = {name: getattr(self, name) for name in Scenario.model_fields} | {"setup": [*given, *self.setup]}
        try:
            return Scenario.model_validate(parts)
        except ValidationError as error:
            raise InputError(f"{self._locate(*self._first_at_fault(given))}: {problems(error)}") from None

    def _first_at_fault(self, given: list[Step]) -> tuple[object, ...]:
        """Found by letting the scenario grow."""
        grown: dict[str, list[Any]] = {"steps": list(given), "expect": []}
        for part in ("setup", "steps", "expect"):
            for index, each in enumerate(getattr(self, part)):
                grown["expect" if part == "expect" else "steps"].append(each)
                try:
                    Scenario(title=self.title, **grown)
                except ValidationError:
                    return part, index
        return ()


class _Header(Part):
    version: int = VERSION
    api: str = ""
    checks: list[Any] = []


@dataclass(frozen=True)
class CheckFile:
    text: str
    api: str  # with none, it is for any API that is audited from this folder
    checks: list[WrittenCheck]


def checks_in(files: Iterable[str]) -> list[WrittenCheck]:
    """For files that were named to be run, so that one without a scenario is a mistake."""
    checks = []
    for name in files:
        if not (found := read_check_file(Path(name)).checks):
            raise InputError(f"{name} holds no scenario. docs/scenarios.md shows one.")
        checks += found
    return checks


def read_check_file(path: Path) -> CheckFile:
    """Each of its documents is a scenario, a list of them, or a table with `checks` or an exported `scenario`."""
    text = read_text(path, "file of scenarios", MAX_BYTES)
    documents, api, checks = parse_documents(text, str(path)), "", []
    for data, node in zip(documents, nodes_of(text), strict=True):

        def locate(*place: object, node: Any = node) -> str:
            return f"{path}, line {line_in(node, place)}"

        if isinstance(data, dict) and isinstance(data.get("version"), int) and data["version"] > VERSION:
            raise InputError(f"Cannot read {path}: It was written by a newer explorer.")
        if isinstance(data, dict) and "scenario" in data:
            checks.append(_read_check(data["scenario"], partial(locate, "scenario"), "person"))
        elif isinstance(data, dict) and data.keys() & _Header.model_fields:
            with _told_at(locate, keys=_Header.written_keys()):
                header = _Header.model_validate(data)
            api, by = header.api, "agent" if "version" in data else "person"
            checks += [_read_check(each, partial(locate, "checks", i), by) for i, each in enumerate(header.checks)]
        elif isinstance(data, list):
            checks += [_read_check(each, partial(locate, index), "person") for index, each in enumerate(data)]
        elif data is not None:
            checks.append(_read_check(data, locate, "person"))
    return CheckFile(text, api, checks)


def _read_check(data: Any, locate: Locate, by: str) -> WrittenCheck:
    if not isinstance(data, dict):
        raise InputError(f"{locate()}: A scenario is a table with a `title`, `steps` and `expect`.")
    setup, steps = _read_steps(data, "setup", locate), _read_steps(data, "steps", locate)
    stated = []
    for index, entry in enumerate(_list_at(data, "expect", locate)):
        with _told_at(locate, "expect", index, keys=Expectation.written_keys()):
            entry = entry if isinstance(entry, dict) else str(entry)
            stated.append(shorthands.read_expectation(entry, str(data.get("title")), "assumption"))
    with _told_at(locate, "expect"):
        expect = shorthands.inlined(stated, steps.last_let)
    for index, step in enumerate(steps.steps):
        with _told_at(locate, "steps", index, "status"):
            if step.id in steps.statuses:
                expect.append(shorthands.status_expectation(step, steps.statuses[step.id], "assumption"))
    usual = {"by": by, "judges": shorthands.judged_statuses(list(steps.statuses.values()), [])}
    read = {"setup": setup.steps, "expect": expect} | ({"steps": steps.steps} if "steps" in data else {})
    with _told_at(locate, keys=WrittenCheck.written_keys()):
        check = WrittenCheck.model_validate(usual | data | read)
    check._locate = locate
    if not check.expect:
        raise InputError(f"{locate()}: A scenario needs `expect`, or a step with `status`.")
    if not check.given:
        check.as_claim("person", {})
    return check


def _read_steps(data: dict[str, Any], part: str, locate: Locate) -> shorthands.StepList:
    raw, prefix = _list_at(data, part, locate), part.removesuffix("s")
    for index, written in enumerate(raw):  # each alone first, so that a mistake gets its own line
        if not isinstance(written, dict):
            raise InputError(f"{locate(part, index)}: A step is a table, such as {{as: alice, request: GET /books}}.")
        unknown = [key for key in written if key not in shorthands.STEP_KEYS]
        with _told_at(locate, part, index, *unknown[:1]):
            shorthands.read_steps([{"id": f"{prefix}{index + 1}"} | written], ANONYMOUS, prefix, {})
    with _told_at(locate, part):
        return shorthands.read_steps(raw, ANONYMOUS, prefix, {})


def _list_at(data: dict[str, Any], key: str, locate: Locate) -> list[Any]:
    if not isinstance(found := data.get(key) or [], list):
        raise InputError(f"{locate(key)}: `{key}` must be a list.")
    return found


@contextmanager
def _told_at(locate: Locate, *place: object, keys: list[str] | None = None) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = max(error.errors(), key=lambda problem: problem["type"] == "extra_forbidden")
        raise InputError(f"{locate(*place, *first['loc'])}: {problems(error, keys or ())}") from None
    except ScenarioError as error:
        raise InputError(f"{locate(*place)}: {error}") from None
