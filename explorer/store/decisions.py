"""explorer-decisions.json: what a team has decided about findings, small enough to commit and review."""

from __future__ import annotations

import json
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE, read_text, write_text
from explorer.core.text import problems
from explorer.records.bugs import Bug, BugState, Happening
from explorer.records.model import Finding, Status, utc_now

DEFAULT_PATH = Path("explorer-decisions.json")
VERSION = 1
MAX_HISTORY = 20
MAX_BYTES = 20 * MEGABYTE


def _checked_entry(entry: str) -> str:
    if datetime.fromisoformat(entry.partition(" ")[0]).tzinfo is None:
        raise ValueError("a time needs its zone")
    return entry


class Ruling(BaseModel):
    """One decided finding. It holds no data from the API, and nothing that changes with the host."""

    model_config = ConfigDict(extra="allow")  # a teammate's notes, or a later version's keys, are kept

    name: str = ""  # it stays, should a later finding bring another fingerprint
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
    history: list[Annotated[str, AfterValidator(_checked_entry)]] = []  # a time, and what happened then

    @property
    def fingerprints(self) -> list[str]:
        return [self.fingerprint, *self.aliases]

    @property
    def happenings(self) -> list[Happening]:
        entries = (entry.partition(" ") for entry in self.history)
        return [Happening(datetime.fromisoformat(at), what) for at, _, what in entries]

    def noting(self, what: str) -> Ruling:
        entry = f"{utc_now().isoformat(timespec='milliseconds')} {what}"
        return self.model_copy(update={"history": [*self.history, entry][-MAX_HISTORY:]})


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

    def record(self, finding: Finding, bug: Bug, api: str) -> None:
        """Write down a finding's status for its whole bug. One that is open again is forgotten."""
        contents = self._read()
        keys = {*finding.fingerprints, bug.fingerprint}
        own = (finding.fingerprint, bug.fingerprint)
        same = [ruling for ruling in contents.decisions if ruling.api == api and ruling.fingerprint in own]
        contents.decisions = [ruling for ruling in contents.decisions if ruling not in same]
        if finding.status in (Status.CONFIRMED, Status.REJECTED):
            earlier = same[0].model_dump() if same else {}
            keys.update(key for ruling in same for key in ruling.aliases)
            keys.update(key for each in bug.findings if each.merged_into for key in each.fingerprints)
            known = finding.model_dump(include={"fingerprint", "operation", "title", "kind"})
            known |= {"name": bug.name, "api": api, "aliases": sorted(keys - {finding.fingerprint})}
            decided = {"status": str(finding.status), "reason": finding.decisions[-1].reason}
            ruling = Ruling(**earlier | known | decided)
            if bug.state is BugState.REGRESSED and not "".join(ruling.history[-1:]).endswith("regressed"):
                ruling = ruling.noting("regressed")
            if ruling.status != earlier.get("status"):
                ruling = ruling.noting(ruling.status)
            contents.decisions.append(ruling)
        elif not same:
            return
        self._write(contents)

    def join(self, fingerprints: list[str], bug: Bug, api: str) -> None:
        """Have these fingerprints stand for that bug from now on, in place of any decision of their own."""
        contents = self._read()
        own = [r for r in contents.decisions if r.api == api and r.fingerprint == fingerprints[0]]
        own = [ruling for ruling in own if ruling.fingerprint != bug.fingerprint]
        contents.decisions = [ruling for ruling in contents.decisions if ruling not in own]
        joined = [ruling for ruling in contents.decisions if ruling.fingerprint == bug.fingerprint]
        for ruling in joined:
            keys = {*ruling.aliases, *fingerprints, *(key for each in own for key in each.aliases)}
            ruling.aliases = sorted(keys - {ruling.fingerprint})
        if own or joined:
            self._write(contents)

    def part(self, finding: Finding, bug: Bug) -> None:
        """Undo `join`."""
        contents = self._read()
        for ruling in (ruling for ruling in contents.decisions if ruling.fingerprint == bug.fingerprint):
            ruling.aliases = [key for key in ruling.aliases if key not in finding.fingerprints]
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
