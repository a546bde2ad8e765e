"""The data beside exported tests, from which `explorer recheck` works without the store."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE, read_text
from explorer.core.text import one_line, problems
from explorer.core.yaml_text import as_yaml, parse_yaml
from explorer.scenario.model import Scenario
from explorer.spec.drift import Snapshot

VERSION = 1
SUFFIX = ".scenario.yaml"
SNAPSHOT_NAME = "api_snapshot.json"
MAX_BYTES = 50 * MEGABYTE

_ADVICE = "Mend it, restore it from version control, or export again."

Versioned = TypeVar("Versioned", bound=BaseModel)


class ScenarioFile(BaseModel):
    """A finding or, without a `fingerprint`, a scenario that held."""

    model_config = ConfigDict(extra="forbid")

    version: int
    id: str
    api: str = ""
    title: str
    operation: str = ""
    fingerprint: str = ""
    aliases: list[str] = []
    kind: str = "rule"
    item: str | None = None
    seen: int = Field(0, ge=0)
    rounds: int = Field(0, ge=0)
    xfail: bool = False
    deliberate: list[str] | None = None  # see spec.mismatches
    scenario: Scenario

    def text(self) -> str:
        return as_yaml(self.model_dump(exclude_defaults=True), one_line_items=True)


class SnapshotFile(BaseModel):
    version: int
    api: str
    operations: Snapshot

    def text(self) -> str:
        """A line for each operation, so that a diff names those that changed."""
        head = f'{{"version": {self.version}, "api": {json.dumps(self.api)}, "operations": {{'
        lines = [f" {json.dumps(key)}: {json.dumps(fields)}" for key, fields in self.operations.items()]
        return "\n".join([head, ",\n".join(lines), "}}", ""])


def read_scenario_files(folder: Path) -> dict[Path, ScenarioFile]:
    return {path: _read(path, ScenarioFile, "scenario file") for path in sorted(folder.glob(f"*{SUFFIX}"))}


def read_snapshot(folder: Path) -> SnapshotFile | None:
    path = folder / SNAPSHOT_NAME
    return _read(path, SnapshotFile, "snapshot") if path.is_file() else None


def _read(path: Path, kind: type[Versioned], what: str) -> Versioned:
    text = read_text(path, what, MAX_BYTES)
    try:
        data = json.loads(text) if path.suffix == ".json" else parse_yaml(text, f"the {what} {path}")
        if isinstance(data, dict) and isinstance(data.get("version"), int) and data["version"] > VERSION:
            raise InputError(f"{path} was written by a newer explorer. Upgrade explorer.")
        return kind.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{path}: {problems(error, kind.model_fields)} {_ADVICE}") from None
    except (ValueError, RecursionError) as error:
        cause = "it holds a merge conflict" if "<<<<<<<" in text else one_line(str(error))
        raise InputError(f"Cannot read the {what} {path}: {cause}. {_ADVICE}") from None
