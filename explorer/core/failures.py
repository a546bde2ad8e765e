"""What a server error says of its cause: the exception, its message, and the top frame."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from pathlib import PureWindowsPath

import click

from explorer.core.json_paths import scalars_in
from explorer.core.text import one_line

MAX_READ = 400_000
MAX_TRACEBACK_LINES = 200
_NAME = r"(?:[\w$]+(?:\.|::|\\))*[A-Z]\w*(?:Error|Exception|NotExist|NotFound|Violation|Invalid\w+)|Error|panic"
_EXCEPTION = re.compile(rf"(?<![\w.])({_NAME})(?:: *|\n| +at /\S*\n)([^\n]*)")
_PYTHON_FRAME = re.compile(r'File "([^"]+)", line (\d+), in (\S+)')
_PYTHON_HEAD = "Traceback (most recent call last):"
_OTHER_FRAME = re.compile(r"([\w./\\:-]+\.(?:java|kt|js|mjs|ts|cs|rb|go|php|exs?|rs))(?::line |:|\()(\d+)")
_LIBRARY = re.compile(r"site-packages|dist-packages|node_modules|/lib/python|/gems/|/vendor/|^node:|/go/(src|pkg)/")
_TRACE = re.compile(
    r"Traceback \(most recent call last\)|\.java:(?=\d+\))|\.cs:line |/node_modules/|goroutine \d+ \[|\.rb:(?=\d+:in)"
)


@dataclass(frozen=True)
class Failure:
    exception: str
    message: str
    frame: str

    @property
    def key(self) -> str:
        """The same for one fault, whatever request met it."""
        without_values = re.sub(r"""(["'`]).*?\1|[\w-]*\d[\w-]*""", "#", self.message)
        return f"{self.exception} {self.frame or without_values[:120]}"

    def __str__(self) -> str:
        said = f"{self.exception}: {self.message}" if self.message else self.exception
        return f"{said} (at {self.frame})" if self.frame else said


def failure_in(body: str) -> Failure | None:
    """None for an answer that names no exception, as a framework's plain error page does not."""
    text = _text_of(body[:MAX_READ])
    frames = list(_PYTHON_FRAME.finditer(text))
    # Python names the exception after its frames, and other languages before them.
    found = _EXCEPTION.search(text, frames[-1].end()) if frames else None
    found = found or _EXCEPTION.search(text)
    if not found or (found[1] == "Error" and not _OTHER_FRAME.search(text)):
        return None
    places = [(frame[1], frame[2]) for frame in reversed(frames)] or _OTHER_FRAME.findall(text)
    own = [place for place in places if not _LIBRARY.search(place[0])] or places
    frame = f"{'/'.join(PureWindowsPath(own[0][0]).parts[-2:])}:{own[0][1]}" if own else ""
    return Failure(found[1], one_line(found[2]), frame)


def traceback_in(log: str) -> str:
    """The last stack trace in a stretch of a log, from its first line to its last."""
    lines = "\n".join(map(_text_of, click.unstyle(log).splitlines())).splitlines()  # a line may be JSON
    if heads := [index for index, line in enumerate(lines) if _PYTHON_HEAD in line]:
        rest = lines[heads[-1] + 1 :]
        frames = [index for index, line in enumerate(rest) if _PYTHON_FRAME.search(line)]
        depth = _indent(rest[frames[-1]]) if frames else 0
        ends = [index for index in range(frames[-1], len(rest)) if _indent(rest[index]) < depth] if frames else []
        return "\n".join([_PYTHON_HEAD, *rest[: ends[0] + 1][-MAX_TRACEBACK_LINES:]]) if ends else ""
    frames = [index for index, line in enumerate(lines) if _OTHER_FRAME.search(line)]
    heads = [index for index in range(frames[-1] + 1) if _EXCEPTION.search(f"{lines[index]}\n")] if frames else []
    return "\n".join(lines[heads[-1] : frames[-1] + 1][:MAX_TRACEBACK_LINES]) if heads else ""


def without_libraries(traceback: str) -> str:
    """Python's, with only the project's own frames and the one that raised."""
    head, *frames = re.split(r'\n(?=[ |]*File ")', traceback)
    own = [frame for frame in frames[:-1] if not _LIBRARY.search(frame.partition("\n")[0])]
    return "\n".join([head, *own, *frames[-1:]])


def line_at_fault(traceback: str) -> str:
    """The same for one fault. One that is raised inside a library goes by its message too."""
    if not (failure := failure_in(traceback + "\n")):
        return ""
    innermost = [frame[1] for frame in _PYTHON_FRAME.finditer(traceback)][-1:]
    innermost = innermost or [place for place, _ in _OTHER_FRAME.findall(traceback)][:1]
    is_in_library = any(map(_LIBRARY.search, innermost))
    opening = re.split(r"[<{\[]", failure.message)[0]  # what follows a bracket is data
    return f"{failure.key} {replace(failure, frame='', message=opening).key}" if is_in_library else failure.key


def _indent(line: str) -> int:
    """Python draws a margin around the members of an exception group."""
    return len(line) - len(line.lstrip(" |"))


def trace_mark_in(body: str) -> str | None:
    """The words by which a body is seen to hold a stack trace."""
    found = _TRACE.search(body)
    return found[0] if found else None


def is_html(body: str) -> bool:
    return body.lstrip()[:20].lower().startswith(("<!doctype html", "<html"))


def visible_text(html: str) -> str:
    reader = _TextReader()
    reader.feed(html)
    return "\n".join(filter(None, (line.strip() for line in "".join(reader.parts).splitlines())))


def _text_of(body: str) -> str:
    if is_html(body):
        return visible_text(body)
    with suppress(ValueError, RecursionError):
        return "\n".join(str(value) for _, value in reversed(list(scalars_in(json.loads(body))))) + "\n"
    return body


class _TextReader(HTMLParser):
    _HIDDEN = ("style", "script")
    _INLINE = ("span", "code", "em", "cite", "b", "i", "a", "strong", "small")

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._is_hidden = tag in self._HIDDEN
        self.parts.append("" if tag in self._INLINE else "\n")

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        self.parts.append("" if tag in self._INLINE else "\n")

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            self.parts.append(data)
