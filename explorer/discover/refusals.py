"""Reading a refusal in any shape or language: which inputs it names, and whether it is still the same one."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from explorer.apimap.answers import holds_any, is_moment
from explorer.apimap.model import Field
from explorer.client.messages import Response
from explorer.core.text import words

MAX_TEXT = 2000
MAX_QUOTED = 2

_NOISE = re.compile(r"https?://\S+|<(style|script)\b.*?</\1>|</?[a-z!][^<>]*>", re.DOTALL)


@dataclass(frozen=True)
class Refusal:
    status: int
    texts: list[str]  # what it says, without the request that it may echo
    keys: list[str]
    codes: list[int]
    fresh: Collection[str] = ()  # the values that were made up for the request

    @classmethod
    def of(cls, response: Response, sent: Any, fresh: Collection[str]) -> Refusal:
        texts: list[str] = []
        keys: list[str] = []
        codes: list[int] = []
        data = response.exchange.response_body  # masked, since parts of it may be sent back
        with suppress(ValueError, RecursionError):
            data = json.loads(data)
        for key, value in _parts(data, list(_objects_in(sent))):
            keys += [key] if key else []
            if isinstance(value, str) and not is_moment(value):
                texts.append(" ".join(_NOISE.sub(" ", value).split())[:MAX_TEXT])
            elif type(value) is int and not is_moment(value):
                codes.append(value)
        return cls(response.status_code, texts, list(dict.fromkeys(keys)), codes, fresh)

    @property
    def text(self) -> str:
        return " ".join(self.texts)[:MAX_TEXT]

    @property
    def gist(self) -> str:
        """Without what changes from request to request."""
        text = self.text
        for value in self.fresh:
            text = re.sub(re.escape(value), "0", text, flags=re.IGNORECASE)
        return f"{self.status} {self.keys} {self.codes[:1]} " + re.sub(r"[\w-]*\d[\w-]*", "#", text)[:600]

    def blames(self, fields: list[Field], sent: dict[Field, Any], frame: Collection[str]) -> list[Field]:
        """The fields whose names or values it holds. `frame` are the keys that any refusal of this API has."""
        keys = " ".join(key for key in self.keys if key not in frame)
        spoken = f" {' '.join(words(f'{keys} . {self.text}'))} "
        exact = set(re.findall(r"[\w-]+", f"{keys} {self.text}"))
        named, quoted = [], []
        for field in fields:
            is_spoken = field.name in exact or (
                bool(words(field.name)) and f" {' '.join(words(field.name))} " in spoken
            )
            value = sent.get(field)
            is_quoted = isinstance(value, str) and len(value) > 5 and holds_any(self.text, [value])
            if is_quoted:
                quoted.append(field)
            elif is_spoken:
                named.append(field)
        if len(quoted) > MAX_QUOTED:  # it echoes the request
            named, quoted = [*named, *(field for field in quoted if field.name in exact)], []
        named = [field for field in named if field.name not in {other.name for other in quoted}]
        innermost = [field for field in named if not any(_is_inside(other, field) for other in named)]
        # A holder that is named, with nothing inside it named, stands for the plain values in it.
        inside = [
            f for holder in innermost for f in sent if _is_inside(f, holder) and not isinstance(f.value, dict | list)
        ]

        def order(field: Field) -> tuple[int, ...]:
            unnamed_holders = sum(isinstance(key, str) and key not in exact for key in field.path[:-1])
            return field.name not in exact, unnamed_holders, field not in sent, -len(field.name)

        return list(dict.fromkeys([*quoted, *sorted(innermost, key=order), *inside]))


def _is_inside(inner: Field, outer: Field) -> bool:
    is_deeper = len(inner.path) > len(outer.path) and inner.path[: len(outer.path)] == outer.path
    return inner.place == outer.place and is_deeper


def _parts(data: Any, echoes: list[Any], key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(data, dict | list) and data and data in echoes:
        return
    if isinstance(data, dict):
        yield key, None
        for name, value in data.items():
            yield from _parts(value, echoes, name)
    elif isinstance(data, list):
        for value in data[:50]:
            yield from _parts(value, echoes, key)
    else:
        yield key, data


def _objects_in(sent: Any) -> Iterator[Any]:
    if isinstance(sent, dict | list):
        yield sent
        for inner in sent.values() if isinstance(sent, dict) else sent[:3]:
            yield from _objects_in(inner)
