"""Plausible values for one field, best first. Text is written as templates, so that it is fresh at each use."""

from __future__ import annotations

import math
import random
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rstr.xeger import Xeger

from explorer.core.text import words
from explorer.scenario import templates
from explorer.scenario.evaluation import Scope
from explorer.spec.schemas import Schema, types_of
from explorer.spec.validation import ByIdentity, violations

PLENTY = 50
SAMPLES = 6
SAFE_DIGITS = 9  # enough that thousands of values do not collide
MAX_OPTIONS = 5

STARTS = frozenset({"start", "starts", "begin", "begins", "from", "since", "after", "opens", "checkin", "departure"})
ENDS = frozenset({"end", "ends", "until", "to", "due", "before", "closes", "checkout", "expires", "expiry", "deadline"})
SUPPLIES = frozenset({"stock", "copies", "capacity", "available", "seats", "slots", "inventory", "places", "spots"})
FREE_TEXT = frozenset({
    "name", "title", "description", "body", "text", "comment", "note", "notes", "summary", "message", "content",
    "label", "subject", "reason", "bio", "memo",
})  # fmt: skip
KEYS = frozenset({"id", "code", "sku", "slug", "key", "username", "login", "number", "ref", "reference", "isbn", "tag"})

_MONEY = frozenset({"amount", "price", "cost", "balance", "budget", "total", "fee"})
_BY_NAME = {
    "email": ["${unique()}@example.com"],
    "mail": ["${unique()}@example.com"],
    "uuid": ["${uuid()}"],
    "url": ["https://example.com/${unique()}"],
    "uri": ["https://example.com/${unique()}"],
    "website": ["https://example.com/${unique()}"],
    "hostname": ["${unique()}.example.com"],
    "domain": ["${unique()}.example.com"],
    "password": ["Aa1!${unique()}"],
    "phone": ["+1202555${digits(4)}", "202555${digits(4)}"],
    "isbn": ["978${digits(10)}"],
    "color": ["#1a2b3c", "red"],
    "colour": ["#1a2b3c", "red"],
    "currency": ["EUR", "USD"],
    "country": ["DE", "US"],
    "language": ["en"],
    "locale": ["en-US"],
    "timezone": ["UTC"],
    "ip": ["192.0.2.1"],
    "ipv": ["192.0.2.1", "2001:db8::1"],
    "zip": ["10115"],
    "postal": ["10115"],
    "byte": ["c2FtcGxl"],
    "time": ["10:00:00Z", "10:00:00", "10:00"],
    "duration": ["PT1H"],
}


def options(name: str, schema: Schema) -> list[Any]:
    """Never empty. Each option has been checked against the schema, unless none could satisfy it."""
    return _options(name, ByIdentity(schema))


@lru_cache(maxsize=16_384)
def _options(name: str, held: ByIdentity) -> list[Any]:
    schema = held.schema
    if "const" in schema:
        return [templates.escape(schema["const"])]
    stated = [value for value in (*schema.get("examples", ()), schema.get("default")) if value not in (None, "")]
    types = types_of(schema)
    if "enum" in schema:
        ideas = templates.escape([*stated, *schema["enum"]])
    elif "boolean" in types:
        ideas = [bool(schema.get("default")), not schema.get("default")]
    elif types & {"integer", "number"}:
        ideas = _numbers(name, schema, stated)
    elif _holds_amount(name, schema):
        ideas = [text for number in _numbers(name, schema, []) for text in (f"{number:.2f}", str(number))]
    else:
        ideas = list(_texts(name, schema, templates.escape(stated)))
    distinct = [idea for index, idea in enumerate(ideas) if idea is not None and idea not in ideas[:index]]
    return [idea for idea in distinct if fits(idea, schema)][:MAX_OPTIONS] or distinct[:1] or [None]


def fits(template: Any, schema: Schema) -> bool:
    tries = SAMPLES if any(templates.sources_in(template)) else 1
    return not any(violations(schema, sample(template), "request", formats=True) for _ in range(tries))


def sample(template: Any) -> Any:
    """One value of a template that reads no response."""
    return templates.render(template, Scope({}, lambda *_: "", lambda _: None).evaluate)


def is_fresh(template: Any) -> bool:
    return isinstance(template, str) and re.search(r"\$\{(unique|letters|digits|uuid)\(", template) is not None


def bounds(schema: Schema) -> tuple[float | None, float | None]:
    """The lowest and highest values allowed, with exclusive bounds moved inwards."""
    low, high = schema.get("minimum"), schema.get("maximum")
    step = 1 if "integer" in types_of(schema) else 0.01
    if "exclusiveMinimum" in schema:
        low = schema["exclusiveMinimum"] + step
    if "exclusiveMaximum" in schema:
        high = schema["exclusiveMaximum"] - step
    return _whole(low), _whole(high)


def time_kind(name: str, schema: Schema) -> str | None:
    """`date` or `date-time`, if the field holds one."""
    if (stated := schema.get("format")) or "string" not in types_of(schema) or "enum" in schema:
        return stated if stated in ("date", "date-time") else None
    parts = words(name)
    if parts[-1:] in (["at"], ["timestamp"], ["datetime"]):
        return "date-time"
    return "date" if "date" in parts or parts[-1:] == ["on"] else None


def moment(kind: str, days: int) -> str:
    """The template for a date or time so many days from now. Times are on the hour, as calendars prefer."""
    return f"${{today({days})}}" + ("T10:00:00Z" if kind == "date-time" else "")


def _holds_amount(name: str, schema: Schema) -> bool:
    """Money often travels as text."""
    is_named_so = "string" in types_of(schema) and not _MONEY.isdisjoint(words(name)[-1:])
    return (is_named_so or schema.get("format") == "decimal") and (fits("10.00", schema) or fits("10", schema))


def _numbers(name: str, schema: Schema, stated: list[Any]) -> list[Any]:
    parts, (low, high) = set(words(name)), bounds(schema)
    if parts & {"min", "minimum"}:
        wanted: list[Any] = [low, 1]
    elif parts & {"max", "maximum"}:
        wanted = [*stated, PLENTY]
    elif parts & SUPPLIES:
        wanted = [PLENTY]
    elif parts & {"sale", "discount", "discounted"}:
        wanted = [5]
    elif parts & {"price", "cost", "balance", "budget"} or {"unit", "amount"} <= parts:
        wanted = [1000, *stated]
    elif "year" in parts:
        wanted = [*stated, 2020]
    else:
        wanted = [1, *stated] if parts & {"quantity", "qty"} else [*stated, 10 if "amount" in parts else 1]
    unit = schema.get("multipleOf", 1)
    clamped = [
        min(max(value, -math.inf if low is None else low), math.inf if high is None else high)
        for value in [*wanted, 1, 2, 100, 0]
        if isinstance(value, int | float) and not isinstance(value, bool)
    ]
    return [_whole(value if unit == 1 else math.ceil(value / unit) * unit) for value in clamped]


def _texts(name: str, schema: Schema, stated: list[Any]) -> Iterator[Any]:
    parts, description = words(name), schema.get("description", "")
    if kind := time_kind(name, schema):
        if {"birth", "born", "dob"} & set(parts):
            yield "1990-05-17" + ("T10:00:00Z" if kind == "date-time" else "")
        later = bool(ENDS & set(parts))
        yield from (moment(kind, days) for days in ((4, 2, -1) if later else (1, 0, -4)))
        yield from stated
        return
    if re.search("base ?64", description, re.IGNORECASE):
        yield from _BY_NAME["byte"]
    by_name = [
        text for word in [*words(schema.get("format", "")), *parts[-1:], *parts] for text in _BY_NAME.get(word, [])
    ]
    yield from filter(is_fresh, by_name)
    fresh = _fresh_texts(schema, stated)
    if (FREE_TEXT | KEYS) & set(parts[-1:]) or "unique" in description.lower():
        yield from fresh[:1]
    yield from [*stated, *by_name, *fresh[:1]]
    yield from templates.escape(re.findall(r"[`\"']([\w+-]{1,20})[`\"']", description))


def _fresh_texts(schema: Schema, stated: list[Any]) -> list[str]:
    """The first fresh template that the schema allows, else a constant that matches its pattern."""
    shortest, longest = int(schema.get("minLength", 1)), int(schema.get("maxLength", 10_000))
    shapes = [text for text in (*stated, _matching(schema.get("pattern"))) if isinstance(text, str)]
    lengths = dict.fromkeys(n for n in (10, longest, shortest, *map(len, shapes)) if shortest <= n <= min(longest, 500))
    # An example such as AB-1234 may show a format that the schema does not, so its look is kept if possible.
    lookalikes = [_with_fresh_digits(text, SAFE_DIGITS) for text in stated if isinstance(text, str) and " " not in text]
    ideas = [*lookalikes, "${unique()}", "${unique().upper()}"]
    ideas += [f"${{{call}}}" for n in lengths for call in (f"letters({n})", f"letters({n}).upper()", f"digits({n})")]
    ideas += [_with_fresh_digits(text, length) for length in (SAFE_DIGITS, 0) for text in shapes]
    return next(([idea] for idea in ideas if is_fresh(idea) and fits(idea, schema)), shapes)


def _with_fresh_digits(text: str, at_least: int) -> str:
    run = max(re.findall(r"\d{2,}", text), key=len, default=None)
    return text.replace(run, f"${{digits({max(len(run), at_least)})}}", 1) if run else text


def _matching(pattern: str | None) -> Any:
    try:
        return templates.escape(Xeger(random.Random(0), star_plus_limit=6).xeger(pattern)) if pattern else None
    except (re.error, LookupError, ValueError, TypeError, OverflowError, RecursionError):
        return None  # a pattern in a dialect that Python does not read


def _whole(number: float | None) -> float | None:
    return int(number) if isinstance(number, float) and number.is_integer() else number
