"""The words that titles share."""

from __future__ import annotations

import re

from explorer.apimap.model import Field

MAX_TITLE = 300
_PLACES = {"body": "", "query": "the parameter ", "header": "the header ", "cookie": "the cookie "}


def input_name(field: Field) -> str:
    return f"{_PLACES[field.place]}`{field.label}`"


def sentence(text: str) -> str:
    """The names of resources come from the API, so "a item" has to be mended."""
    mended = re.sub(r"\b([Aa]) (?=`?(?:[aeio]|u[^\Wsnt]|un[^i]))", r"\1n ", text)
    return mended[:1].upper() + mended[1:]


def finding_title(fault: str, operation: str) -> str:
    return f"{sentence(fault)} ({operation})"


def rule_title(operation: str, must: str) -> str:
    return sentence(f"{operation} must {must}")[:MAX_TITLE]
