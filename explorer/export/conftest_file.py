"""A folder's conftest.py, which holds the fixtures that its tests share for as long as nobody edits it."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from pathlib import Path

from explorer.core.stamps import STAMP_PATTERN
from explorer.export import stamped_files
from explorer.export.fixtures import Definition, names_defined_in
from explorer.export.module import with_imports
from explorer.export.support import CORE

NAME = "conftest.py"


class Conftest:
    def __init__(self, folder: Path) -> None:
        self.path = folder / NAME
        self.is_ours = not self.path.exists() or stamped_files.is_unedited(self.path)
        self._text = stamped_files.read(self.path)
        self.known = names_defined_in(self._text)
        self.foreign = _foreign_names(folder) - set(self.known.values())
        self._sources = _sources_in(self._text) if self.is_ours else {}

    @property
    def finds_helpers(self) -> bool:
        return self.is_ours or CORE in self._text

    def share(self, fixtures: Sequence[Definition]) -> set[str]:
        """Take in those that are new, if the file is ours. Returns the names of those that it offers."""
        for fixture in fixtures:
            if self.is_ours and fixture.key not in self.known and fixture.name not in self._sources:
                self.known[fixture.key] = fixture.name
                self._sources[fixture.name] = fixture.source
        return {fixture.name for fixture in fixtures if self.known.get(fixture.key) == fixture.name}

    def source(self) -> str:
        """Without the fixtures that nothing asks for any more."""
        tests = [path for path in self.path.parent.rglob("*.py") if path != self.path and not path.match("api_*.py")]
        wanted = {word for path in tests for word in re.findall(r"\w+", stamped_files.read(path))}
        for name, source in reversed(self._sources.items()):
            if name in wanted:
                wanted |= set(re.findall(r"\w+", source))
        kept = [source for name, source in self._sources.items() if name in wanted]
        actors = "\n".join(source for source in kept if not source.startswith("@"))
        setups = [source for source in kept if source.startswith("@")]
        return with_imports([actors, *setups], sets_path=True, hooks=["pytest_configure", "pytest_itemcollected"])


def _sources_in(text: str) -> dict[str, str]:
    lines, sources = text.split("\n"), {}
    for node in ast.parse(text).body:
        match node:
            case ast.FunctionDef(name=name, decorator_list=[first, *_]):
                sources[name] = "\n".join(lines[first.lineno - 1 : node.end_lineno])
            case ast.Assign([ast.Name(name)]):
                sources[name] = ast.unparse(node)
    return sources


def _foreign_names(folder: Path) -> set[str]:
    """The functions and parameters of the project's own tests here and its conftest.py files, which ours would hide."""
    above = [parent / NAME for parent in folder.resolve().parents if parent.is_relative_to(Path.cwd())]
    names: set[str] = set()
    for text in map(stamped_files.read, [*above, *folder.glob("*.py")]):
        if not STAMP_PATTERN.search(text) and "client_fixture" not in text:
            for signature in re.findall(r"\bdef (\w+\([^)]*)", text):
                names.update(re.findall(r"\w+", signature))
    return names
