"""The writes that probes leave alone, because they could change what was there before or escape clean-up."""

from __future__ import annotations

from explorer.core.naming import collection_of, noun, singular
from explorer.core.text import words
from explorer.discover.catalog import Catalog, is_item, shape
from explorer.discover.search import Attempt
from explorer.spec.kinds import Kinds
from explorer.spec.model import Operation

_COMPUTING = frozenset({
    "search", "query", "validate", "check", "preview", "render", "calculate", "convert", "quote", "estimate", "lookup",
})  # fmt: skip


def objection(catalog: Catalog, operation: Operation, attempt: Attempt) -> str | None:
    if attempt.step.is_read:
        return None
    if any(
        words(f.name)[:1] == ["new"] and words(f.name)[1:] in (["name"], ["owner"])
        for f in attempt.sketch.sent.values()
    ):
        return "it would move the thing out of reach of clean-up"
    sources = [*attempt.plan.address, *(attempt.sketch.sources if operation.method == "POST" else [])]
    if any(source.is_new or (source.needs and not source.person and not source.is_borrowed) for source in sources):
        return None
    if operation.method == "POST" and (
        is_collection(catalog, operation) or collection_of(operation.path) in _COMPUTING
    ):
        return None
    return "it names nothing that the audit created, so it could change existing data"


def is_collection(catalog: Catalog, operation: Operation) -> bool:
    """Whether a POST looks as if it creates something."""
    last = shape(operation.path).rpartition("/")[2]
    is_plural = bool(words(last)) and singular(words(last)[-1]) != words(last)[-1] and noun(last) != "setting"
    below = f"{shape(operation.path)}/{{}}"
    return is_plural or "201" in operation.responses or any(shape(o.path) == below for o in catalog.operations)


def undeletable(catalog: Catalog, kinds: Kinds) -> list[str]:
    """The operations that create something at the top level for which there is no DELETE."""
    deletes = [shape(o.path) for o in catalog.operations if o.method == "DELETE" and is_item(o)]
    deletable = {collection_of(path.replace("{}", "{x}")) for path in deletes}
    return [
        operation.key
        for operation in catalog.operations
        if operation.method == "POST" and not operation.path_names and is_collection(catalog, operation)
        if deletable.isdisjoint(kinds.made_by(operation))
    ]
