"""Putting untrusted text into Markdown.

Backslashes are not enough: trackers find mentions, links and issue numbers after they have parsed the Markdown.
They all leave code alone, so whatever is not an ordinary word goes into a code span.
"""

import re
from itertools import groupby

from explorer.core.text import one_line, printable

MAX_LENGTH = 1000

_WORD = re.compile(r"`[^`]+`\S*|\S+")
_ORDINARY_WORD = re.compile(
    r"""
    [("']*
    (?: `[^`]+`                              # is code already
      | (?![0-9a-f]{7,}\b)                   # would be taken for a commit
        [^\W_]+ (?: ['\u2019-][^\W\d_]+ )*   # no digit after a hyphen: GH-12 is an issue
    )
    [)"'.,;:?!]*
    """,
    re.VERBOSE | re.IGNORECASE,
)


def prose(text: str) -> str:
    """Text for the middle or the end of a line. At the start, `1.` would begin a list."""
    runs = groupby(_WORD.findall(one_line(text, MAX_LENGTH)), lambda word: bool(_ORDINARY_WORD.fullmatch(word)))
    return " ".join(" ".join(words) if is_ordinary else _bracketed_code(" ".join(words)) for is_ordinary, words in runs)


def _bracketed_code(text: str) -> str:
    """A bracket that was opened in the prose before it is closed in prose."""
    closes_one = text.endswith(")") and text.count(")") > text.count("(")
    return f"{code(text[:-1])})" if closes_one else code(text)


def code(text: str) -> str:
    line = one_line(text, MAX_LENGTH)
    ticks, padding = _longer_than_any(line, 1), " " * ("`" in line)
    return line and f"{ticks}{padding}{line}{padding}{ticks}"


def fenced(text: str, language: str) -> str:
    ticks = _longer_than_any(text, 3)
    return f"{ticks}{language}\n{printable(text).rstrip()}\n{ticks}"


def _longer_than_any(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
