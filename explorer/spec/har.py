"""Reading a HAR recording."""

import base64
from collections import Counter
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlsplit

from explorer.spec.parsing import mapping, prose, sequence
from explorer.spec.parts import kind_of
from explorer.spec.traffic import SampleRequest, credentials_sent, json_or_none, to_openapi, under_base


def from_har(har: dict[str, Any], base_path: str, warnings: list[str]) -> dict[str, Any]:
    """The API calls to the origin that got the most of them, as OpenAPI."""
    calls: list[tuple[str, SampleRequest]] = []
    for number, entry in enumerate(map(mapping, sequence(har["log"].get("entries"))), start=1):
        request, response = mapping(entry.get("request")), mapping(entry.get("response"))
        try:
            url = urlsplit(prose(request.get("url")))
        except ValueError:
            warnings.append(f"Skipped entry {number}: its URL is malformed.")
            continue
        if url.scheme in ("http", "https") and _is_api_call(request, response):
            origin = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
            calls.append((origin, _sample(request, response, url, base_path)))
    origins = [origin for origin, _ in Counter(origin for origin, _ in calls).most_common()] or [""]
    if len(origins) > 1:
        warnings.append(f"Kept the requests to {origins[0]}, and skipped those to {', '.join(origins[1:])}.")
    samples = [sample for origin, sample in calls if origin == origins[0]]
    return to_openapi(samples, origins[0].partition("://")[2], "", origins[0] + base_path.rstrip("/"))


def _is_api_call(request: dict[str, Any], response: dict[str, Any]) -> bool:
    """Pages, scripts, images and CORS preflights are the browser's business."""
    method = prose(request.get("method")).upper()
    if method in ("GET", "HEAD"):
        return kind_of(prose(mapping(response.get("content")).get("mimeType"))) == "json"
    return method.isalpha() and method not in ("OPTIONS", "CONNECT")


def _sample(request: dict[str, Any], response: dict[str, Any], url: SplitResult, base_path: str) -> SampleRequest:
    headers = _pairs(request.get("headers"))
    if cookies := _pairs(request.get("cookies")):
        headers["Cookie"] = ";".join(f"{name}={value}" for name, value in cookies.items())
    sample = SampleRequest(prose(request["method"]), under_base(url.path, base_path))
    sample.query = dict(parse_qsl(url.query))
    sample.credentials = credentials_sent(headers)
    _add_body(sample, mapping(request.get("postData")))
    status = response.get("status")
    if isinstance(status, int) and 100 <= status < 600:
        sample.answers.append((status, _json_content(mapping(response.get("content")))))
    return sample


def _add_body(sample: SampleRequest, posted: dict[str, Any]) -> None:
    sample.media_type = prose(posted.get("mimeType")).partition(";")[0]
    kind, text = kind_of(sample.media_type), prose(posted.get("text"))
    if kind == "json":
        sample.body = json_or_none(text)
    elif kind == "form":
        sample.body = dict(parse_qsl(text)) or _pairs(posted.get("params"))
    elif kind == "multipart":
        parts = [mapping(part) for part in sequence(posted.get("params"))]
        sample.body = _pairs([part for part in parts if "fileName" not in part])
        sample.files = list(_pairs([part for part in parts if "fileName" in part]))


def _json_content(content: dict[str, Any]) -> Any:
    text = prose(content.get("text"))
    if content.get("encoding") == "base64":
        try:
            text = base64.b64decode(text).decode()
        except ValueError:
            return None
    return json_or_none(text)


def _pairs(entries: Any) -> dict[str, str]:
    return {prose(entry.get("name")): prose(entry.get("value")) for entry in map(mapping, sequence(entries))}
