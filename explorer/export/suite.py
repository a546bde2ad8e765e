"""A folder of exported tests. A file that someone has edited is never overwritten or removed."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from explorer.core.config import Config
from explorer.core.errors import InputError
from explorer.core.records import Finding
from explorer.export.module import name_for, render_module
from explorer.export.support import CONFTEST, support_files

State = Literal["written", "unchanged", "kept"]

_STAMP = "# Written by explorer, which leaves this file alone once it is edited. ({key} {checksum})\n"
_STAMP_PATTERN = re.compile(r"^# Written by explorer, .*\((?P<key>\w+) (?P<checksum>\w+)\)\n", re.MULTILINE)
_SHARED_KEY = "shared"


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
        key = _digest(finding.fingerprint)
        with self._writing():
            shared = {
                name: _write(self.folder / name, text, _SHARED_KEY)
                for name, text in support_files(self._config).items()
            }
            path = self._find(key) or self.folder / f"{name_for(finding.scenario)}_{key}.py"
            source = render_module(finding, self._config, xfail, sets_path=shared[CONFTEST] == "kept")
            return Saved(path, _write(path, source, key))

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
