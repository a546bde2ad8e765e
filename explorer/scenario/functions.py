"""The functions that expressions may call, besides a few built-ins.

Exported tests carry a copy of this file's functions, so it imports only the standard library.
"""

import secrets
import string
import urllib.parse
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4


def unique(prefix: str = "") -> str:
    """Lower-case letters and digits that nothing else holds, starting with a letter."""
    return f"{prefix}x{secrets.token_hex(5)}"


def letters(length: int) -> str:
    """Random lower-case letters."""
    return "".join(secrets.choice(string.ascii_lowercase) for _ in range(length))


def digits(length: int) -> str:
    """Random digits, never with a leading zero."""
    return "".join(secrets.choice(string.digits[index == 0 :]) for index in range(length))


def uuid() -> str:
    """A random UUID."""
    return str(uuid4())


def today(days: int = 0) -> str:
    """The date so many days from now, as YYYY-MM-DD in UTC."""
    return (datetime.now(UTC).date() + timedelta(days=days)).isoformat()


def now(days: float = 0, seconds: float = 0) -> str:
    """The time so long from now, in RFC 3339 form."""
    return (datetime.now(UTC) + timedelta(days=days, seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def add_days(day: str, days: int) -> str:
    """The date so many days after an ISO date or time."""
    return (date.fromisoformat(day[:10]) + timedelta(days=days)).isoformat()


def timestamp(text: str) -> float:
    """An ISO date or time in seconds, so that times in different zones compare rightly."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def quote(value: object) -> str:
    """A value made safe for one path segment."""
    return urllib.parse.quote(str(value), safe="")
