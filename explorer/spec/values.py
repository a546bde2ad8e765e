"""Plausible values for one field, best first. Text is written as templates, so that it is fresh at each use."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from explorer.core.text import words
from explorer.scenario import templates
from explorer.scenario.evaluation import Scope
from explorer.spec.patterns import matching_text
from explorer.spec.schemas import Schema, properties_of, types_of
from explorer.spec.validation import ByIdentity, violations

PLENTY = 50
SAMPLES = 6
SAFE_DIGITS = 9  # enough that thousands of values do not collide
MAX_OPTIONS = 6
ABSENT_NUMBER = "${int(digits(9))}"
ONE_PIXEL_PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="

STARTS = frozenset({"start", "starts", "begin", "begins", "from", "since", "after", "opens", "checkin", "departure"})
ENDS = frozenset({"end", "ends", "until", "to", "due", "before", "closes", "checkout", "expires", "expiry", "deadline"})
SUPPLIES = frozenset({"stock", "copies", "capacity", "available", "seats", "slots", "inventory", "places", "spots"})
FREE_TEXT = frozenset({
    "name", "title", "description", "body", "text", "comment", "note", "notes", "summary", "message", "content",
    "label", "subject", "reason", "bio", "memo",
})  # fmt: skip
KEYS = frozenset({"id", "code", "sku", "slug", "key", "username", "login", "number", "ref", "reference", "isbn", "tag"})
MONEY = frozenset({"amount", "price", "cost", "balance", "budget", "total", "fee"})

_BASE64 = re.compile("base ?64", re.IGNORECASE)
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
    "phone": ["+120255501${digits(2)}", "20255501${digits(2)}"],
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
    "byte": ["c2FtcGxl", ONE_PIXEL_PNG],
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


def absent_key(schema: Schema) -> Any:
    """A well-formed key that nothing has. It is random, so that no record can have it by having a popular one."""
    if types_of(schema) & {"integer", "number"}:
        return ABSENT_NUMBER if fits(ABSENT_NUMBER, schema) else bounds(schema)[1] or ABSENT_NUMBER
    return "${uuid()}" if schema.get("format") == "uuid" else "${unique()}"


def fresh_key_like(key: str) -> str:
    if re.fullmatch(r"[0-9a-f-]{36}", key):
        return "${uuid()}"
    return "${digits(9)}" if key.isdecimal() else "${unique()}"


def is_key_name(name: str) -> bool:
    return not KEYS.isdisjoint(words(name)[-1:])


def samples_in(text: str) -> list[str]:
    """What a description or a refusal quotes, and its words that are shaped like keys or listed like constants."""
    quoted = re.findall(r"[`\"'\u201c\u2018\u00ab]([\w./:+@-]{1,60})[`\"'\u201d\u2019\u00bb]", text)
    shaped = [word for word in re.findall(r"\w[\w./-]*\w", text) if re.search(r"[A-Z].*\d\d", word)]
    listed = re.findall(r"\b([A-Z][A-Z_]{2,})(?=,| or [A-Z]{3})|(?<=[A-Z]{3} or )([A-Z][A-Z_]{2,})\b", text)
    return list(dict.fromkeys([*quoted, *shaped, *(first or last for first, last in listed)]))


def is_base64(schema: Schema) -> bool:
    return schema.get("format") == "byte" or _BASE64.search(str(schema.get("description", ""))) is not None


def in_formats_named(text: str) -> list[str]:
    """Values in the formats that a refusal speaks of, as "not an IP address" does."""
    named = words(_BASE64.sub("byte", text))
    return [value for word in dict.fromkeys(named) for value in _BY_NAME.get(word, [])][:3]


def looks_like_a_key(text: str) -> bool:
    """As opposed to a choice, such as `EUR` or `in_stock`."""
    return re.search(r"\d\d|@|[a-z]\.[a-z]|^[A-Z]{3,}-[A-Z\d]", text) is not None and " " not in text


def lookalikes(text: str) -> list[str]:
    """Fresh text in the shape of a sample, which may be the name of something real."""
    text = templates.escape(text)
    if "@" in text:
        return ["${unique()}@example.com"]
    if "://" in text:
        return [text.partition("://")[0] + "://example.com/${unique()}"]
    if re.fullmatch(r"([a-z0-9-]+\.)+[a-z]{2,}\.?", text):
        return ["${unique()}.example.com" + "." * text.endswith(".")]
    if re.fullmatch(r"\+?[\d ()-]{9,20}", text) and (text[0] == "+" or not text.isdecimal()):
        return _BY_NAME["phone"]
    if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text):
        return ["${uuid()}"]
    if re.search(r"\d\d", text):
        return list(dict.fromkeys(_with_fresh_digits(text, length) for length in (SAFE_DIGITS, 0)))
    last = list(re.finditer(r"[a-z]+|[A-Z]+", text))[-1:]
    # One random letter would often spell the key of an existing record.
    lengths = [(run, length) for run in last for length in (8, len(run[0])) if length > 1]
    calls = [(run, f"letters({length}){'.upper()' * run[0].isupper()}") for run, length in lengths]
    return [f"{text[: run.start()]}${{{call}}}{text[run.end() :]}" for run, call in calls]


def described(schema: Schema, description: str) -> Schema:
    """A parameter's schema with the parameter's own words."""
    return _merged(ByIdentity(schema), None, description) if description and "description" not in schema else schema


def with_branch(schema: Schema, branch: Schema) -> Schema:
    """A schema with one of its alternatives in place of them all."""
    return _merged(ByIdentity(schema), ByIdentity(branch), "")


@lru_cache(maxsize=16_384)
def _merged(held: ByIdentity, held_branch: ByIdentity | None, description: str) -> Schema:
    """Cached, since values and validators are cached by the identity of their schema."""
    if not held_branch:
        return {**held.schema, "description": description}
    branch = held_branch.schema
    rest = {key: value for key, value in held.schema.items() if key not in ("oneOf", "anyOf")}
    properties = properties_of(rest) | properties_of(branch)
    required = [*rest.get("required", ()), *branch.get("required", ())]
    return {**rest, **branch, **({"properties": properties, "required": required} if properties else {})}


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


def scale_of(name: str, schema: Schema) -> str | None:
    """`number`, `date`, `date-time` or `clock`, if the field's values have an order."""
    is_number = types_of(schema) & {"integer", "number"} or _holds_amount(name, schema)
    if is_number or "enum" in schema:
        return "number" if "enum" not in schema else None
    is_clock = "pattern" in schema and fits("10:00", schema) and not fits("word", schema)
    return time_kind(name, schema) or ("clock" if is_clock else None)


def moment(kind: str, days: int) -> str:
    """The template for a date or time so many days from now. Times are on the hour, as calendars prefer."""
    return f"${{today({days})}}" + ("T10:00:00Z" if kind == "date-time" else "")


def _holds_amount(name: str, schema: Schema) -> bool:
    """Money often travels as text."""
    is_named_so = "string" in types_of(schema) and not MONEY.isdisjoint(words(name)[-1:])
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
    if is_base64(schema):
        yield from _BY_NAME["byte"]
    by_name = [
        text for word in [*words(schema.get("format", "")), *parts[-1:], *parts] for text in _BY_NAME.get(word, [])
    ]
    yield from filter(is_fresh, by_name)
    quoted = samples_in(description)
    fresh = _fresh_texts(schema, stated)
    # An example that is shaped like a key may name a record or a recipient, so only its shape is used.
    keylike = [text for text in stated if isinstance(text, str) and looks_like_a_key(text)]
    stated = [text for text in stated if text not in keylike or text == schema.get("default")]
    shaped = [like for text in [*keylike, *filter(looks_like_a_key, quoted)] for like in lookalikes(text)]
    if (FREE_TEXT | KEYS) & set(parts[-1:]) or "unique" in description.lower():
        yield from [*shaped[: len(keylike)], *fresh[:1]]
    choices = templates.escape([text for text in quoted if not looks_like_a_key(text)])
    listed = choices[:2] if len(choices) > 1 else []  # one quoted word may be anything, but several are a choice
    yield from [*stated, *shaped[: len(keylike)], *by_name, *listed, *fresh[:1], *shaped, *choices]


def _fresh_texts(schema: Schema, stated: list[Any]) -> list[str]:
    """The first fresh template that the schema allows, else a constant that matches its pattern."""
    shortest, longest = int(schema.get("minLength", 1)), int(schema.get("maxLength", 10_000))
    shapes = [
        text
        for text in (*stated, templates.escape(matching_text(schema["pattern"])) if "pattern" in schema else None)
        if isinstance(text, str)
    ]
    lengths = dict.fromkeys(n for n in (10, longest, shortest, *map(len, shapes)) if shortest <= n <= min(longest, 500))
    # An example such as AB-1234 may show a format that the schema does not, so its look is kept if possible.
    alike = [_with_fresh_digits(text, SAFE_DIGITS) for text in stated if isinstance(text, str) and " " not in text]
    ideas = [*alike, "${unique()}", "${unique().upper()}"]
    ideas += [f"${{{call}}}" for n in lengths for call in (f"letters({n})", f"letters({n}).upper()", f"digits({n})")]
    ideas += [_with_fresh_digits(text, length) for length in (SAFE_DIGITS, 0) for text in shapes]
    ideas += [re.sub(r"[^\W_]+(?=[\W_]*$)", "${unique()}", text) for text in shapes if "$" not in text]
    return next(([idea] for idea in ideas if is_fresh(idea) and fits(idea, schema)), shapes)


def _with_fresh_digits(text: str, at_least: int) -> str:
    run = max(re.findall(r"\d{2,}", text), key=len, default=None)
    return text.replace(run, f"${{digits({max(len(run), at_least)})}}", 1) if run else text


def _whole(number: float | None) -> float | None:
    return int(number) if isinstance(number, float) and number.is_integer() else number
