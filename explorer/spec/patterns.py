"""Regular expressions as descriptions write them: in ECMAScript's dialect, or often in Java's."""

import random
import re
import string
from collections.abc import Callable
from functools import lru_cache
from itertools import islice

import jsonschema_rs
from rstr.xeger import Xeger

# With the default limit, a pattern that holds `\p{L}{1,255}` can be too large to compile.
ENGINE = jsonschema_rs.FancyRegexOptions(size_limit=100_000_000)

_TRIES = 30
_SPARE_REPEATS = 6  # how far a sample may go beyond the fewest repeats allowed
_MAX_REPEATS = 10_000
_MAX_CHOICES = 62

_PROPERTY = r"\\[pP](?:\{[^{}]+\}|[A-Z])"
_ESCAPE = rf"{_PROPERTY}|\\[ux]\{{\w+\}}|\\u[0-9a-fA-F]{{4}}|\\x[0-9a-fA-F]{{2}}|\\."
_TOKEN = re.compile(rf"\[(?:\[:\w+:\]|\\.|[^\]\\])*\]|{_ESCAPE}|\{{\d+(?:,\d*)?\}}|\(\?<(?![=!])|.", re.DOTALL)
_MEMBER = re.compile(rf"\[:\w+:\]|{_ESCAPE}|.", re.DOTALL)
_CLASS = re.compile(rf"{_PROPERTY}|\\[dDsSwW]|\[:\w+:\]")

# Java's names that the validator does not know or reads otherwise, as what goes between brackets.
_JAVA_CLASSES = {
    "Punct": r"\p{P}\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e",
    "XDigit": "0-9a-fA-F",
    "Blank": r"\p{Zs}\t",
    "InBasicLatin": r"\x00-\x7f",
    "InLatin-1Supplement": r"\x80-\xff",
    "javaLowerCase": r"\p{Ll}",
    "javaUpperCase": r"\p{Lu}",
    "javaLetter": r"\p{L}",
    "javaDigit": r"\p{Nd}",
    "javaLetterOrDigit": r"\p{L}\p{Nd}",
    "javaWhitespace": r"\p{White_Space}",
}
# A sample draws on the first of these that a class has any of, since plain text upsets the fewest servers.
_ALPHABETS = (string.ascii_letters + string.digits, "-_.", string.punctuation, " ")


def portable(pattern: str) -> str:
    """The same pattern in the dialect of the validator."""
    return "".join(map(_portable_token, _TOKEN.findall(pattern)))


def matches_whole(pattern: str, text: str) -> bool:
    """False, too, where the pattern or the text cannot be read."""
    search = _searcher(f"^(?:{pattern})$")
    try:
        return search is not None and search(text)
    except ValueError:
        return False


@lru_cache(maxsize=4096)
def matching_text(pattern: str) -> str | None:
    """A text that matches, the same each time. None if the pattern cannot be read, or none was found."""
    search = _searcher(pattern)
    if search is None:
        return None
    try:
        source = "".join(map(_sampling_token, _TOKEN.findall(pattern)))
        generator = Xeger(random.Random(0), star_plus_limit=_SPARE_REPEATS)
        for _ in range(_TRIES):  # the generator does not honour lookarounds
            text = generator.xeger(source)
            if text and search(text):
                return text
    except (re.error, LookupError, ValueError, TypeError, OverflowError, RecursionError):
        return None
    return "" if search("") else None


@lru_cache(maxsize=4096)
def _searcher(pattern: str) -> Callable[[str], bool] | None:
    try:
        return jsonschema_rs.Draft202012Validator({"pattern": portable(pattern)}, pattern_options=ENGINE).is_valid
    except ValueError:
        return None


def _portable_token(token: str) -> str:
    if token.startswith("[") and len(token) > 1:
        return f"[{_portable_members(token[1:-1])}]"
    if members := _java_members(token):
        return f"[^{members}]" if token.startswith(r"\P") else f"[{members}]"
    return token


def _portable_members(inside: str) -> str:
    members = _MEMBER.findall(inside)
    written = []
    for index, member in enumerate(members):
        neighbours = members[max(index - 1, 0) : index + 2]
        if member == "-" and any(map(_CLASS.fullmatch, neighbours)):
            written.append(r"\-")  # a class cannot be the end of a range
        elif member.startswith("[:"):
            name = member[2:-2].capitalize().replace("Xd", "XD")
            written.append(_JAVA_CLASSES.get(name, rf"\p{{{name}}}"))
        elif member.startswith(r"\p"):
            written.append(_java_members(member) or member)
        else:
            written.append(member)
    return "".join(written)


def _java_members(token: str) -> str | None:
    return _JAVA_CLASSES.get(token[3:-1]) if token.startswith((r"\p{", r"\P{")) else None


def _sampling_token(token: str) -> str:
    """A token in Python's dialect, with a class narrowed to plain characters and a repeat kept short."""
    if token == "(?<":
        return "(?P<"
    if token == r"\z":
        return "$"
    if repeat := re.fullmatch(r"\{(\d+)(,?)(\d*)\}", token):
        fewest = int(repeat[1])
        if fewest > _MAX_REPEATS:
            raise OverflowError(token)
        most = int(repeat[3] or _MAX_REPEATS) if repeat[2] else fewest
        return f"{{{fewest},{min(most, fewest + _SPARE_REPEATS)}}}"
    if token == "." or token.startswith(("[", r"\u{", r"\x{")) or _CLASS.fullmatch(token):
        return f"[{re.escape(_characters(token))}]"
    return token


@lru_cache(maxsize=1024)
def _characters(token: str) -> str:
    """Some of the characters that a class allows. The validator is asked, so that the two always agree."""
    allows = _searcher(f"^{token}$")
    if allows is None:
        raise LookupError(token)
    for alphabet in _ALPHABETS:
        if found := "".join(filter(allows, alphabet)):
            return found
    printable = filter(str.isprintable, map(chr, range(0xA1, 0x20000)))
    return "".join(islice(filter(allows, printable), _MAX_CHOICES))
