"""A folder of exported tests. A file that someone has edited is never overwritten or removed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.core.files import write_text
from explorer.core.stamps import STAMP_PATTERN, digest
from explorer.export import support
from explorer.export.conftest_file import Conftest
from explorer.export.formatting import formatted, tidy
from explorer.export.module import draft_test, name_for
from explorer.export.scenario_files import SNAPSHOT_NAME, SUFFIX, VERSION, ScenarioFile, SnapshotFile
from explorer.export.stamped_files import State, is_unedited, read, write
from explorer.records.model import Claim, Finding
from explorer.spec.drift import snapshot
from explorer.spec.mismatches import deliberate
from explorer.spec.model import Description

_SHARED_KEY = "shared"
_HELD_PREFIX = "K-"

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
        self._untidy: list[Path] = []

    def source(self, finding: Finding) -> str:
        """A finding's test with its fixtures, to be read by itself."""
        draft = draft_test(file_for_finding(finding, Description.empty(), self._api), self._config)
        return formatted(draft.module(), self.folder / "test_shown.py")

    def save(self, finding: Finding, xfail: bool = False) -> Saved:
        return self.save_all([finding], xfail=xfail)[0]

    def save_all(self, findings: Sequence[Finding], held: Sequence[Claim] = (), *, xfail: bool = False) -> list[Saved]:
        """Write each test and scenario file, over any earlier ones, and the files that tests share."""
        files = [file_for_finding(finding, self._description, self._api) for finding in findings]
        files = [file.model_copy(update={"xfail": xfail}) for file in files]
        files += [file_for_claim(claim, self._description, self._api) for claim in held]
        if not files:
            return []
        with self._writing() as conftest:
            saved = [self._save(file, conftest) for file in files]
            self._write(self.folder / support.SETTINGS, support.settings_source(self._config, self.folder))
            self._save_snapshot()
        return saved

    def _save(self, file: ScenarioFile, conftest: Conftest) -> Saved:
        """Only a finding's earlier files are looked for, which would be too slow for thousands that held."""
        key, name = _key(file), name_for(file.scenario)
        path = (self._find(key) if file.fingerprint else None) or self.folder / f"{name}_{key}.py"
        saved = self._write_test(path, file, conftest)
        earlier = self._scenario_paths(key) if file.fingerprint else []
        write(next(iter(earlier), self.folder / f"{name.removeprefix('test_')}_{key}{SUFFIX}"), file.text(), key)
        return saved

    def rewrite(self, path: Path, file: ScenarioFile) -> Saved | None:
        """Replace a scenario file, and its test if it still has one. The settings stay as they are."""
        with self._writing() as conftest:
            if write(path, file.text(), _key(file)) == "kept":
                # It stays unstamped, so that a later export does not overwrite the edits that it carries.
                write_text(path, file.text(), "scenario file")
            test = self._find(_key(file))
            return self._write_test(test, file, conftest) if test else None

    def remove(self, finding: Finding) -> bool:
        """Delete a finding's test and scenario file, each unless it has been edited. Says whether a test went."""
        key = digest(finding.fingerprint)
        test = self._find(key)
        unedited = [path for path in (test, *self._scenario_paths(key)) if path and is_unedited(path)]
        if unedited:
            with self._writing():
                for path in unedited:
                    path.unlink()
        return test in unedited

    def _write_test(self, path: Path, file: ScenarioFile, conftest: Conftest) -> Saved:
        draft = draft_test(file, self._config, conftest.known, conftest.foreign)
        source = draft.module(conftest.share(draft.fixtures), sets_path=not conftest.finds_helpers)
        return Saved(path, self._write(path, source, _key(file)))

    def _write(self, path: Path, source: str, key: str = _SHARED_KEY) -> State:
        if (state := write(path, source, key)) == "written":
            self._untidy.append(path)
        return state

    def _save_helpers(self) -> None:
        """Those that some file here needs."""
        released = self.folder / support.RELEASED
        tests = [path for path in self.folder.rglob("*.py") if not path.match("api_*.py") and path.parent != released]
        own = "".join(map(read, tests))
        needed = [support.CORE, support.FUNCTIONS, *support.ways_named_in(read(self.folder / support.SETTINGS))]
        for name in [*needed, support.EXTRAS] if support.EXTRAS in own else needed:
            self._write(self.folder / f"{name}.py", support.joined(name))
        # Tests of the first release keep the very helpers that they were written for.
        if (released / "fixtures.py").exists():
            if support.RELEASED in own or not all(map(is_unedited, released.glob("*.py"))):
                return
            for path in list(released.glob("*.py")):
                path.unlink()
        for name, source in support.ALIASES.items():
            self._write(self.folder / name, source)

    def _save_snapshot(self) -> None:
        if self._description.operations:
            file = SnapshotFile(version=VERSION, api=self._api, operations=snapshot(self._description))
            path, text = self.folder / SNAPSHOT_NAME, file.text()
            if read(path) != text:
                write_text(path, text, "snapshot")

    def _scenario_paths(self, key: str) -> list[Path]:
        return sorted(self.folder.glob(f"*_{key}{SUFFIX}"))

    def _find(self, key: str) -> Path | None:
        """A finding's file is known by its name or, if it was renamed, by its stamp."""
        if named := sorted(self.folder.glob(f"test_*_{key}.py")):
            return named[0]
        for path in sorted(self.folder.glob("*.py")):
            if (stamp := STAMP_PATTERN.search(read(path))) and stamp["key"] == key:
                return path
        return None

    @contextmanager
    def _writing(self) -> Iterator[Conftest]:
        """Afterwards, the shared files are brought into line with the tests."""
        try:
            conftest = Conftest(self.folder)
            try:
                yield conftest
            finally:  # also for the tests that were written before a fault
                self._write(conftest.path, conftest.source())
                self._save_helpers()
                tidy(self._untidy)
                self._untidy = []
        except OSError as error:
            problem = f"Cannot write tests to {self.folder}: {error.strerror}."
            raise InputError(f"{problem} Choose another folder, or make this one writable.") from None


def file_for_finding(finding: Finding, description: Description, api: str) -> ScenarioFile:
    known = {name: getattr(finding, name) for name in Finding.model_fields.keys() & ScenarioFile.model_fields.keys()}
    if finding.seen == finding.rounds and not finding.scenario.is_race:
        del known["seen"], known["rounds"]  # they matter only for a fault that shows by chance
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
