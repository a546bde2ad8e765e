"""Reading text files as people really save them."""

import codecs
from contextlib import suppress
from pathlib import Path

from explorer.core.errors import InputError

MEGABYTE = 1024 * 1024

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, what: str, limit: int = MEGABYTE) -> str:
    """The text of a user's file. `what` names the file's role in error messages."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise InputError(f"The {what} {path} is over the limit of {limit // MEGABYTE} MB. Is it the right file?")
    return decode_text(data, f"{what} {path}")


def decode_text(data: bytes, what: str) -> str:
    """Text in any usual encoding, without a byte-order mark and with plain newlines."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError(f"The {what} is not a text file. Save it as UTF-8 text.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    start = data[:200]
    if start[1::2].count(0) > len(start) // 4:
        return "utf-16-le"
    if start[::2].count(0) > len(start) // 4:
        return "utf-16-be"
    return "utf-8"


def write_text(path: Path, text: str, what: str) -> None:
    """Replace a file whole, so that a crash or a full disk leaves the old one."""
    draft = path.with_name(f".{path.name}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text, encoding="utf-8", newline="\n")
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise InputError(f"Cannot write the {what} {path}: {error.strerror}. Check space and permissions.") from None
