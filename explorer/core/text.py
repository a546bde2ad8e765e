"""Making untrusted text safe to show, and small helpers for wording."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache

from pydantic import ValidationError

# Control characters, lone surrogates, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with everything that could steer a terminal spelled out as an escape."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    line = printable(" ".join(text[: limit * 20].split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def words(name: str) -> list[str]:
    """The lower-case words of a name in snake_case, kebab-case or camelCase."""
    return list(_words(name))


@lru_cache(maxsize=8192)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+", name))


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean `{close[0]}`?" if close else ""


def problems(error: ValidationError, keys: Iterable[str] = ()) -> str:
    """Pydantic's complaints in plain words, without the input values, which may be secret."""
    lines = []
    for problem in error.errors(include_input=False)[:5]:
        place = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
        if problem["type"] == "extra_forbidden":
            lines.append(f"`{place}` is not a known key.{suggestion(str(problem['loc'][-1]), keys)}")
        elif problem["type"] == "missing":
            lines.append(f"`{place}` is missing.")
        else:
            message = problem["msg"].removeprefix("Value error, ").rstrip(".")
            message += "." * (not message.endswith("?"))
            lines.append(f"`{place}`: {message}" if place else message)
    return " ".join(dict.fromkeys(lines))
