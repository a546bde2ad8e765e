"""explorer-decisions.json: what a team has decided about findings, small enough to commit and review."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE, read_text, write_text
from explorer.core.text import problems
from explorer.records.model import Finding, Status

DEFAULT_PATH = Path("explorer-decisions.json")
VERSION = 1
MAX_BYTES = 20 * MEGABYTE


class Ruling(BaseModel):
    """One decided finding. It holds no data from the API, and nothing that changes with the host."""

    model_config = ConfigDict(extra="allow")  # a teammate's notes, or a later version's keys, are kept

    fingerprint: str
    aliases: list[str] = []
    api: str = ""
    operation: str
    title: str
    kind: str = "rule"
    status: Literal["confirmed", "rejected"]
    reason: str = ""
    fixed: bool = False  # a recheck has seen it pass, so failing again is a regression
    recent: str = ""  # the latest rechecks, oldest first: P for a pass, F for a failure


class _Contents(BaseModel):
    model_config = ConfigDict(extra="allow")

    version: int
    decisions: list[Ruling]


class Decisions:
    """The file is read anew for each change, so that edits made meanwhile are not lost."""

    def __init__(self, path: Path = DEFAULT_PATH) -> None:
        self.path = path

    def rulings(self, api: str | None = None) -> list[Ruling]:
        return [ruling for ruling in self._read().decisions if api is None or ruling.api in ("", api)]

    def record(self, finding: Finding, api: str) -> None:
        """Write down a finding's status. One that is open again is forgotten."""
        contents = self._read()
        same = [r for r in contents.decisions if r.api == api and r.fingerprint in finding.fingerprints]
        contents.decisions = [ruling for ruling in contents.decisions if ruling not in same]
        if finding.status in (Status.CONFIRMED, Status.REJECTED):
            earlier = same[0].model_dump() if same else {}
            known = finding.model_dump(include={"fingerprint", "operation", "title", "kind"})
            aliases = {*finding.fingerprints, *(key for ruling in same for key in ruling.aliases)} - {
                finding.fingerprint
            }
            decided = {"status": str(finding.status), "reason": finding.decisions[-1].reason}
            contents.decisions.append(Ruling(**earlier | known | decided | {"api": api, "aliases": sorted(aliases)}))
        elif not same:
            return
        self._write(contents)

    def save(self, rulings: Iterable[Ruling]) -> None:
        """Add these rulings, in place of any for the same findings."""
        contents = self._read()
        merged = {(ruling.api, ruling.fingerprint): ruling for ruling in [*contents.decisions, *rulings]}
        contents.decisions = list(merged.values())
        self._write(contents)

    def _read(self) -> _Contents:
        text = read_text(self.path, "decisions file", MAX_BYTES) if self.path.exists() else ""
        if not text.strip():
            return _Contents(version=VERSION, decisions=[])
        try:
            data = json.loads(text)
            if isinstance(data, dict) and isinstance(data.get("version"), int) and data["version"] > VERSION:
                raise InputError(f"{self.path} was written by a newer explorer and is left as it is. Upgrade explorer.")
            return _Contents.model_validate(data)
        except ValidationError as error:
            raise InputError(f"{self.path}: {problems(error)} Mend it, or restore it from version control.") from None
        except (ValueError, RecursionError) as error:
            cause = "it holds a merge conflict" if "<<<<<<<" in text else f"it is not valid JSON ({error})"
            raise InputError(
                f"Cannot read {self.path}: {cause}. Mend it, or restore it from version control."
            ) from None

    def _write(self, contents: _Contents) -> None:
        contents.decisions.sort(key=lambda ruling: (ruling.api, ruling.operation, ruling.fingerprint))  # small diffs
        text = json.dumps(contents.model_dump(exclude_defaults=True), indent=2)
        write_text(self.path, f"{text}\n", "decisions file")
