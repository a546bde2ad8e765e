"""A folder of exported tests. A file that someone has edited is never overwritten or removed."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from explorer.core.config import Config
from explorer.core.errors import InputError
from explorer.core.records import Claim, Finding
from explorer.core.scenario import Scenario
from explorer.export.module import name_for, render_module, render_scenario
from explorer.export.support import CONFTEST, support_files

State = Literal["written", "unchanged", "kept"]

_STAMP = "# Written by explorer, which leaves this file alone once it is edited. ({key} {checksum})\n"
_STAMP_PATTERN = re.compile(r"^# Written by explorer, .*\((?P<key>\w+) (?P<checksum>\w+)\)\n", re.MULTILINE)
_SHARED_KEY = "shared"

PASSING_RACE_ROUNDS = 3


@dataclass(frozen=True)
class Saved:
    """`kept` means that the file has been edited, so it was left as it is."""

    path: Path
    state: State


class Suite:
    def __init__(self, folder: Path, config: Config) -> None:
        self.folder = folder
        self._config = config

    def save(self, finding: Finding, xfail: bool = False) -> Saved:
        """Write a finding's test, over its earlier one if there is one, and the files that tests share."""
        render = partial(render_module, finding, self._config, xfail)
        return self._save(finding.scenario, _digest(finding.fingerprint), render)

    def save_passing(self, claim: Claim) -> Saved:
        """Write the test for a claim that held."""
        scenario, rounds = claim.scenario, PASSING_RACE_ROUNDS if claim.scenario.is_race else 1
        about = f"A rule of {claim.operation or 'the API'} that held when it was audited."
        key = _digest(json.dumps([scenario.title, [step.as_data() for step in scenario.steps]], default=str))
        return self._save(scenario, key, partial(render_scenario, scenario, self._config, about, rounds), renamed=False)

    def _save(self, scenario: Scenario, key: str, render: Callable[..., str], *, renamed: bool = True) -> Saved:
        """`renamed` also looks inside the folder's files for an earlier copy, which is too slow for thousands."""
        with self._writing():
            path = (self._find(key) if renamed else None) or self.folder / f"{name_for(scenario)}_{key}.py"
            return Saved(path, _write(path, render(sets_path=self._shared[CONFTEST] == "kept"), key))

    @cached_property
    def _shared(self) -> dict[str, State]:
        files = support_files(self._config)
        return {name: _write(self.folder / name, text, _SHARED_KEY) for name, text in files.items()}

    def remove(self, finding: Finding) -> bool:
        """Delete a finding's test unless it has been edited. Says whether a file was deleted."""
        with self._writing():
            path = self._find(_digest(finding.fingerprint))
            if path is None or not _is_unedited(_read(path)):
                return False
            path.unlink()
            return True

    def _find(self, key: str) -> Path | None:
        """A finding's file is known by its name or, if it was renamed, by its stamp."""
        if named := sorted(self.folder.glob(f"test_*_{key}.py")):
            return named[0]
        for path in sorted(self.folder.glob("*.py")):
            if path.is_file() and (stamp := _STAMP_PATTERN.search(_read(path))) and stamp["key"] == key:
                return path
        return None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"Cannot write tests to {self.folder}: {error.strerror}."
            raise InputError(f"{problem} Choose another folder, or make this one writable.") from None


def _write(path: Path, source: str, key: str) -> State:
    text = _STAMP.format(key=key, checksum=_digest(source)) + source
    if path.exists():
        if (found := _read(path)) == text:
            return "unchanged"
        if not _is_unedited(found):
            return "kept"
    path.parent.mkdir(parents=True, exist_ok=True)
    # Half a file, left by a crash or a full disk, would count as edited for ever.
    draft = path.with_name(f".{path.name}.tmp")
    try:
        draft.write_text(text, encoding="utf-8", newline="\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return "written"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _is_unedited(text: str) -> bool:
    stamp = _STAMP_PATTERN.match(text)
    return stamp is not None and stamp["checksum"] == _digest(text[stamp.end() :])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]
