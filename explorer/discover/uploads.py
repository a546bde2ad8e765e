"""Small files to upload, with those that the description or a refusal names first."""

from __future__ import annotations

from typing import Any

from explorer.core.text import words
from explorer.spec import media
from explorer.spec.schemas import Schema
from explorer.spec.values import ONE_PIXEL_PNG

_PDF = "%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n"
_FILES: dict[str, dict[str, Any]] = {
    "txt": {},
    "pdf": {"name": "sample.pdf", "type": "application/pdf", "content": _PDF},
    "png": {"name": "sample.png", "type": "image/png", "base64": ONE_PIXEL_PNG},
    "csv": {"name": "sample.csv", "type": "text/csv", "content": "name\nsample\n"},
    "json": {"name": "sample.json", "type": "application/json", "content": "{}"},
}


def is_upload(schema: Schema) -> bool:
    """Some generators describe an upload as the URL that it is later served from."""
    return media.is_file(schema) or schema.get("format") == "uri"


def uploads(said: str) -> list[dict[str, Any]]:
    spoken = {"png" if word == "image" else word for word in words(said)}
    return [_FILES[ending] for ending in sorted(_FILES, key=lambda ending: ending not in spoken)]
