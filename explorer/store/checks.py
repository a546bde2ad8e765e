"""explorer-checks/: the scenarios that a model or a person wrote, which every later audit runs.

A file that someone has edited is never changed. What is new then goes into another beside it.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from pathlib import Path

from explorer.core.files import write_text
from explorer.core.stamps import is_unedited, stamped
from explorer.core.yaml_text import as_yaml
from explorer.records.model import Item
from explorer.store.check_files import VERSION, WrittenCheck, read_check_file

FOLDER = Path("explorer-checks")
MAX_NAME = 60


class KeptChecks:
    def __init__(self, api: str) -> None:
        """Raises InputError for a file that cannot be read, whichever API it is for."""
        self._api = api
        self._edited: list[WrittenCheck] = []
        self._unedited: dict[Path, list[WrittenCheck]] = {}
        self._changed: set[Path] = set()
        for path in sorted(FOLDER.glob("*.y*ml")):
            file = read_check_file(path)
            if file.api == api and is_unedited(file.text):
                self._unedited[path] = list(file.checks)
            elif file.api in (api, ""):
                self._edited += file.checks

    @property
    def all(self) -> list[WrittenCheck]:
        return [*self._edited, *itertools.chain(*self._unedited.values())]

    def is_edited(self, item: Item) -> bool:
        return any(check.tests(item) for check in self._edited)

    def add(self, check: WrittenCheck, group: str) -> Path | None:
        """Returns the file that it will be saved in, unless an edited one has it already."""
        if any(map(check.replaces, self._edited)):
            return None
        self.remove(check.replaces)
        path = self._path_for(group)
        self._unedited.setdefault(path, []).append(check)
        self._changed.add(path)
        return path

    def remove(self, is_unwanted: Callable[[WrittenCheck], bool]) -> None:
        for path, checks in self._unedited.items():
            if any(map(is_unwanted, checks)):
                checks[:] = itertools.filterfalse(is_unwanted, checks)
                self._changed.add(path)

    def save(self) -> None:
        for path in sorted(self._changed):
            if checks := [check.as_data() for check in self._unedited[path]]:
                text = as_yaml({"version": VERSION, "api": self._api, "checks": checks})
                write_text(path, stamped(text, "checks"), "file of checks")
            else:
                path.unlink(missing_ok=True)

    def _path_for(self, group: str) -> Path:
        name = re.sub(r"[\W_]+", "-", group.lower()).strip("-")[:MAX_NAME] or "checks"
        path, numbers = FOLDER / f"{name}.yaml", itertools.count(2)
        while path.exists() and path not in self._unedited:
            path = FOLDER / f"{name}-{next(numbers)}.yaml"
        return path
