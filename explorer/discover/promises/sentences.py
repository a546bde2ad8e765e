"""Finding the sentence that says something of an operation or a resource."""

from __future__ import annotations

import re

from explorer.apimap.model import Resource
from explorer.spec import prose
from explorer.spec.model import Operation

STEM = 5
REFUSAL = r"\b(?:4(?:00|09|22)|refus\w+|reject\w+|fails?|conflict|error)\b"


def sentences_of(operation: Operation) -> list[str]:
    return prose.sentences(prose.text_of(operation))


def says(operation: Operation, pattern: str) -> str | None:
    """The first sentence about an operation that matches."""
    return next((text for text in sentences_of(operation) if re.search(pattern, text, re.I)), None)


def about(operation: Operation, resource: Resource) -> list[str]:
    conflict = operation.responses.get("409")
    texts = [*sentences_of(operation), *([f"{conflict.description} (409)"] if conflict else [])]
    return [text for text in texts if re.search(rf"\b{stem(resource)}", text, re.I)]


def stem(resource: Resource) -> str:
    """Short enough that `subscription` also finds "subscribed"."""
    return re.escape(resource.label.rpartition(" ")[2][:STEM])


def names(text: str, name: str) -> bool:
    """Whether a sentence speaks of a field, in any spelling."""
    return re.search(rf"(?<!\w){spelt(name)}s?(?!\w)", text, re.I) is not None


def spelt(name: str) -> str:
    """A pattern for `dateOfBirth`, `date_of_birth` and "date of birth" alike."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+", name)
    return "[ _-]?".join(map(re.escape, parts or [name]))
