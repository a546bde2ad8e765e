"""What the trials have picked up besides the map: samples of values, and the habits of the API's refusals."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Address, Resource, Source
from explorer.apimap.paths import prefixes
from explorer.client.context import Context
from explorer.core.json_paths import last_name, leaves
from explorer.core.text import words
from explorer.discover.layout import Layout
from explorer.discover.wanted import wanted_by
from explorer.spec.values import FREE_TEXT

MAX_SAMPLES = 6  # of one field


class Knowledge:
    def __init__(self, context: Context) -> None:
        self.config = context.config
        self.api_map: ApiMap = context.api_map
        self.overlay = context.overlay
        self.layout = Layout(context.description.operations)
        self.links: dict[tuple[str, str], list[Source]] = {}  # by operation and input
        self.referred: dict[str, Resource] = {}  # what an input of this name turned out to refer to
        self.samples: dict[str, list[Any]] = defaultdict(list)  # by the name of a field, from existing records
        self.tenant_headers: set[str] = set()  # optional ones that name a record, and that some operation needed
        self.by_products: set[str] = set()  # kinds that other writes make, yet to be sought in their lists
        self.foreign_names: set[str] = set()  # keys of existing records, which no made-up value may equal
        self.looked_up: set[str] = set()  # the examples that have been compared with existing keys
        self.foreign_numbers: dict[str, set[int]] = defaultdict(set)  # the keys of existing records, by their kind
        self.error_keys: dict[str, set[str]] = defaultdict(set)  # the operations whose refusals had each key
        self.actor_keys: list[Any] = []
        self._outdated: list[str] = []
        self._mask = context.secrets.mask

    @cached_property
    def input_names(self) -> set[str]:
        """The last word of each input that an operation cannot do without."""
        names = set()
        for operation in self.api_map.operations:
            required = operation.body.schema.get("required", ()) if operation.body else ()
            for name in (*operation.path_names, *(name for name in required if name not in FREE_TEXT)):
                names.update(words(name)[-1:])
        return names - {"name", "type"}

    @cached_property
    def path_nouns(self) -> set[str]:
        """What the parameters in paths are called after, as `line` in `{lineKey}`."""
        names = {name for operation in self.api_map.operations for name in operation.path_names}
        return {noun for name in names for noun in wanted_by((name,)).nouns}

    def is_secret(self, value: Any) -> bool:
        return self._mask(str(value)) != str(value)

    def offer_address(self, prefix: str, address: Address) -> None:
        """What we made goes before what we only found, and takes its place in the recipes that used it."""
        known = self.api_map.addresses[prefix]
        known.append(address)
        known.sort(key=lambda other: other[-1].is_borrowed)
        if len(known) == 1 or known[1][-1].is_borrowed:  # what failed for want of it gets a first try again
            waiting = (operation.key for operation in self.layout.under(prefix))
            self._outdated += [
                key for key in waiting if key not in self.api_map.recipes and not address[-1].is_borrowed
            ]
        for key, recipe in [] if address[-1].is_borrowed else list(self.api_map.recipes.items()):
            is_there = prefix in prefixes(recipe.operation) and recipe.is_read and recipe.origin == "trial"
            if is_there and recipe.address[len(address) - 1].is_borrowed and recipe.name not in self.api_map.fixtures:
                del self.api_map.recipes[key]
                self._outdated.append(key)

    def take_outdated(self) -> list[str]:
        """The operations to learn again, on our own data."""
        outdated, self._outdated = self._outdated, []
        return outdated

    def note_records(self, data: Any) -> None:
        for path, value in leaves(data, per_list=MAX_SAMPLES):
            samples = self.samples[last_name(path)]
            is_plain = isinstance(value, str | int | float) and value != "" and not self.is_secret(value)
            if is_plain and len(samples) < MAX_SAMPLES:
                samples.append(value)
