"""Writing raw values as the text of a query, headers, cookies and a form.

Exported tests carry a copy of this file, so it imports only the standard library.
"""

import json
import string
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

# Some frameworks answer a refusal with a redirect to a page unless JSON comes first.
ACCEPT = "application/json, */*;q=0.8"
JSON = "application/json"
MULTIPART = "multipart/form-data"

DELIMITERS = {"comma": ",", "space": " ", "tab": "\t", "pipe": "|"}
STYLES = ("explode", "brackets", "pairs", *DELIMITERS)

_COOKIE_PUNCTUATION = "".join(mark for mark in string.punctuation if mark not in '";\\')

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Styled:
    value: Any
    style: str


def styled(value: Any, style: str) -> Styled:
    """A value that is to be written in one of `STYLES`, or as a media type."""
    return Styled(value, style)


def query_texts(query: Values) -> dict[str, list[str]]:
    """Unless styled, a list repeats its name, and each field of an object is a parameter of its own."""
    return _grouped(query, "explode")


def header_texts(headers: Values) -> dict[str, str]:
    """Unless styled, the items of a list or an object are joined by commas."""
    texts = {}
    for name, value in headers.items():
        given = _with_style(value, "comma")
        texts[name] = ",".join(text for _, text in _entries(name, given))
    return texts


def cookie_header(held: str, cookies: Values) -> str:
    """The `held` header with more cookies, which replace any of the same name."""
    added = []
    for name, texts in _grouped(cookies, "explode").items():
        added += [f"{quote(name, '[]$!')}={quote(text, _COOKIE_PUNCTUATION)}" for text in texts]
    replaced = {pair.partition("=")[0] for pair in added}
    earlier = [pair.strip() for pair in held.split(";")]
    kept = [pair for pair in earlier if pair and pair.partition("=")[0] not in replaced]
    return "; ".join(kept + added)


def form_options(form: Values, files: Values | None) -> tuple[dict[str, Any], dict[str, str]]:
    """The arguments and headers with which httpx sends a form. With `files`, even none, it is multipart.

    Unless styled, a list repeats its name and an object is JSON.
    """
    if files is None:
        return {"data": _grouped(form, "")}, {}
    parts: list[tuple[str, Any]] = []
    for name, value in form.items():
        parts += _parts(name, _with_style(value, ""))
    for name, uploads in files.items():
        parts += [(name, upload) for upload in (uploads if isinstance(uploads, list) else [uploads])]
    if not parts:  # httpx would send no body at all
        return {"content": b"--empty--\r\n"}, {"Content-Type": f"{MULTIPART}; boundary=empty"}
    return {"files": parts}, {}


def is_json(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/json", "+json"))


def _with_style(value: Any, default: str) -> Styled:
    return value if isinstance(value, Styled) else Styled(value, default)


def _grouped(values: Values, default: str) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for name, value in values.items():
        for key, text in _entries(name, _with_style(value, default)):
            texts.setdefault(key, []).append(text)
    return texts


def _parts(name: str, given: Styled) -> list[tuple[str, Any]]:
    """The parts of one plain field, each with no file name and perhaps a media type."""
    if given.style:
        media_type = None if given.style in STYLES else given.style
        return [(key, (None, text, media_type)) for key, text in _entries(name, given)]
    return [(name, (None, _text(item), JSON if _is_nested(item) else None)) for item in _items(given.value)]


def _entries(name: str, given: Styled) -> Iterator[tuple[str, str]]:
    value, style = given.value, given.style
    if not _is_nested(value) or is_json(style):
        yield name, _text(value)
    elif style == "brackets":
        yield from _bracketed(name, value)
    elif style == "explode" and isinstance(value, dict):
        for field, inner in value.items():
            yield from ((str(field), _text(item)) for item in _items(inner))
    elif style == "pairs" and isinstance(value, dict):
        yield name, ",".join(f"{field}={_text(inner)}" for field, inner in value.items())
    elif style in DELIMITERS:
        items = [item for pair in value.items() for item in pair] if isinstance(value, dict) else value
        yield name, DELIMITERS[style].join(map(_text, items))
    else:
        yield from ((name, _text(item)) for item in _items(value))


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _bracketed(f"{name}[{field}]", inner)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            # Only an index can say which fields belong to one item.
            yield from _bracketed(f"{name}[{index if _is_nested(item) else ''}]", item)
    else:
        yield name, _text(value)


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list | tuple)


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _text(value: Any) -> str:
    if isinstance(value, bool) or _is_nested(value):
        return json.dumps(value, separators=(",", ":"))
    if isinstance(value, bytes):
        return value.decode()
    return "" if value is None else str(value)
