"""How the operations of a description hang together, going by their paths and schemas."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from explorer.apimap.paths import collection_path, is_item, prefixes, shape
from explorer.core.naming import collection_of, is_id_name, noun
from explorer.core.text import words
from explorer.spec.model import Operation
from explorer.spec.schemas import NamedSchema, Schema, properties_of
from explorer.spec.shapes import objects_in, scalar_names

CREATING = frozenset({"create", "add", "new", "register", "insert"})


class Layout:
    def __init__(self, operations: Sequence[Operation]) -> None:
        self.operations = operations
        self._at: dict[str, dict[str, Operation]] = defaultdict(dict)
        self._under: dict[str, list[Operation]] = defaultdict(list)
        self._in_folder: dict[str, list[Operation]] = defaultdict(list)
        for operation in sorted(operations, key=lambda operation: len(shape(operation.path))):
            self._at[shape(operation.path)][operation.method] = operation
            self._in_folder[folder_of(operation)].append(operation)
            for prefix in prefixes(operation):
                self._under[prefix].append(operation)

    @property
    def prefixes(self) -> list[str]:
        return list(self._under)

    def beside(self, operation: Operation, method: str) -> Operation | None:
        """The operation with this method on the same path."""
        return self._at[shape(operation.path)].get(method)

    def under(self, prefix: str) -> list[Operation]:
        """The operations whose paths start with the prefix, shortest first."""
        return self._under.get(prefix, [])

    def at(self, prefix: str, method: str) -> Operation | None:
        """The operation with this method on the very item that the prefix addresses."""
        for operation in self.under(prefix):
            if operation.method == method and is_item(operation) and prefixes(operation)[-1] == prefix:
                return operation
        return None

    def below(self, operation: Operation) -> list[str]:
        """The prefixes that address one item of the collection at the operation's path."""
        return self._items.get(shape(operation.path), [])

    @cached_property
    def _items(self) -> dict[str, list[str]]:
        items: dict[str, list[str]] = defaultdict(list)
        for prefix in self._under:
            if self.is_whole(prefix):
                items[collection_above(prefix)].append(prefix)
        return items

    def is_created_at(self, prefix: str) -> bool:
        """Whether the collection above the prefix takes a POST."""
        return "POST" in self._at.get(collection_above(prefix), {})

    def is_whole(self, prefix: str) -> bool:
        """False of `/tiles/{}` where only `/tiles/{}/{}` addresses anything."""
        start = prefix.partition(" ")[0]
        return any(not shape(operation.path).startswith(f"{start}/{{}}") for operation in self.under(prefix))

    def noun_at(self, prefix: str) -> str:
        """What the records at a prefix are called."""
        start, _, pattern = prefix.partition(" ")
        literals = [segment for segment in pattern.replace("[^/]", "").split("/") if words(segment)]
        return noun(literals[-1]) if literals else collection_of(start)

    def is_procedure(self, operation: Operation) -> bool:
        """Whether it is one of a folder of calls, as in `/shelf/create` and `/shelf/get`."""
        return "{" not in shape(operation.path) and folder_of(operation) in self._folders_of_calls

    @cached_property
    def _folders_of_calls(self) -> set[str]:
        return set(filter(self._holds_calls, list(self._in_folder)))

    def _holds_calls(self, folder: str) -> bool:
        siblings = self._in_folder[folder]
        has_collections = any(self.below(o) or len(self._at[shape(o.path)]) > 1 for o in siblings)
        is_root = all(shape(operation.path).startswith(f"{folder}/") for operation in self.operations)
        has_posts = sum(operation.method == "POST" for operation in siblings) > 1
        return has_posts and not (is_root or has_collections or self._at.get(folder))

    def folder_key(self, operation: Operation) -> str | None:
        """In a folder of calls, the field that is all that some of them take: the key of the folder's records."""
        if not self.is_procedure(operation):
            return None
        bodies = [properties_of(other.body.schema) for other in self._in_folder[folder_of(operation)] if other.body]
        alone = Counter(next(iter(fields)) for fields in bodies if len(fields) == 1)
        return next((name for name, _ in alone.most_common(1) if sum(name in each for each in bodies) > 1), None)

    def is_among_items(self, operation: Operation) -> bool:
        """As `/items/delete-drafts` is beside `/items/{id}`, and nothing is that stands at the API's root."""
        folder = folder_of(operation)
        is_root = all(shape(other.path).startswith(folder) for other in self.operations) and not self._at.get(folder)
        return bool(self.under(f"{folder}/{{}}")) and not is_root

    def kinds_of(self, operation: Operation) -> list[str]:
        """The nouns for what an operation makes or lists. The last is the one to show."""
        if self.is_procedure(operation):
            return [collection_of(folder_of(operation))]
        named = collection_of(operation.path)
        if rest := [word for word in named.split("_") if word not in CREATING]:
            named = noun("_".join(rest))
        elif above := collection_of(folder_of(operation)):
            named = above
        returned = self._nouns_by_schema.get(_schema_name(operation.success_schema))
        has_url = named in self._nouns_by_schema.values() or bool(self.below(operation))
        is_other_name = returned and returned != named and (not has_url or self._is_alias(operation, returned))
        return [named, returned] if returned and is_other_name else [named]

    def _is_alias(self, operation: Operation, returned: str) -> bool:
        """`/workspaces` may be an older name of `/projects`."""
        return not operation.path_names and returned in "_".join(words(_schema_name(operation.success_schema) or ""))

    @cached_property
    def _nouns_by_schema(self) -> dict[str | None, str]:
        nouns: dict[str | None, str] = {}
        readers = [o for o in self.operations if o.method == "GET" and is_item(o)]
        for reader in sorted(readers, key=lambda reader: len(collection_path(reader))):
            if name := _schema_name(reader.success_schema):
                nouns.setdefault(name, collection_of(reader.path))
        return nouns

    @cached_property
    def records_read(self) -> list[tuple[Operation, set[str]]]:
        """The names of the plain values in each operation's answer."""
        return [(operation, scalar_names(operation.success_schema)) for operation in self.operations]

    @cached_property
    def field_names(self) -> Counter[str]:
        """Every name that the description gives a field of a request or an answer."""
        names: Counter[str] = Counter()
        for operation in self.operations:
            for schema in (operation.body.schema if operation.body else None, operation.success_schema):
                for _, holder in objects_in(schema):
                    names.update(properties_of(holder).keys())
        return names


def folder_of(operation: Operation) -> str:
    return shape(operation.path).rpartition("/")[0]


def collection_above(prefix: str) -> str:
    """`/a/{}/b` for `/a/{}/b/{}`, `/a/{}/b/{}/{}` and `/a/{}/b({}`."""
    start = prefix.partition(" ")[0]
    last = start.rpartition("/")[2]
    if not last.startswith("{"):
        return start.rpartition("(")[0]
    while start.endswith("/{}"):
        start = start.removesuffix("/{}")
    return start


def _schema_name(schema: Schema | None) -> str | None:
    """The name of a record's schema, through an envelope that has none."""
    for path, holder in objects_in(schema):
        has_id = any(map(is_id_name, properties_of(holder)))
        if has_id or (not path and isinstance(holder, NamedSchema)):
            return holder.name if isinstance(holder, NamedSchema) and 0 not in path else None
    return None
