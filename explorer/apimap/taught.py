"""Writing what a model taught into explorer-map.yaml, for later audits to read as they would a person's entries."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.document import MapDocument, OperationEntry, ResourceEntry
from explorer.apimap.overlay import FILE
from explorer.apimap.promises import Promises
from explorer.core.files import read_text, write_text
from explorer.core.stamps import is_unedited, stamped
from explorer.core.yaml_text import as_yaml, parse_yaml
from explorer.scenario.templates import map_strings

BESIDE = Path("explorer-map.taught.yaml")  # for a person to merge, where they have written in the map's own file


def write_taught(api_map: ApiMap, mask: Callable[[str], str]) -> Path:
    """Returns the file that it went to."""
    text = read_text(FILE, "map") if FILE.exists() else ""
    is_ours = not text or is_unedited(text)
    earlier = (parse_yaml(text, str(FILE)) if is_ours else None) or {}
    taught = map_strings(_taught(api_map).as_data(), mask)
    document: dict[str, Any] = {}
    for section in ("resources", "operations"):
        if entries := earlier.get(section, {}) | taught.get(section, {}):
            document[section] = entries
    document["promises"] = taught.get("promises", {})  # those of earlier audits are in the map, unless retracted
    path = FILE if is_ours else BESIDE
    write_text(path, stamped(as_yaml(document), "map"), "map")
    return path


def _taught(api_map: ApiMap) -> MapDocument:
    learnt = {recipe.name for recipe in api_map.all_recipes}
    operations = {}
    for key, recipe in api_map.recipes.items():
        if recipe.origin == "model" and api_map.needed_by(recipe.given) <= learnt:
            operations[key] = OperationEntry.of_step(recipe.step, recipe.given, name=recipe.name, source="model")
    promises = Promises()
    promises.add(api_map.promises.taught)
    # The entries above go by these names, so later audits must give the same ones.
    made = [resource for resource in api_map.resources.values() if resource.is_made]
    resources = {resource.name: ResourceEntry(made_by=resource.recipe.operation.key) for resource in made}
    return MapDocument(resources=resources, operations=operations, promises=promises)
