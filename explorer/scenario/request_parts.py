"""Checking the values that a run works out, and making parts of a request of them.

Exported tests carry a copy of this file, so it imports only the standard library.
"""

import re
from typing import Any
from urllib.parse import SplitResult, parse_qs, unquote, urljoin, urlsplit

MAX_TIMES = 60  # the requests of one step
MAX_FILE_BYTES = 2_000_000

_PORTS = {"http": 80, "https": 443}
_NEXT_IN_LINK_HEADER = re.compile(r'<([^<>]*)>[^<]*;\s*rel\s*=\s*(?:"[^"<]*)?\bnext\b(?!-)', re.IGNORECASE)


def checked_method(value: object) -> str:
    """An HTTP method, in capitals."""
    if not (isinstance(value, str) and value.isascii() and value.isalpha()):
        raise ValueError(f"{value!r} is not an HTTP method")
    return value.upper()


def path_of_link(link: str, base_url: object) -> str:
    """The path and query of a link, under the base URL. A link that leads anywhere else is refused."""
    given, base = urlsplit(link), urlsplit(str(base_url))
    if not (given.scheme or link.startswith("/")):
        raise ValueError(f"{link!r} is not a link: it starts with neither a scheme nor /")
    target = urlsplit(urljoin(base.geturl(), link))
    if _origin(target) != _origin(base) or "@" in target.netloc:
        raise ValueError(f"the link {link} leads to another origin than the API's")
    prefix, path = base.path.rstrip("/"), target.path or "/"
    if not path.startswith(f"{prefix}/") or ".." in re.split(r"[/\\;]", unquote(unquote(path))):
        raise ValueError(f"the link {link} leaves the base URL, whose path is {prefix}/")
    path = path.removeprefix(prefix)
    return f"{path}?{target.query}" if target.query else path


def next_page(
    pointer: object, path: str, query: dict[str, Any], page_url: object, base_url: object
) -> tuple[str, dict[str, Any]] | None:
    """The path and query of the page after this one, if there is one.

    `pointer` is a link, a Link header, or parameters to lay over this page's.
    """
    if isinstance(pointer, str) and pointer.startswith("<"):
        found = _NEXT_IN_LINK_HEADER.search(pointer)
        pointer = found and found[1]
    if not pointer:
        return None
    if isinstance(pointer, dict):
        return path, query | pointer
    # A bare cursor would pass for a relative link, and its 404 for a fault of the API.
    if not (isinstance(pointer, str) and ("?" in pointer or pointer.startswith(("/", "http://", "https://")))):
        raise ValueError(f"{pointer!r} is not a link. Give a cursor under its parameter's name, as in {{'cursor': x}}")
    return path_of_link(urljoin(str(page_url), pointer), base_url), {}


def query_table(value: object) -> dict[str, Any]:
    """The parameters of an object, or of text such as `a=1&b=2`."""
    if isinstance(value, dict):
        return value
    if not isinstance(value, str):
        raise TypeError(f"a query is an object or text, not {type(value).__name__}")
    parsed = parse_qs(value.removeprefix("?"), keep_blank_values=True)
    return {name: texts if len(texts) > 1 else texts[0] for name, texts in parsed.items()}


def each_index(items: Any) -> range:
    """The indexes of a list that is short enough to send a request for each item. A response stands for its JSON."""
    if hasattr(items, "json"):
        items = items.json()
    if not isinstance(items, list | tuple | range):
        raise TypeError(f"`each` takes a list, not {type(items).__name__}")
    if len(items) > MAX_TIMES:
        raise ValueError(f"`each` takes up to {MAX_TIMES} items, not {len(items)}. Filter or slice the list")
    return range(len(items))


def of_size(content: str | bytes, size: object) -> bytes:
    """A file's content, cut or padded to so many bytes."""
    if type(size) is not int or not 0 <= size <= MAX_FILE_BYTES:
        raise ValueError(f"a file's size is a whole number up to {MAX_FILE_BYTES}, not {size!r}")
    start = content.encode() if isinstance(content, str) else content
    return start[:size].ljust(size, b"x")


def _origin(url: SplitResult) -> tuple[str, str | None, int | None]:
    return url.scheme, url.hostname, _PORTS.get(url.scheme) if url.port is None else url.port
