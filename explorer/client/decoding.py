"""Unpacking and parsing a response's body, in bounded memory and depth."""

from __future__ import annotations

import json
import re
import zlib
from typing import Any

from explorer.core.errors import BlockedError
from explorer.core.files import MEGABYTE

MAX_JSON_DEPTH = 100
MAX_ENCODINGS = 3

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_BARE_DEFLATE = -zlib.MAX_WBITS
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


def require_within(content: bytes | bytearray, limit: int) -> None:
    if len(content) > limit:
        raise BlockedError(f"the response is over the limit of {limit // MEGABYTE} MB")


def inflate(content: bytes, encodings: list[str], limit: int) -> bytes:
    """httpx would unpack each chunk whole, and a few kilobytes can hold gigabytes."""
    layers = [name for name in encodings if name.strip().lower() in ("gzip", "x-gzip", "deflate")]
    for _ in layers[:MAX_ENCODINGS]:
        content = _inflate_once(content, limit)
        require_within(content, limit)
    return content


def _inflate_once(content: bytes, limit: int) -> bytes:
    for framing in (_GZIP_OR_ZLIB, _BARE_DEFLATE):
        stream = zlib.decompressobj(framing)
        try:
            unpacked = stream.decompress(content, limit + 1)
        except zlib.error:
            continue
        if stream.eof or len(unpacked) > limit or not content:
            return unpacked
    raise BlockedError("the response is not compressed as its Content-Encoding says")


def parse_json(content: bytes) -> Any:
    """Whatever lies below the limit on depth is read as empty. Raises ValueError for what is not JSON."""
    try:
        data = _load(content)
        if content.count(b"[") + content.count(b"{") <= MAX_JSON_DEPTH or not _is_too_deep(data):
            return data
    except RecursionError:
        pass
    try:
        return _load(_pruned(content))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _load(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (json.JSONDecodeError, UnicodeDecodeError):
        raise
    except ValueError:  # Python refuses to read a whole number of thousands of digits
        return json.loads(content, parse_int=lambda digits: int(digits[:1000]))


def _is_too_deep(data: Any) -> bool:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_JSON_DEPTH):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        if not (level := [child for child in children if isinstance(child, (dict, list))]):
            return False
    return True


def _pruned(content: bytes) -> bytes:
    kept, start, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(content):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == MAX_JSON_DEPTH:
                kept.append(content[start : token.end()])
        elif token[0] in (b"]", b"}"):
            if depth == MAX_JSON_DEPTH:
                start = token.start()
            depth -= 1
    return b"".join(kept) + (content[start:] if depth < MAX_JSON_DEPTH else b"")
