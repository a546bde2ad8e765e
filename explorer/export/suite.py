"""A folder of exported tests. A file that someone has edited is never overwritten or removed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.core.files import write_text
from explorer.core.stamps import STAMP_PATTERN, digest, is_unedited, stamped
from explorer.export.module import name_for, render_module, render_scenario
from explorer.export.scenario_files import SNAPSHOT_NAME, SUFFIX, VERSION, ScenarioFile, SnapshotFile
from explorer.export.support import CONFTEST, support_files
from explorer.records.model import Claim, Finding
from explorer.spec.drift import snapshot
from explorer.spec.mismatches import deliberate
from explorer.spec.model import Description

State = Literal["written", "unchanged", "kept"]

_SHARED_KEY = "shared"
_HELD_PREFIX = "K-"

PASSING_RACE_ROUNDS = 3

TESTS_FOLDER = Path("tests/regression")


@dataclass(frozen=True)
class Saved:
    """`kept` means that the file has been edited, so it was left as it is."""

    path: Path
    state: State


class Suite:
    def __init__(self, folder: Path, config: Config, description: Description | None = None, api: str = "") -> None:
        """`description` is the one that the scenarios were written for."""
        self.folder = folder
        self._config = config
        self._description = description or Description.empty()
        self._api = api

    def save(self, finding: Finding, xfail: bool = False) -> Saved:
        """Write a finding's test and scenario file, over any earlier ones, and the files that tests share."""
        return self._save(file_for_finding(finding, self._description, self._api).model_copy(update={"xfail": xfail}))

    def save_passing(self, claim: Claim) -> Saved:
        """Write the test for a claim that held."""
        return self._save(file_for_claim(claim, self._description, self._api))

    def _save(self, file: ScenarioFile) -> Saved:
        """Only a finding's earlier files are looked for, which would be too slow for thousands that held."""
        key, name = _key(file), name_for(file.scenario)
        with self._writing():
            path = (self._find(key) if file.fingerprint else None) or self.folder / f"{name}_{key}.py"
            state = _write(path, self._render(file, sets_path=self._shared[CONFTEST] == "kept"), key)
            earlier = self._scenario_paths(key) if file.fingerprint else []
            _write(next(iter(earlier), self.folder / f"{name.removeprefix('test_')}_{key}{SUFFIX}"), file.text(), key)
            return Saved(path, state)

    def rewrite(self, path: Path, file: ScenarioFile) -> Saved | None:
        """Replace a scenario file, and its test if it still has one. The shared files stay as they are."""
        key, conftest = _key(file), self.folder / CONFTEST
        with self._writing():
            # An edited file stays unstamped, so that a later export does not overwrite the edits that it carries.
            write_text(path, stamped(file.text(), key) if is_unedited(_read(path)) else file.text(), "scenario file")
            if not (test := self._find(key)):
                return None
            sets_path = not (conftest.exists() and is_unedited(_read(conftest)))
            return Saved(test, _write(test, self._render(file, sets_path=sets_path), key))

    def _save_snapshot(self) -> None:
        if self._description.operations:
            file = SnapshotFile(version=VERSION, api=self._api, operations=snapshot(self._description))
            path, text = self.folder / SNAPSHOT_NAME, file.text()
            if not path.is_file() or _read(path) != text:
                write_text(path, text, "snapshot")

    def _render(self, file: ScenarioFile, *, sets_path: bool) -> str:
        if file.fingerprint:
            return render_module(file.as_finding(), self._config, file.xfail, sets_path=sets_path)
        about = f"A rule of {file.operation or 'the API'} that held when it was audited."
        rounds = PASSING_RACE_ROUNDS if file.scenario.is_race else 1
        return render_scenario(file.scenario, self._config, about, rounds, sets_path=sets_path)

    @cached_property
    def _shared(self) -> dict[str, State]:
        files = support_files(self._config, self.folder)
        states = {name: _write(self.folder / name, text, _SHARED_KEY) for name, text in files.items()}
        self._save_snapshot()
        return states

    def remove(self, finding: Finding) -> bool:
        """Delete a finding's test and scenario file, each unless it has been edited. Says whether a test went."""
        key = digest(finding.fingerprint)
        with self._writing():
            test = self._find(key)
            unedited = [path for path in (test, *self._scenario_paths(key)) if path and is_unedited(_read(path))]
            for path in unedited:
                path.unlink()
            return test in unedited

    def _scenario_paths(self, key: str) -> list[Path]:
        return sorted(self.folder.glob(f"*_{key}{SUFFIX}"))

    def _find(self, key: str) -> Path | None:
        """A finding's file is known by its name or, if it was renamed, by its stamp."""
        if named := sorted(self.folder.glob(f"test_*_{key}.py")):
            return named[0]
        for path in sorted(self.folder.glob("*.py")):
            if path.is_file() and (stamp := STAMP_PATTERN.search(_read(path))) and stamp["key"] == key:
                return path
        return None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"Cannot write tests to {self.folder}: {error.strerror}."
            raise InputError(f"{problem} Choose another folder, or make this one writable.") from None


def file_for_finding(finding: Finding, description: Description, api: str) -> ScenarioFile:
    known = {name: getattr(finding, name) for name in Finding.model_fields.keys() & ScenarioFile.model_fields.keys()}
    meant = deliberate(finding.scenario, description)
    return ScenarioFile(version=VERSION, id=finding.id, api=api, deliberate=meant, **known)


def file_for_claim(claim: Claim, description: Description, api: str) -> ScenarioFile:
    scenario = claim.scenario
    key = digest(json.dumps([scenario.title, [step.as_data() for step in scenario.steps]], default=str))
    return ScenarioFile(
        version=VERSION,
        id=_HELD_PREFIX + key,
        api=api,
        title=scenario.title,
        operation=claim.operation or "",
        item=claim.item,
        deliberate=deliberate(scenario, description),
        scenario=scenario,
    )


def _key(file: ScenarioFile) -> str:
    """What ties a scenario file to its test. It outlasts a repair, and is safe in a file's name."""
    return digest(file.fingerprint) if file.fingerprint else re.sub(r"\W", "_", file.id.removeprefix(_HELD_PREFIX))


def _write(path: Path, source: str, key: str) -> State:
    text = stamped(source, key)
    if path.exists():
        if (found := _read(path)) == text:
            return "unchanged"
        if not is_unedited(found):
            return "kept"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, text, "test file")  # whole or not at all: half a file would count as edited for ever
    return "written"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")
