"""A finding's title, where its operation is shown apart or there is no room for it."""

from __future__ import annotations


def meaning_of(title: str, operation: str) -> str:
    """Without the operation at either end, so that it leads with what is wrong."""
    meaning = title.removesuffix(f" ({operation})")
    if operation and meaning.startswith((f"{operation} ", f"{operation}: ")):
        meaning = meaning.removeprefix(operation).lstrip(": ")
    return meaning[:1].upper() + meaning[1:] if meaning != title and meaning else title
