"""Reading text files as people really save them."""

from contextlib import suppress
from pathlib import Path

import chardet

from explorer.core.errors import InputError

MEGABYTE = 1024 * 1024

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_bytes(path: Path, what: str, limit: int = MEGABYTE) -> bytes:
    """`what` names the file's role in error messages."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise InputError(f"The {what} {path} is over the limit of {limit // MEGABYTE} MB. Is it the right file?")
    return data


def read_text(path: Path, what: str, limit: int = MEGABYTE) -> str:
    return decode_text(read_bytes(path, what, limit), f"{what} {path}")


def decode_text(data: bytes, what: str) -> str:
    """Text in any usual encoding, without a byte-order mark and with plain newlines."""
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    text = data.decode(encoding or "utf-8", errors="replace")
    if "\0" in text:
        raise InputError(f"The {what} is not a text file. Save it as UTF-8 text.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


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
