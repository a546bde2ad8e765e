"""Turning JSON or YAML text into plain JSON data, within limits."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import yaml

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE

MAX_BYTES = 100 * MEGABYTE
MAX_DEPTH = 200
MAX_ALIAS_BYTES = 100 * MEGABYTE
_BYTES_PER_VALUE = 32

FORMATS = "Give an OpenAPI or Swagger file, a Postman collection or a HAR file."
_VERSION_KEY = re.compile(r"^\W?(openapi|swagger)\b", re.MULTILINE)

_WORDS = (
    dict.fromkeys(("", "~", "null", "Null", "NULL"))
    | dict.fromkeys(("true", "True", "TRUE"), True)
    | dict.fromkeys(("false", "False", "FALSE"), False)
)
# A leading zero marks a code such as 01234, which would not survive as a number.
_NUMBER = re.compile(r"[-+]?(?:(?P<whole>0|[1-9]\d{0,300})|\d*\.\d+|\d+\.|\d+\.?\d*[eE][-+]?\d{1,2})", re.ASCII)
_HTML = re.compile(r"\s*<(!doctype html|html|head|body|!--|meta|script|div|title)", re.IGNORECASE)


def mapping(value: Any) -> dict[str, Any]:
    """The value if it is an object, else an empty one: real descriptions hold anything anywhere."""
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def prose(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def parse(text: str, source: str) -> Any:
    """The data in a JSON or YAML text. `source` names it in error messages."""
    if not text.strip():
        raise InputError(f"{source} is empty. {FORMATS}")
    if _HTML.match(text):
        raise InputError(
            f"{source} is an HTML page, not an API description. "
            "Give the JSON or YAML file that the page shows, often /openapi.json."
        )
    try:
        data = json.loads(text, strict=False, parse_constant=str)
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError as json_error:
        try:
            data = _YamlBuilder(source).build(_with_spaces(text))
        except (yaml.YAMLError, UnicodeError) as yaml_error:
            is_json = text.lstrip()[0] in "{[" or source.lower().endswith(".json")
            if not (is_json or source.lower().endswith((".yaml", ".yml")) or _VERSION_KEY.search(text)):
                raise InputError(f"{source} is not an API description. {FORMATS}") from None
            raise _malformed(source, json_error if is_json else yaml_error) from None
    check_depth(data, source)
    return data


def _with_spaces(text: str) -> str:
    """YAML forbids indenting with tabs, but their meaning is plain in a file that indents with nothing else."""
    if "\n\t" not in text or re.search(r"\n +\S", text):
        return text
    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text)


def check_depth(data: Any, source: str) -> None:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in _children(node) if isinstance(child, (dict, list))]
    if level:
        raise _too_deep(source)


def _children(node: dict[str, Any] | list[Any]) -> Iterable[Any]:
    return node.values() if isinstance(node, dict) else node


def _too_deep(source: str) -> InputError:
    return InputError(f"{source} is nested over the limit of {MAX_DEPTH} levels. Is it the right file?")


def _malformed(source: str, error: Exception) -> InputError:
    if isinstance(error, json.JSONDecodeError):
        cause = f"JSON: {error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
    elif isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
        cause = f"YAML: {error.problem} at line {mark.line + 1}, column {mark.column + 1}"
    else:
        cause = f"JSON or YAML: {str(error).splitlines()[0]}"
    return InputError(f"{source} is not valid {cause}. Fix that and try again.")


@dataclass(slots=True)
class _Collection:
    is_mapping: bool
    anchor: str | None
    size_before: int
    items: list[Any]


class _YamlBuilder:
    """Builds the first document from parser events, with YAML 1.2 scalars and text keys.

    PyYAML's own composer is several times slower, and overflows the C stack on deep input.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._open = [_Collection(False, None, 0, [])]
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._alias_size = 0

    def build(self, text: str) -> Any:
        parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text)
        for event in iter(parser.get_event, None):
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self._open.append(_Collection(kind is yaml.MappingStartEvent, event.anchor, self._size, []))
                if len(self._open) > MAX_DEPTH + 1:
                    raise _too_deep(self._source)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._close()
            elif kind is yaml.AliasEvent:
                self._alias(event.anchor)
            elif kind is yaml.DocumentEndEvent:
                break
        return next(iter(self._open[0].items), None)

    def _scalar(self, event: Any) -> None:
        parent, value, size_before = self._open[-1], event.value, self._size
        self._size += len(value)
        is_key = parent.is_mapping and not len(parent.items) % 2
        if not is_key and not event.style and event.tag != "tag:yaml.org,2002:str":
            if value in _WORDS:
                value = _WORDS[value]
            elif number := _NUMBER.fullmatch(value):
                value = int(value) if number["whole"] else float(value)
        self._add(value, event.anchor, size_before)

    def _close(self) -> None:
        done = self._open.pop()
        self._add(self._as_mapping(done.items) if done.is_mapping else done.items, done.anchor, done.size_before)

    def _as_mapping(self, items: list[Any]) -> dict[str, Any]:
        # An unquoted {{placeholder}} parses as a key that is itself a mapping.
        result = {key: value for key, value in zip(items[::2], items[1::2], strict=True) if type(key) is str}
        if "<<" in result:
            merged = result.pop("<<")
            for defaults in sequence(merged) or [merged]:
                result = mapping(defaults) | result
        return result

    def _alias(self, anchor: str) -> None:
        if anchor not in self._anchors:
            raise InputError(f"{self._source} uses the YAML alias *{anchor} inside or before its anchor. Use $ref.")
        value, size = self._anchors[anchor]
        self._size += size
        self._alias_size += size
        if self._alias_size > MAX_ALIAS_BYTES:
            raise InputError(
                f"The YAML aliases in {self._source} expand to over {MAX_ALIAS_BYTES // MEGABYTE} MB. Use $ref instead."
            )
        self._open[-1].items.append(value)

    def _add(self, value: Any, anchor: str | None, size_before: int) -> None:
        self._size += _BYTES_PER_VALUE
        self._open[-1].items.append(value)
        if anchor:
            self._anchors[anchor] = (value, self._size - size_before)
