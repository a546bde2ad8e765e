"""The person's own documents and tests, cut into passages and searched in memory."""

from __future__ import annotations

import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from sqlite_utils import Database

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE, read_text
from explorer.core.secrets import MASK, is_secret_name
from explorer.core.text import one_line, words

MAX_FILES = 2_000
MAX_CHARACTERS = 20 * MEGABYTE
MAX_PASSAGE = 1_500
MIN_QUOTE = 12  # anything shorter is in most documents by chance
MAX_HITS = 50

_PROSE = {".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".feature", ".http", ".hurl"}
_CODE = {".py", ".js", ".mjs", ".jsx", ".ts", ".tsx", ".go", ".rb", ".java", ".kt", ".cs", ".php", ".rs", ".exs"}
_TEST_WORDS = {"test", "tests", "spec", "specs", "e2e", "cy"}
_VENDORED = {"node_modules", "vendor", "third_party", "site-packages", "venv", "dist", "build", "target", "__pycache__"}
_CREDENTIALS = re.compile(r"(^|\.)env(rc)?($|\.)|^(secrets?|credentials?)(\.|$)|^id_(rsa|ed25519)|\.(pem|key)$", re.I)
_ASSIGNMENT = re.compile(r"""\b([\w-]{3,40})(["']?[ \t]*[:=][ \t]*["'](?:Bearer |Basic )?)[^"'\s]{6,}(?=["'])""")

_HEADING = re.compile(
    r"^(?:(?P<fence>```|~~~)(?s:.*?)^(?P=fence)"  # passed over, since `#` starts a comment there
    r"|(?:#{1,6} +|={1,6} +| *(?:Feature|Scenario(?: Outline)?): *)(?P<marked>\S.*)"
    r"|(?P<underlined>\w.*)\n[=~^-]{3,} *$)",
    re.MULTILINE,
)
_TEST = re.compile(
    r"^[ \t]*(?:(?:async )?(?:def|func|public function) (?P<named>[Tt]est\w*)"
    r"""|(?:it|test)(?:\.\w+)?[ (]['"`](?P<described>[^'"`\n]+)"""
    r"|(?:@Test|\[(?:Fact|Test|Theory|TestMethod)\]|#\[(?:\w+::)?test\])[^(]{0,200}?(?P<annotated>\w+)\()",
    re.MULTILINE,
)
_EMPTY_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a all an and api as at be by can create delete do does for from get how id in is it its list me my new of on "
        "one or patch post put read rest show that the this to update v what when which with",
    )
)


class Endpoint(Protocol):
    """What is read of an operation, whose own class lies beside this layer."""

    method: str
    path: str
    summary: str
    operation_id: str


@dataclass(frozen=True)
class Passage:
    source: str  # the file, and the heading or test in it
    text: str
    is_code: bool = False


class Docs:
    def __init__(self, passages: Iterable[Passage] = (), skipped: Iterable[str] = ()) -> None:
        """`skipped` says, for each file of a folder that could not be read, why not."""
        self.skipped = list(skipped)
        self._passages: dict[str, Passage] = {}
        for passage in passages:
            self._passages.setdefault(plain_words(passage.text), passage)
        self._rows = list(self._passages.values())
        self._db = Database(memory=True)
        self._db.execute("create virtual table passages using fts5(source, text, tokenize = 'porter unicode61')")
        for row, passage in enumerate(self._rows):
            values = [row, _searchable(passage.source), _searchable(passage.text)]
            self._db.execute("insert into passages (rowid, source, text) values (?, ?, ?)", values)

    @classmethod
    def read(cls, paths: Sequence[str], mask: Callable[[str], str]) -> Docs:
        """A file that is named must be readable. One that is only found in a folder may be skipped."""
        passages: list[Passage] = []
        skipped: list[str] = []
        size = 0
        for count, (name, text) in enumerate((file for path in paths for file in _texts(path, skipped)), 1):
            size += len(text)
            if count > MAX_FILES or size > MAX_CHARACTERS:
                limits = f"{MAX_FILES:,} files or {MAX_CHARACTERS // MEGABYTE} MB"
                raise InputError(f"The docs are over the limit of {limits}. Give --docs only those about the API.")
            passages += _passages(mask(name), _ASSIGNMENT.sub(_without_credential, mask(text)))
        return cls(passages, skipped)

    def __len__(self) -> int:
        return len(self._rows)

    def about(self, operations: Sequence[Endpoint], room: int) -> list[Passage]:
        """Passages that name what the operations act on. Each operation's best comes before any one's second."""
        places: dict[int, list[tuple[int, float]]] = defaultdict(list)
        for query in dict.fromkeys(map(_query, operations)):
            for place, (row, rank) in enumerate(self._hits(query)):
                places[row].append((place, rank))
        return self._within(sorted(places, key=lambda row: min(places[row])), room)

    def search(self, text: str, room: int) -> list[Passage]:
        return self._within([row for row, _ in self._hits(_any_of(_telling(text)))], room)

    def source_of(self, quote: str) -> str | None:
        """Where these very words stand, whatever their spacing, case and emphasis."""
        if not (wanted := quoted_words(quote)):
            return None
        return next((passage.source for text, passage in self._passages.items() if wanted in text), None)

    def _hits(self, query: str) -> list[tuple[int, float]]:
        sql = "select rowid, bm25(passages, 3, 1) as score from passages where passages match ? order by score limit ?"
        return self._db.execute(sql, [query, MAX_HITS]).fetchall() if query else []

    def _within(self, rows: list[int], room: int) -> list[Passage]:
        chosen = []
        for passage in (self._rows[row] for row in rows):
            if (size := len(passage.source) + len(passage.text)) <= room:
                chosen.append(passage)
                room -= size
        return chosen


def _texts(place: str, skipped: list[str]) -> Iterator[tuple[str, str]]:
    path = Path(os.path.expanduser(place))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        if _CREDENTIALS.search(path.name):
            raise InputError(f"{path} looks like a file of credentials, and docs go to the model. Leave it out.")
        text = read_text(path, "docs file")
        if text.startswith("%PDF"):
            raise InputError(f"The docs file {path} is a PDF. Save it as text or Markdown.")
        yield path.name, text
        return
    files = list(_files_in(path))
    if not files:
        raise InputError(f"The docs folder {path} holds no Markdown, text or tests. Check the path.")
    for file in files:
        try:
            yield file.relative_to(path).as_posix(), read_text(file, "docs file")
        except InputError as error:
            skipped.append(str(error))


def _files_in(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _VENDORED)
        for file in (Path(folder, name) for name in sorted(names)):
            suffix, place = file.suffix.lower(), f"{root.resolve().name}/{file.relative_to(root)}"
            is_wanted = suffix in _PROSE or (suffix in _CODE and not _TEST_WORDS.isdisjoint(words(place)))
            is_private = file.name.startswith(".") or _CREDENTIALS.search(file.name) or file.is_symlink()
            if is_wanted and not is_private and file.is_file():
                yield file


def _without_credential(assignment: re.Match[str]) -> str:
    """Tests often hold credentials that the config knows nothing of."""
    return f"{assignment[1]}{assignment[2]}{MASK}" if is_secret_name(assignment[1]) else assignment[0]


def _passages(name: str, text: str) -> Iterator[Passage]:
    is_code = Path(name).suffix.lower() in _CODE
    marks = [mark for mark in (_TEST if is_code else _HEADING).finditer(text) if mark.lastgroup != "fence"]
    titles = ["", *(mark[mark.lastgroup or 0].strip("# ") for mark in marks)]
    starts = [0, *(mark.start() if is_code else mark.end() for mark in marks)]
    ends = [*(mark.start() for mark in marks), len(text)]
    for title, start, end in zip(titles, starts, ends, strict=True):
        source = one_line(f"{name} > {title}" if title else name)
        yield from (Passage(source, piece, is_code) for piece in _pieces(text[start:end]) if re.search(r"\w", piece))


def _pieces(section: str) -> Iterator[str]:
    """A long section is cut between paragraphs where it can be, else between lines, else between words."""
    piece = ""
    for paragraph in re.split(r"(?<=\n\n)", section):
        for part in [paragraph] if len(paragraph) <= MAX_PASSAGE else _short_lines(paragraph):
            if len(piece) + len(part) > MAX_PASSAGE:
                yield textwrap.dedent(piece).strip()
                piece = ""
            piece += part
    yield textwrap.dedent(piece).strip()


def _short_lines(paragraph: str) -> list[str]:
    return re.findall(rf".{{0,{MAX_PASSAGE - 1}}}(?:\n|\Z)|.{{1,{MAX_PASSAGE - 1}}} |.{{{MAX_PASSAGE}}}", paragraph)


def _query(operation: Endpoint) -> str:
    """The last name in the path, or the whole of the summary or id, must be there. Other words add to the rank."""
    segments = [named for part in operation.path.split("/") if "{" not in part and (named := _telling(part))]
    labels = [_telling(operation.summary), _telling(operation.operation_id)]
    subjects = [" AND ".join(f'"{word}"' for word in named) for named in (*segments[-1:], *labels) if named]
    others = [word for named in (*segments, *labels) for word in named] + [operation.method]
    return f"(({') OR ('.join(subjects)})) AND ({_any_of(others)})" if subjects else ""


def _any_of(terms: Iterable[str]) -> str:
    return " OR ".join(f'"{term}"' for term in dict.fromkeys(terms))


def _telling(text: str) -> list[str]:
    found = re.findall(r"[^\W_]+", _searchable(text).lower())
    return [word for word in found if word.rstrip("0123456789") not in _EMPTY_WORDS]


def _searchable(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)


def plain_words(text: str) -> str:
    unmarked = re.sub(r"[*`]|^ *>", "", text, flags=re.MULTILINE).translate(str.maketrans("‘’“”", "''\"\""))  # noqa: RUF001
    return " ".join(unmarked.casefold().split())


def quoted_words(quote: str) -> str:
    """Empty for a quote that is too short to tell its source."""
    words = plain_words(quote).strip("\"'.… ")
    return words if len(words) >= MIN_QUOTE else ""
