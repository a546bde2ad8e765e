"""explorer-map.yaml: the facts and recipes that a person lays over the map. A wrong entry costs only itself."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from explorer.apimap.api_map import ApiMap
from explorer.apimap.document import MapDocument, OperationEntry, ResourceEntry
from explorer.apimap.model import Recipe
from explorer.apimap.paths import operation_in
from explorer.apimap.promises import KINDS, OfOperation, Promise
from explorer.core.errors import InputError
from explorer.core.files import read_text
from explorer.core.json_paths import JsonPath, parse_path
from explorer.core.text import one_line, problems, suggestion
from explorer.core.yaml_text import line_in, nodes_of, parse_yaml
from explorer.scenario.model import Part
from explorer.spec.model import Description

FILE = Path("explorer-map.yaml")

_SECTIONS = ("resources", "operations", "promises", "questions")

Entry = TypeVar("Entry", bound=Part)


class Overlay:
    def __init__(self, text: str = "") -> None:
        """Raises InputError for text that is not YAML at all."""
        self.text = text
        self._data = parse_yaml(text, str(FILE)) or {}
        if not isinstance(self._data, dict):
            raise InputError(f"{FILE} must be a table, with `succeeds`, `resources`, `operations` or `promises`.")
        self._operations: dict[str, OperationEntry] = {}
        self._resources: dict[str, tuple[str, ResourceEntry]] = {}  # by the operation that makes each
        self._complaints: list[str] = []
        self.promises: list[tuple[list[Any], Promise]] = []  # each with its place in the file

    @classmethod
    def read(cls) -> Overlay:
        return cls(read_text(FILE, "map") if FILE.exists() else "")

    def lay_over(self, api_map: ApiMap, description: Description, actors: Iterable[str]) -> None:
        """Check each entry against the description, and set the facts that need no trial."""
        for key, value in self._data.items():
            part = None if key in _SECTIONS else self._setting(key, value)
            if part and part.succeeds:
                api_map.succeeds, api_map.succeeds_origin = part.succeeds, "person"
            if part:
                api_map.crashes, api_map.lag = part.crashes or api_map.crashes, part.lag or api_map.lag
        keys = [operation.key for operation in description.operations]
        for key, entry in self._entries("operations", OperationEntry):
            operation = operation_in(key)
            if operation not in keys:
                self.complain(["operations", key], f"the API has no such operation.{suggestion(operation, keys)}")
            elif entry.actor and entry.actor not in actors:
                self.complain(["operations", key, "as"], f"there is no actor `{entry.actor}`.")
            else:
                self._operations[key] = entry
                if entry.effect and key == operation:
                    api_map.outline.facts[key].effect = entry.effect
        for name, resource in self._entries("resources", ResourceEntry):
            self._take_resource(name, resource, keys)
        self._take_promises(keys)
        api_map.promises.add(promise for _, promise in self.promises)

    @property
    def recipes(self) -> dict[str, OperationEntry]:
        """The entries that say something of the request."""
        return {key: entry for key, entry in self._operations.items() if entry.step_parts() or entry.given}

    @property
    def names(self) -> dict[str, str]:
        """The names that fixtures are to have, by operation."""
        named = {key: entry.name for key, entry in self._operations.items() if entry.name}
        return {key: name for key, (name, _) in self._resources.items()} | named

    def resource_made_by(self, operation: str) -> ResourceEntry:
        return self._resources[operation][1] if operation in self._resources else ResourceEntry()

    def paths_for(self, operation: str) -> tuple[JsonPath | None, JsonPath | None]:
        """Where the answer to a creation is said to hold the key, and the record."""
        entry = self.resource_made_by(operation)
        key = parse_path(entry.key) if entry.key and entry.key.startswith("$") else None
        return key, parse_path(entry.record) if entry.record else None

    def correct(self, recipe: Recipe) -> None:
        """Lay the entry's facts over those that a trial gave a recipe that creates nothing."""
        entry = self._operations.get(recipe.operation.key, OperationEntry())
        if entry.does and entry.does != "create":
            recipe.role = entry.does
        if entry.entries:
            recipe.role, recipe.entries_path = "list", parse_path(entry.entries)
        if entry.record:
            recipe.record_path = parse_path(entry.record)

    def reservation(self, operation: str) -> str:
        return self._operations[operation].reserved if operation in self._operations else ""

    def complain_of_recipe(self, key: str, fault: str) -> None:
        self.complain(["operations", key], f"the request did not work: {one_line(fault, 300).rstrip('.')}.")

    def complain_of_key(self, operation: str) -> None:
        name, entry = self._resources[operation]
        self.complain(["resources", name, "key"], f"the answer to {operation} has no key at {entry.key}.")

    def take_complaints(self) -> list[str]:
        complaints, self._complaints = self._complaints, []
        return complaints

    def _take_resource(self, name: str, entry: ResourceEntry, keys: list[str]) -> None:
        if entry.made_by not in keys and (entry.made_by or not entry.listed_by):
            fault = f"`made_by` must name the operation that creates it.{suggestion(entry.made_by or '', keys)}"
            self.complain(["resources", name], fault)
        elif not name.isidentifier():
            self.complain(["resources", name], "a name may hold only letters, digits and underscores.")
        elif entry.made_by:
            self._resources[entry.made_by] = (name, entry)
            try:
                self.paths_for(entry.made_by)
            except ValueError as error:
                del self._resources[entry.made_by]
                self.complain(["resources", name, "key"], f"{error}.")

    def _take_promises(self, keys: list[str]) -> None:
        table = self._data.get("promises") or {}
        if not isinstance(table, dict):
            self.complain(["promises"], "it must be a table.")
            return
        for section, entries in table.items():
            if section not in KINDS:
                self.complain(["promises", section], f"there is no such promise.{suggestion(str(section), KINDS)}")
            elif not isinstance(entries, list):
                self.complain(["promises", section], "it must be a list.")
            else:
                for index, data in enumerate(entries):
                    self._take_promise(KINDS[section], data, ["promises", section, index], keys)

    def _take_promise(self, kind: type[Promise], data: Any, place: list[Any], keys: list[str]) -> None:
        try:
            promise = kind.model_validate({"source": "person"} | data if isinstance(data, dict) else data)
        except ValidationError as error:
            self.complain(place, problems(error, kind.written_keys()))
            return
        operation = operation_in(promise.operation) if isinstance(promise, OfOperation) else None
        if operation is not None and operation not in keys:
            self.complain(place, f"the API has no such operation.{suggestion(operation, keys)}")
        else:
            self.promises.append((place, promise))

    def _entries(self, section: str, kind: type[Entry]) -> list[tuple[str, Entry]]:
        table = self._data.get(section) or {}
        if not isinstance(table, dict):
            self.complain([section], "it must be a table.")
            return []
        found = []
        for name, data in table.items():
            try:
                found.append((str(name), kind.model_validate(data or {})))
            except ValidationError as error:
                self.complain([section, name, *error.errors()[0]["loc"]], problems(error, kind.written_keys()))
        return found

    def _setting(self, key: str, value: Any) -> MapDocument | None:
        """A document with this one top-level key, if it is valid."""
        try:
            return MapDocument.model_validate({key: value})
        except ValidationError as error:
            self.complain([key], problems(error, MapDocument.written_keys()))
            return None

    def complain(self, place: list[Any], fault: str) -> None:
        entry = " > ".join(map(str, place[:2]))
        line = line_in(nodes_of(self.text)[0], place)
        self._complaints.append(f"{FILE}, line {line} ({entry}): {fault} The entry is left out.")
