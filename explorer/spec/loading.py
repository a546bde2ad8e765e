"""Loading a description from a file or URL, and finding one on a server."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE, decode_text, read_text
from explorer.spec.har import from_har
from explorer.spec.model import Description
from explorer.spec.parsing import FORMATS, MAX_BYTES, mapping, parse, prose
from explorer.spec.postman import from_postman
from explorer.spec.references import bundle
from explorer.spec.single import EXAMPLE, from_single_operation
from explorer.spec.slips import slips_in
from explorer.spec.withholding import drop_secret_samples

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


def load(source: str, fetch: Fetch, base_url: str = "", environment: str | None = None) -> Description:
    """The description in a file or at an http(s) URL.

    A recording holds whole paths; given the API's `base_url`, they are made relative to it. `environment` is the
    path of a Postman environment.
    """
    files = _Files(source, fetch)
    warnings: list[str] = []
    document = _as_openapi(files, urlsplit(base_url).path, environment, warnings)
    warnings += bundle(document, files.location, files.referenced)
    drop_secret_samples(document)
    warnings += slips_in(document)
    return Description(document, source, warnings)


def discover(base_url: str, fetch: Fetch, environment: str | None = None) -> Description | None:
    """The first description with operations in the usual places, under the base URL and then its origin."""
    base = urlsplit(base_url)
    origin = f"{base.scheme}://{base.netloc}"
    for root in dict.fromkeys((origin + base.path.rstrip("/"), origin)):
        for place in USUAL_PLACES:
            try:
                description = load(f"{root}/{place}", fetch, environment=environment)
            except InputError:
                continue
            if description.operations:
                return description
    return None


class _Files:
    """Reads the files of one description, which share one place and one limit on size."""

    def __init__(self, source: str, fetch: Fetch) -> None:
        self._is_remote = source.lower().startswith(("http://", "https://"))
        self._path = Path(source).expanduser() if source.startswith("~/") else Path(source)
        self._fetch = fetch
        self._size = 0
        self.source = source
        self.location = source if self._is_remote else self._path.absolute().as_uri()

    def main(self) -> Any:
        return self._download(self.source) if self._is_remote else self._open(self._path)

    def referenced(self, reference: str) -> Any:
        try:
            url = urlsplit(urljoin(self.location, reference))
            is_nearby = url[:2] == urlsplit(self.location)[:2]
        except ValueError:
            is_nearby = False
        if not is_nearby:
            raise InputError(f"{reference} is not in the same place as the description. Copy it there.")
        if self._is_remote:
            return self._download(url.geturl())
        path = Path(url2pathname(url.path))
        # What is read is stored with the session, so a reference must not reach keys or devices.
        if path.suffix.lower() not in (".json", ".yaml", ".yml"):
            raise InputError(f"{path} is not a .json, .yaml or .yml file. Rename it.")
        return self._open(path)

    def _open(self, path: Path) -> Any:
        text = read_text(path, "API description", MAX_BYTES)
        self._count(len(text), str(path))
        return parse(text, str(path))

    def _download(self, url: str) -> Any:
        data = self._fetch(url)
        self._count(len(data), url)
        return parse(decode_text(data, f"API description {url}"), url)

    def _count(self, size: int, source: str) -> None:
        self._size += size
        if self._size > MAX_BYTES:
            raise InputError(
                f"{source} takes the API description over the limit of {MAX_BYTES // MEGABYTE} MB. "
                "Is it the right file?"
            )


def _as_openapi(files: _Files, base_path: str, environment: str | None, warnings: list[str]) -> dict[str, Any]:
    document, source = mapping(files.main()), files.source
    version = prose(document.get("openapi", document.get("swagger", document.get("swaggerVersion"))))
    # Postman's own API wraps a collection in an object.
    collection = mapping(document.get("collection")) or document
    if not version and "info" in collection and "item" in collection:
        return from_postman(collection, base_path, environment, warnings)
    if environment:
        warnings.append(f"Ignored the environment {environment}: it applies only to a Postman collection.")
    if version:
        if version.partition(".")[0] not in ("2", "3"):
            raise InputError(f"{source} is of version {version[:20]}. Convert it to Swagger 2.0 or OpenAPI 3.")
        if not isinstance(document.get("paths") or {}, dict):
            raise InputError(f"`paths` in {source} is not an object. Map each path to its operations.")
        return document
    if "entries" in mapping(document.get("log")):
        return from_har(document, base_path, warnings)
    if "operation" in document:
        return from_single_operation(document, source, files.referenced)
    raise InputError(f"{source} {_what_it_is(document)}")


def _what_it_is(document: dict[str, Any]) -> str:
    if "paths" in document:
        return "has no `openapi` or `swagger` version. Add one, such as `openapi: 3.1.0`."
    if "$schema" in document or "properties" in document:
        return f"is a JSON Schema, which names no operation. Give a file like this instead: {EXAMPLE}"
    if "values" in document and "name" in document:
        return "is a Postman environment. Give the collection with --spec, and this file with --environment."
    if "requests" in document and "order" in document:
        return "is a Postman 1 collection. Export it again as version 2.1."
    return f"is not an API description. {FORMATS}"
