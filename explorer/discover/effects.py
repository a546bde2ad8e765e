"""What each write does. This is the one fact that cannot be tried first, so it takes several signs that agree."""

from __future__ import annotations

from explorer.apimap.outline import Effect
from explorer.apimap.paths import is_item
from explorer.core.naming import singular
from explorer.core.text import words
from explorer.discover.layout import CREATING, Layout, folder_of
from explorer.scenario.model import READ_METHODS
from explorer.spec.model import Operation
from explorer.spec.schemas import Schema, properties_of, types_of
from explorer.spec.shapes import documented_entries, objects_in, scalar_names

SIGNS_NEEDED = 2

_FETCHING = frozenset({"search", "query", "list", "find", "get"})
_READING = _FETCHING | {
    "filter", "count", "detail", "info", "lookup", "statistics", "validate", "check", "preview", "render", "calculate",
    "quote", "estimate",
}  # fmt: skip
REMOVING = frozenset({"delete", "remove", "destroy"})
_CHANGING = REMOVING | {"update", "change", "edit", "replace", "reset", "purge", "prune", "clear", "cancel", "bulk"}


def effect_of(operation: Operation, layout: Layout) -> tuple[Effect, list[str]]:
    """The effect, and the signs that speak for it."""
    if operation.method in READ_METHODS:
        return "read", []
    if operation.method != "POST" or is_item(operation):
        return "action", []
    if len(signs := _signs_of_reading(operation, layout)) >= SIGNS_NEEDED:
        return "read", signs
    signs = _signs_of_creating(operation, layout)
    return "create" if len(signs) >= SIGNS_NEEDED else "action", signs


def name_words(operation: Operation) -> set[str]:
    return set(_last_words(operation))


def _last_words(operation: Operation) -> list[str]:
    """The words of the last segment of its path."""
    return words(operation.path.rstrip("/").rpartition("/")[2].rpartition("}")[2])


def _is_named_as_a_read(operation: Operation) -> bool:
    """As `/shelf/list` and `/listShelves` are, and `/check-out` is not."""
    named = _last_words(operation)
    return bool(named) and (named[-1] in _READING or named[0] in _FETCHING)


def _verb(operation: Operation) -> str:
    return next(iter(words(operation.summary or operation.description)), "").removesuffix("s")


def _signs_of_reading(operation: Operation, layout: Layout) -> list[str]:
    named = name_words(operation)
    says_otherwise = (named | {_verb(operation)}) & (_CHANGING | CREATING)
    if says_otherwise or layout.below(operation) or layout.beside(operation, "GET"):
        return []
    signs = []
    if _is_named_as_a_read(operation):
        signs.append("its name says that it reads")
        if _verb(operation) in _READING:
            signs.append("its summary says so")
        if "201" not in operation.responses and "202" not in operation.responses:
            signs.append("it documents no creation")
    if documented_entries(operation.success_schema) is not None and _takes_paging(operation):
        signs += ["its answer is a list", "it takes the numbers that its pages show"]
    elif not operation.body and not operation.path_names and _answers_like_a_read(operation, layout):
        signs.append("it takes nothing and answers with a record")
    return signs


def _takes_paging(operation: Operation) -> bool:
    """Whether an optional number of its body comes back beside the entries."""
    entries = documented_entries(operation.success_schema) or ()
    beside: set[str] = set()
    for path, holder in objects_in(operation.success_schema):
        if path[: len(entries)] != entries:
            beside.update(properties_of(holder))
    for _, holder in objects_in(operation.body.schema if operation.body else None):
        for name, schema in properties_of(holder).items():
            if name in beside and "integer" in types_of(schema):
                return True
    return False


def _answers_like_a_read(operation: Operation, layout: Layout) -> bool:
    has_no_gets = all(other.method != "GET" for other in layout.operations)
    return has_no_gets and bool(scalar_names(operation.success_schema))


def _signs_of_creating(operation: Operation, layout: Layout) -> list[str]:
    signs = []
    if layout.below(operation):
        signs += ["its items have addresses below it", "it is a POST to their collection"]
    reader = layout.beside(operation, "GET")
    is_plural = _is_plural(operation)
    if reader and (documented_entries(reader.success_schema) is not None or (is_plural and not reader.success_schema)):
        signs.append("the same path lists")
    elif reader and not signs and not is_plural:
        return []  # one record lives here, which a POST can only replace
    if not layout.below(operation) and _is_doubtful(operation, layout):
        return []
    is_named_so = bool((name_words(operation) | {_verb(operation)}) & CREATING)
    is_listed_beside = layout.is_procedure(operation) and _is_read_in_its_folder(operation, layout)
    weaker = {
        "its body is shaped like a record that other operations read": _is_shaped_like_a_record(operation, layout),
        "its name or summary says that it creates": is_named_so,
        "it documents a 201": "201" in operation.responses,
        "its name is a plural": is_plural,
        "a list beside it shows what it takes": is_listed_beside,
        "it takes a body, and no status is documented": bool(operation.body) and not operation.responses,
    }
    return signs + [sign for sign, is_there in weaker.items() if is_there]


def _is_doubtful(operation: Operation, layout: Layout) -> bool:
    """It says that it changes, takes nothing or an existing key, or stands where an item would."""
    says_it_changes = bool((name_words(operation) | {_verb(operation)}) & _CHANGING)
    is_among_items = layout.is_among_items(operation) and not layout.beside(operation, "GET")
    required = operation.body.schema.get("required", ()) if operation.body else ()
    names_a_record = layout.is_procedure(operation) and ("id" in required or layout.folder_key(operation) in required)
    has_fields = bool(_taken(operation))
    takes_nothing = not has_fields and not operation.path_names and not layout.beside(operation, "GET")
    is_named_so = bool(name_words(operation) & CREATING)
    return says_it_changes or takes_nothing or names_a_record or (is_among_items and not is_named_so)


def _is_plural(operation: Operation) -> bool:
    last = _last_words(operation)[-1:]
    return bool(last) and singular(last[0]) != last[0]


def _is_shaped_like_a_record(operation: Operation, layout: Layout) -> bool:
    return any(_shows(operation, shown) for other, shown in layout.records_read if other.path != operation.path)


def _is_read_in_its_folder(operation: Operation, layout: Layout) -> bool:
    folder = f"{folder_of(operation)}/"
    returned = scalar_names(operation.success_schema)
    for other, shown in layout.records_read:
        is_list = other.path.startswith(folder) and documented_entries(other.success_schema) is not None
        if is_list and (_shows(operation, shown) or (_takes_text(operation) and returned < shown)):
            return True
    return False


def _shows(operation: Operation, shown: set[str]) -> bool:
    """Whether an answer has half of what the operation takes, and a value of the server's besides."""
    taken = _taken(operation)
    return _takes_text(operation) and 2 * len(taken.keys() & shown) >= len(taken) and bool(shown - taken.keys())


def _takes_text(operation: Operation) -> bool:
    """Whether it takes more than numbers, which could all be keys of existing records."""
    return any("string" in types_of(schema) for schema in _taken(operation).values())


def _taken(operation: Operation) -> dict[str, Schema]:
    """The plain values that its body may hold, through any envelope."""
    taken = {}
    for _, holder in objects_in(operation.body.schema if operation.body else None):
        for name, schema in properties_of(holder).items():
            if not schema.get("readOnly") and not types_of(schema) & {"object", "array"}:
                taken[name] = schema
    return taken
