"""The values by which a request might name a record, likeliest first."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from explorer.apimap.answers import MAX_ENTRIES, is_link, is_moment
from explorer.apimap.model import Handle
from explorer.core.json_paths import JsonPath, body_expression, common_start, last_name, leaves, subscripts, value_at
from explorer.core.naming import is_id_value, key_rank
from explorer.spec.schemas import Schema, json_type, types_of
from explorer.spec.validation import violations

MAX_HANDLES = 12
MAX_KEY_LENGTH = 300

LAST_SEGMENT = ".rstrip('/').rsplit('/', 1)[-1]"


def may_be_a_key(value: Any) -> bool:
    return is_id_value(value) and len(str(value)) <= MAX_KEY_LENGTH and "\n" not in str(value) and not is_moment(value)


def handles_in(step_id: str, data: Any, paths: Collection[JsonPath], record: JsonPath, kind: str) -> list[Handle]:
    """Those at the `paths` of a body: inside the record before outside it, and then by their names."""

    def rank(path: JsonPath) -> tuple[int, ...]:
        climb = len(record) - len(common_start(record, path[:-1]))
        descent = len(path) - 1 - len(record) + climb
        by_name = key_rank(last_name(path), kind)
        return descent > 0, by_name is None, climb, by_name or 0, descent

    ranked = sorted((path for path in paths if may_be_a_key(value_at(data, path))), key=rank)[:MAX_HANDLES]
    return [Handle(last_name(path), body_expression(step_id, path), value_at(data, path), path) for path in ranked]


def with_tails(handles: list[Handle]) -> list[Handle]:
    """Each link is preceded by its last segment, unless a plain field has that already."""
    plain = {str(handle.sample) for handle in handles}
    found = []
    for handle in handles:
        tail = str(handle.sample).rstrip("/").rpartition("/")[2]
        if "/" in str(handle.sample) and tail and tail not in plain and "?" not in tail:
            found.append(Handle("id", handle.expression + LAST_SEGMENT, tail))
            plain.add(tail)
        found.append(handle)
    return sorted(found, key=lambda handle: is_link(handle.sample))


def entry_handles(record: str, entries: list[Any], path: JsonPath | None, kind: str) -> list[Handle]:
    """What tells the first of a list's entries from the others. `record` is the expression for it."""
    first, *others = entries[:MAX_ENTRIES]
    distinct = [
        where for where, value in leaves(first) if len(where) <= 3 and all(value_at(o, where) != value for o in others)
    ]
    found = handles_in("", first, distinct, (), kind)
    placed = [
        Handle(
            handle.name,
            record + subscripts(handle.path or ()),
            handle.sample,
            None if path is None else (*path, *(handle.path or ())),
        )
        for handle in found
    ]
    return with_tails(placed)


def spellings(handle: Handle, schema: Schema, *, is_path: bool = False, is_typed: bool = True) -> Iterator[str]:
    """The expressions that give a handle in a form that the schema takes."""
    sample, expression = handle.sample, handle.expression
    types = types_of(schema) - {"null"}
    if types and json_type(sample) not in types:
        if types & {"integer", "number"} and str(sample).isdecimal():
            sample, expression = int(sample), f"int({expression})" if is_typed else expression
        elif "string" in types:
            sample, expression = str(sample), f"str({expression})" if is_typed else expression
    if violations(schema, sample, "request", formats=True):
        return
    if not is_path or not set(str(sample)) & set("/?#% "):
        yield expression
    elif not is_link(sample):
        if not set(str(sample)) & set("?#% "):
            yield expression  # a resource name, whose slashes are the path's own
        yield f"quote({expression})"
