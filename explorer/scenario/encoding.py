"""Writing raw values as the text of a query, headers, cookies and a form.

Exported tests carry a copy of this file, so it imports only the standard library.
"""

import json
import string
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

# Some frameworks answer a refusal with a redirect unless JSON comes first.
ACCEPT = "application/json, */*;q=0.8"
JSON = "application/json"
MULTIPART = "multipart/form-data"
NESTED = (dict, list, tuple)

_COOKIE_PUNCTUATION = "".join(set(string.punctuation) - set('";\\'))

Values = Mapping[str, Any]  # one that is `styled` has `entries` of its own
Entries = list[tuple[str, str]]


def query_texts(query: Values) -> dict[str, list[str]]:
    return _grouped(query, exploded)


def header_texts(headers: Values) -> dict[str, str]:
    texts = _grouped(headers, flattened, by_name=True)
    return {name: ",".join(texts.get(name, [])) for name in headers}


def cookie_header(held: str, cookies: Values) -> str:
    """The `held` header with more cookies, which replace any of the same name."""
    added = []
    for name, texts in query_texts(cookies).items():
        for text in texts:
            added.append(f"{quote(name, '[]$!')}={quote(text, _COOKIE_PUNCTUATION)}")
    replaced = tuple(f"{pair.partition('=')[0]}=" for pair in added)
    earlier = filter(None, map(str.strip, held.split(";")))
    return "; ".join([pair for pair in earlier if not pair.startswith(replaced)] + added)


def form_options(form: Values, files: Values | None) -> tuple[Any, dict[str, str]]:
    """httpx's arguments and headers. With `files`, even none, it is multipart."""
    if files is None:
        return {"data": _grouped(form, listed)}, {}
    parts: list[tuple[str, Any]] = []
    for name, value in form.items():
        for item in items_of(value):
            kind = getattr(item, "media_type", JSON if isinstance(item, NESTED) else None)
            entries = item.entries(name) if hasattr(item, "entries") else [(name, text_of(item))]
            parts += [(key, (None, text, kind)) for key, text in entries]
    for name, uploads in files.items():
        parts += [(name, file) for file in (uploads if isinstance(uploads, list) else [uploads])]
    empty = {"Content-Type": f"{MULTIPART}; boundary=empty"}  # httpx would send no body
    return ({"files": parts}, {}) if parts else ({"content": b"--empty--\r\n"}, empty)


def _grouped(values: Values, write: Callable[[str, Any], Entries], *, by_name: bool = False) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for name, value in values.items():
        is_styled = hasattr(value, "entries")
        for key, text in value.entries(name) if is_styled else write(name, value):
            texts.setdefault(name if by_name else key, []).append(text)
    return texts


def listed(name: str, value: Any) -> Entries:
    """A list repeats its name, and an object is JSON."""
    return [(name, text_of(item)) for item in items_of(value)]


def exploded(name: str, value: Any) -> Entries:
    """A list repeats its name, and each field of an object stands by itself."""
    fields = value if isinstance(value, dict) else {name: value}
    return [entry for key in fields for entry in listed(str(key), fields[key])]


def flattened(name: str, value: Any) -> Entries:
    """The keys and the values of an object take turns."""
    if isinstance(value, dict):
        value = [item for pair in value.items() for item in pair]
    return listed(name, value)


def items_of(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def text_of(value: Any) -> str:
    if isinstance(value, (bool, *NESTED)):
        return json.dumps(value, separators=(",", ":"))
    if isinstance(value, bytes):
        return value.decode()
    return "" if value is None else str(value)
