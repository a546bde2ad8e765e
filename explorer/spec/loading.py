"""Loading a description from a file or URL, and finding one on a server."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE, decode_text, read_text
from explorer.spec.model import Description
from explorer.spec.parsing import MAX_BYTES, mapping, parse, prose
from explorer.spec.references import bundle

Fetch = Callable[[str], bytes]
"""Returns the body at a URL, or raises InputError."""

USUAL_PLACES = (
    "openapi.json",
    "openapi.yaml",
    "openapi.yml",
    "swagger.json",
    "swagger.yaml",
    "v3/api-docs",
    "v2/api-docs",
    "api-docs",
    "api-json",
    "openapi",
    "docs/openapi.json",
    "docs/openapi.yaml",
    "api/openapi.json",
    "api/schema/",
    "swagger/v1/swagger.json",
    "swagger/doc.json",
    "openapi/v1.json",
    "q/openapi",
    ".well-known/openapi.json",
)


def load(source: str, fetch: Fetch) -> Description:
    """The description in a file or at an http(s) URL."""
    files = _Files(fetch)
    if source.lower().startswith(("http://", "https://")):
        return _describe(files.download(source), source, source, files)
    path = Path(source).expanduser()
    return _describe(files.open(path), source, path.resolve().as_uri(), files)


def discover(base_url: str, fetch: Fetch) -> Description | None:
    """The first description with operations in the usual places, under the base URL and then its origin."""
    base = urlsplit(base_url)
    origin = f"{base.scheme}://{base.netloc}"
    for root in dict.fromkeys((origin + base.path.rstrip("/"), origin)):
        for place in USUAL_PLACES:
            try:
                description = load(f"{root}/{place}", fetch)
            except InputError:
                continue
            if description.operations:
                return description
    return None


class _Files:
    """Reads the files of one description, which share one limit on size."""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._size = 0

    def open(self, path: Path) -> Any:
        text = read_text(path, "API description", MAX_BYTES)
        self._count(len(text), str(path))
        return parse(text, str(path))

    def download(self, url: str) -> Any:
        data = self._fetch(url)
        self._count(len(data), url)
        return parse(decode_text(data, f"API description {url}"), url)

    def referenced(self, url: str) -> Any:
        parts = urlsplit(url)
        if parts.scheme != "file":
            return self.download(url)
        path = Path(url2pathname(parts.path))
        # What is read is stored with the session, so a reference must not reach keys or devices.
        if path.suffix.lower() not in (".json", ".yaml", ".yml"):
            raise InputError("only .json, .yaml and .yml files are read.")
        return self.open(path)

    def _count(self, size: int, source: str) -> None:
        self._size += size
        if self._size > MAX_BYTES:
            raise InputError(
                f"{source} takes the API description over the limit of {MAX_BYTES // MEGABYTE} MB. "
                "Is it the right file?"
            )


def _describe(data: Any, source: str, location: str, files: _Files) -> Description:
    document, warnings = _as_openapi(data, source)
    warnings += bundle(document, location, files.referenced)
    return Description(document, source, warnings)


def _as_openapi(data: Any, source: str) -> tuple[dict[str, Any], list[str]]:
    document = mapping(data)
    version = prose(document.get("openapi", document.get("swagger", document.get("swaggerVersion"))))
    if version.partition(".")[0] in ("2", "3"):
        if not isinstance(document.get("paths") or {}, dict):
            raise InputError(f"`paths` in {source} is not an object. Map each path to its operations.")
        return document, []
    if version:
        raise InputError(f"{source} is of version {version[:20]}. Convert it to Swagger 2.0 or OpenAPI 3.")
    raise InputError(
        f"{source} is not an API description: it has no `openapi` or `swagger` version. "
        "Give an OpenAPI file, a Postman 2 collection, a HAR file or a JSON Schema."
    )
