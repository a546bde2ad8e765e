"""explorer-checks/: the scenarios that a model wrote, which every later audit runs without one.

A file that someone has edited is never changed. What is new then goes into another beside it.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from pathlib import Path

from pydantic import Field, ValidationError

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE, read_text, write_text
from explorer.core.stamps import is_unedited, stamped
from explorer.core.text import problems
from explorer.core.yaml_text import as_yaml, parse_yaml
from explorer.records.model import Claim, Origin
from explorer.scenario.model import Part, Scenario, Severity

FOLDER = Path("explorer-checks")
VERSION = 1
MAX_BYTES = 10 * MEGABYTE
MAX_NAME = 60


class KeptCheck(Scenario):
    severity: Severity = "medium"
    operation: str | None = None  # the one at fault if it is violated, where the run would not show that
    item: str | None = None  # the key of the checklist item that it tests

    @classmethod
    def of(cls, claim: Claim) -> KeptCheck:
        return cls(**dict(claim.scenario), severity=claim.severity, operation=claim.operation, item=claim.item)

    def as_claim(self, origin: Origin) -> Claim:
        scenario = Scenario(**{name: getattr(self, name) for name in Scenario.model_fields})
        return Claim(scenario=scenario, origin=origin, severity=self.severity, operation=self.operation, item=self.item)

    def replaces(self, other: KeptCheck) -> bool:
        has_its_requests = [step.request for step in self.steps] == [step.request for step in other.steps]
        return has_its_requests and (self.title, self.item) == (other.title, other.item)


class CheckFile(Part):
    version: int = Field(le=VERSION)
    api: str = ""  # with none, it is for any API that is audited from this folder
    checks: list[KeptCheck] = []


class KeptChecks:
    def __init__(self, api: str) -> None:
        """Raises InputError for a file that cannot be read, whichever API it is for."""
        self._api = api
        self._edited: list[KeptCheck] = []
        self._unedited: dict[Path, list[KeptCheck]] = {}
        self._changed: set[Path] = set()
        for path in sorted(FOLDER.glob("*.y*ml")):
            text = read_text(path, "file of checks", MAX_BYTES)
            file = _parsed(path, text)
            if file.api == api and is_unedited(text):
                self._unedited[path] = list(file.checks)
            elif file.api in (api, ""):
                self._edited += file.checks

    @property
    def all(self) -> list[KeptCheck]:
        return [*self._edited, *itertools.chain(*self._unedited.values())]

    def is_edited(self, item: str) -> bool:
        return any(check.item == item for check in self._edited)

    def add(self, check: KeptCheck, group: str) -> None:
        if any(map(check.replaces, self._edited)):
            return
        self.remove(check.replaces)
        path = self._path_for(group)
        self._unedited.setdefault(path, []).append(check)
        self._changed.add(path)

    def remove(self, is_unwanted: Callable[[KeptCheck], bool]) -> None:
        for path, checks in self._unedited.items():
            if any(map(is_unwanted, checks)):
                checks[:] = itertools.filterfalse(is_unwanted, checks)
                self._changed.add(path)

    def save(self) -> None:
        for path in sorted(self._changed):
            file = CheckFile(version=VERSION, api=self._api, checks=self._unedited[path])
            if file.checks:
                write_text(path, stamped(as_yaml(file.as_data()), "checks"), "file of checks")
            else:
                path.unlink(missing_ok=True)

    def _path_for(self, group: str) -> Path:
        name = re.sub(r"[\W_]+", "-", group.lower()).strip("-")[:MAX_NAME] or "checks"
        path, numbers = FOLDER / f"{name}.yaml", itertools.count(2)
        while path.exists() and path not in self._unedited:
            path = FOLDER / f"{name}-{next(numbers)}.yaml"
        return path


def _parsed(path: Path, text: str) -> CheckFile:
    try:
        return CheckFile.model_validate(parse_yaml(text, str(path)) or {"version": VERSION})
    except ValidationError as error:
        is_newer = error.errors()[0]["type"] == "less_than_equal" and error.errors()[0]["loc"] == ("version",)
        fault = "It was written by a newer explorer." if is_newer else problems(error, KeptCheck.model_fields)
        raise InputError(f"Cannot read {path}: {fault}") from None
