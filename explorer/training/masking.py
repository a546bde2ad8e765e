"""Taking an API's data out of an example, and leaving its shapes, keys and statuses."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from explorer.core.json_paths import scalars_in
from explorer.core.naming import singular
from explorer.core.secrets import Secrets
from explorer.core.text import one_line, words
from explorer.records.model import Exchange

TEXT, NUMBER, VALUE = "<text>", "<number>", "<value>"
MAX_DEPTH = 4
MAX_LINE = 400
MIN_VALUE_LENGTH = 4  # a shorter value cannot be told from an ordinary word
MAX_PLAIN_NUMBER = 999  # statuses, counts and limits stay; larger numbers may identify something

_UNPARSABLE = (SyntaxError, TypeError, ValueError, RecursionError)
_DATA = re.compile(
    r"""(?<![\w\[])(?:'[^']+'|"[^"]+"|“[^”]+”)(?!\w)"""  # a quotation, but not a subscript or an apostrophe
    r"|\b\w+://\S+|[\w.+-]+@[\w.-]*\w"
    r"|\b(?=[\w-]*\d)(?=[\w-]*-|(?:[\w-]*?\d){3})[\w-]{8,}"  # ids, tokens and dates
    r"|\b\d{4,}\b|\b\d+(?:[.,]\d+)+\b"
)


class Masker:
    """The values that `exchanges` carried are masked in prose too, where titles and reasons quote them."""

    def __init__(self, secrets: Secrets, exchanges: Sequence[Exchange] = ()) -> None:
        self._secrets = secrets
        pairs = {pair for exchange in exchanges for pair in _texts_in(exchange)}
        in_paths = {word for exchange in exchanges for word in words(exchange.operation or "")}
        vocabulary = {key for key, _ in pairs} | in_paths | set(map(singular, in_paths))
        values = {value for _, value in pairs if len(value) >= MIN_VALUE_LENGTH} - vocabulary
        self._values = sorted(values, key=lambda value: (-len(value), value))

    def prose(self, text: str) -> str:
        text = self._secrets.mask(text)
        for value in self._values:
            if value in text:
                text = re.sub(rf"(?<![\w<]){re.escape(value)}(?![\w>])", VALUE, text)
        return one_line(_DATA.sub(VALUE, one_line(text, 4 * MAX_LINE)), MAX_LINE)

    def expression(self, source: str) -> str:
        try:
            tree = ast.parse(source.strip(), mode="eval")
        except _UNPARSABLE:
            return self.prose(source)
        keys = set(_keys_in(tree))
        for node in ast.walk(tree):
            if not isinstance(node, ast.Constant):
                continue
            if isinstance(node.value, str | bytes) and node.value:
                node.value = self.prose(str(node.value)) if node in keys else TEXT
            elif isinstance(node.value, float) or (isinstance(node.value, int) and node.value > MAX_PLAIN_NUMBER):
                node.value = NUMBER
        return one_line(ast.unparse(tree), MAX_LINE)

    def observation(self, line: str) -> str:
        """For a line like `loan.status_code is 201`."""
        for joint in re.finditer(" is ", line):
            source, value = line[: joint.start()], line[joint.end() :]
            with suppress(*_UNPARSABLE):
                ast.parse(source, mode="eval")
                is_tally = re.search(r"\.status_code\b|^len\(|\.is_\w+ for ", source)
                shown = value if is_tally and re.fullmatch(r"[\d\[\], ]+", value) else self._literal(value)
                return one_line(f"{self.expression(source)} is {shown}", MAX_LINE)
        return VALUE

    def request(self, exchange: Exchange) -> str:
        query = "&".join(f"{self.prose(name)}={VALUE}" for name, _ in _query(exchange))
        line = exchange.operation or f"{exchange.method} {self.prose(exchange.target.partition('?')[0])}"
        return f"{line}{'?' * bool(query)}{query} {self.body(exchange.request_body)}".rstrip()

    def response(self, exchange: Exchange) -> str:
        return f"{exchange.status or 'no answer'} {self.body(exchange.response_body)}".rstrip()

    def body(self, text: str) -> str:
        try:
            return one_line(self._shape(json.loads(text)), MAX_LINE)
        except _UNPARSABLE:
            return TEXT if text else ""

    def _literal(self, text: str) -> str:
        try:
            return self._shape(ast.literal_eval(text))
        except _UNPARSABLE:
            return VALUE

    def _shape(self, value: Any, depth: int = 0) -> str:
        if value is None or isinstance(value, bool):
            return json.dumps(value)
        if isinstance(value, int | float):
            return NUMBER
        if not isinstance(value, dict | list | tuple | set):
            return '""' if value == "" else TEXT
        if depth == MAX_DEPTH:
            return "…"
        if isinstance(value, dict):
            fields = (f"{self.prose(str(key))}: {self._shape(inner, depth + 1)}" for key, inner in value.items())
            return f"{{{', '.join(dict.fromkeys(fields))}}}"
        return f"[{', '.join(sorted({self._shape(inner, depth + 1) for inner in value}))}]"


def _query(exchange: Exchange) -> list[tuple[str, str]]:
    return parse_qsl(exchange.target.partition("?")[2], keep_blank_values=True)


def _texts_in(exchange: Exchange) -> Iterator[tuple[str, str]]:
    yield from _query(exchange)
    for body in (exchange.request_body, exchange.response_body):
        try:
            yield from ((key, value) for key, value in scalars_in(json.loads(body)) if isinstance(value, str))
        except _UNPARSABLE:
            yield from parse_qsl(body)


def _keys_in(tree: ast.AST) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(slice=key) | ast.Call(ast.Attribute(attr="get"), [key, *_]):
                yield key
            case ast.Compare(key, [ast.In() | ast.NotIn()], [ast.Call(ast.Attribute(attr="json" | "keys"))]):
                yield key
            case ast.Compare(key, [ast.In() | ast.NotIn()], [ast.Attribute(attr="headers")]):
                yield key
