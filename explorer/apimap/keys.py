"""The key of a record that has just been made: by its resource's trial if there was one, else as best it shows."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from explorer.apimap.answers import echoes, holder_of, is_link
from explorer.apimap.handles import handles_in, may_be_a_key, with_tails
from explorer.apimap.model import Handle, Recipe, Resource, Sample
from explorer.core.json_paths import JsonPath, body_expression, last_name, leaves, subscripts, value_at
from explorer.core.naming import collection_of, key_rank
from explorer.core.text import words
from explorer.spec.schemas import properties_of, schema_at

MADE = "made"  # the name of the response in the handles' expressions


def keys_of(resource: Resource, response: Sample) -> set[str]:
    """Every value that names the new record."""
    found = [value_at(response.data, handle.path) for handle in resource.handles if handle.path is not None]
    kept = [value for value in found[:1] if value is not None]
    # A second number, such as a position or a total, could be some other record's key.
    for handle in resource.handles[1:]:
        value = None if handle.path is None else value_at(response.data, handle.path)
        if value is not None and (handle.name in resource.key_fields or not str(value).isdecimal()):
            kept.append(value)
    texts = {str(value) for value in [*kept, *filter(None, [response.headers.get("location")])]}
    return texts | {text.partition("?")[0].rstrip("/").rpartition("/")[2] for text in texts}


def likely_keys(response: Sample, kind: str, parameter: str, marks: Collection[str]) -> list[Handle]:
    """Likeliest first. `parameter` is what the record's own path calls its key."""
    data = response.data
    holder, paths = _record_keys(data, kind, parameter, marks)
    handles = handles_in(MADE, data, paths, holder, kind)
    handles.sort(key=lambda handle: words(handle.name)[-1:] != words(parameter)[-1:])
    if location := response.headers.get("location"):
        handles.append(Handle("location", f"{MADE}.headers['location']", location.partition("?")[0]))
    return with_tails(handles or handles_in(MADE, data, _bare_values(response), (), kind))


def _record_keys(data: Any, kind: str, parameter: str, marks: Collection[str]) -> tuple[JsonPath, list[JsonPath]]:
    """The nearest object around our fresh text that has a key, or with no such text the outermost that has an id."""
    keys: dict[JsonPath, list[JsonPath]] = {}
    with_id = []
    for path, value in leaves(data):
        name = last_name(path)
        rank = 0 if name == parameter else key_rank(name, kind)
        is_own_link = is_link(value) and "self" in path
        if path and may_be_a_key(value) and (rank is not None or is_own_link):
            holder = path[: max(0, path.index("self") - 1)] if is_own_link else path[:-1]
            keys.setdefault(holder, []).append(path)
            with_id += [holder] if rank == 0 or is_own_link else []
    for shown in echoes(data, marks)[:1]:
        around = [shown[:end] for end in range(len(holder_of(data, shown)), -1, -1)]
        holder = next((each for each in around if each in with_id), around[0] if around else ())
        return holder, keys.get(holder, [])
    holder = min(with_id, key=len, default=())
    return holder, keys.get(holder, []) if with_id else []


def _bare_values(response: Sample) -> list[JsonPath]:
    """The one value that an envelope holds beside its code and its message."""
    data = response.data
    if may_be_a_key(data):
        return [()]
    shallow = [(path, value) for path, value in leaves(data) if len(path) <= 2 and may_be_a_key(value)]
    keyed = [(p, v) for p, v in shallow if any(map(str.isdigit, str(v))) and " " not in str(v)]
    paths = [path for path, value in keyed if value not in (0, response.status_code) and last_name(path) != "code"]
    return paths if len(paths) == 1 and len(shallow) <= 4 else []


def entry_key(lister: Recipe, entry: Any) -> str | None:
    """The field that holds the key of a list's entry."""
    if not isinstance(entry, dict):
        return None
    resource = lister.lists
    learnt = [handle.name for handle in resource.handles[:1] if handle.path] if resource else []
    own = [*sorted(resource.key_fields if resource else ()), *learnt]
    kind = resource.kinds[-1] if resource else collection_of(lister.operation.path)
    named = handles_in(MADE, entry, [(name,) for name in entry if key_rank(name, kind) is not None], (), kind)
    return next((name for name in [*own, *(handle.name for handle in named)] if may_be_a_key(entry.get(name))), None)


def is_listed_in(resource: Resource, lister: Recipe, step_id: str) -> str | None:
    """The expression for whether a list's answer holds the record."""
    entries = f"for entry in {body_expression(step_id, lister.entries_path)}"
    if key := resource.own_link or resource.key_path:
        return f"{resource.read(*key)} in [entry{subscripts(key[:-1])}.get({key[-1]!r}) {entries}]"
    schema = schema_at(lister.operation.success_schema or {}, (*lister.entries_path, 0))
    sample = value_at(lister.answer.data, (*lister.entries_path, 0)) or dict.fromkeys(properties_of(schema), 1)
    if resource.handles and (name := entry_key(lister, sample)):
        return f"str({resource.handles[0].expression}) in [str(entry.get({name!r})) {entries}]"
    return None
