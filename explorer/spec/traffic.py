"""Writing an OpenAPI document from sample requests."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from explorer.core.errors import InputError
from explorer.core.naming import singular
from explorer.scenario.encoding import JSON
from explorer.spec.openapi import INFERRED, NAMED_REQUESTS
from explorer.spec.parsing import check_depth
from explorer.spec.routing import PLACEHOLDER
from explorer.spec.samples import UUID, Scrubber, infer, may_be_secret, secrets_in

_NOTE = "Inferred from sample requests: the types are those that were seen, and no limits are known."
_ID = re.compile(
    rf"\d+|{UUID.pattern}|(?=.*\d)[0-9a-f]{{8,}}|[a-z]+[_-]\d{{2,}}|(?=(.*?\d){{3}})[\w.=-]{{12,}}|.+(@|%40).+|eyJ.+",
    re.IGNORECASE,
)


@dataclass
class SampleRequest:
    """One request, and the JSON bodies that answered it by status.

    `path` may already hold `{placeholders}`. `credentials` is None where the request carried none.
    """

    method: str
    path: str
    summary: str = ""
    description: str = ""
    tags: list[str] = field(default_factory=list)
    query: dict[str, str] = field(default_factory=dict)
    media_type: str = ""
    body: Any = None
    shape: Any = None  # the body with stand-ins for the values that it lacks, which show only their types
    files: list[str] = field(default_factory=list)
    credentials: list[str] | None = None
    answers: list[tuple[int, Any]] = field(default_factory=list)


def json_or_none(text: str) -> Any:
    try:
        value = json.loads(text, strict=False, parse_constant=lambda _: None)
        check_depth(value, "A sample")
    except (ValueError, RecursionError, InputError):
        return None
    return value


def credentials_sent(headers: dict[str, str]) -> list[str] | None:
    """The secret parts of headers such as `Authorization: Bearer x` and `Cookie: a=x; b=y`."""
    values = [value for name, value in headers.items() if may_be_secret(name)]
    if not values:
        return None
    return [re.split(r"[ =]", part.strip(), maxsplit=1)[-1] for value in values for part in value.split(";")]


def looks_like_id(segment: str) -> bool:
    return _ID.fullmatch(segment) is not None


def under_base(path: str, base_path: str) -> str:
    """A recorded path without the part that the base URL already holds."""
    base = base_path.rstrip("/")
    return (path[len(base) :] or "/") if f"{path}/".startswith(f"{base}/") else path


def to_openapi(samples: list[SampleRequest], title: str, about: str, server: str) -> dict[str, Any]:
    """Requests that differ only in their ids become one operation."""
    scrubber = Scrubber(secret for sample in samples for secret in _secrets(sample))
    credentials = {secret for sample in samples for secret in sample.credentials or ()}
    templates: dict[str, str] = {}
    groups: dict[tuple[str, str], list[SampleRequest]] = {}
    for sample in samples:
        template = _template(sample.path, credentials)
        template = templates.setdefault(PLACEHOLDER.sub("{}", template), template)
        groups.setdefault((template, sample.method.upper()), []).append(sample)
    paths: dict[str, Any] = {}
    for (template, method), group in groups.items():
        item = paths.setdefault(template, {"additionalOperations": {}})
        item["additionalOperations"][method] = _operation(group, scrubber)
    info = {"title": title, "description": f"{scrubber.text(about)}\n\n{_NOTE}"}
    return {"openapi": "3.2.0", INFERRED: True, "info": info, "servers": [{"url": server}], "paths": paths}


def _secrets(sample: SampleRequest) -> list[str]:
    bodies = [sample.query, sample.body, *(body for _, body in sample.answers)]
    return (sample.credentials or []) + secrets_in(bodies)


def _template(path: str, credentials: set[str]) -> str:
    segments: list[str] = []
    for segment in path.removeprefix("/").split("/"):
        # What follows a semicolon is often a session id.
        segment = segment.partition(";")[0]
        if looks_like_id(segment) or (len(segment) >= 8 and segment in credentials):
            name = _id_name(segments[-1] if segments else "")
            segment = f"{{{name}{len(segments) if f'{{{name}}}' in segments else ''}}}"
        segments.append(segment)
    return "/" + "/".join(segments)


def _id_name(collection: str) -> str:
    if not re.fullmatch(r"[\w-]+", collection):
        return "id"
    return f"{singular(collection).replace('-', '_')}_id"


def _operation(group: list[SampleRequest], scrubber: Scrubber) -> dict[str, Any]:
    # A request that was refused shows what the API does not take.
    accepted = [each for each in group if not each.answers or min(s for s, _ in each.answers) < 400]
    first = (accepted or group)[0]
    query = {name: value for each in reversed(accepted) for name, value in each.query.items()}
    operation = {
        "summary": scrubber.text(first.summary),
        "description": scrubber.text(first.description),
        "tags": first.tags,
        NAMED_REQUESTS: [scrubber.text(each.summary) for each in group if each.summary],
        "parameters": [
            {"name": name, "in": "query", "schema": _query_schema(value, scrubber)}
            for name, value in query.items()
            if not may_be_secret(name) and scrubber.text(name) == name
        ],
        "requestBody": _request_body([each for each in accepted if each.media_type], scrubber),
        "responses": _responses(group),
    }
    # Clients send credentials everywhere, so only their absence proves anything.
    if any(each.credentials is None and not any(map(may_be_secret, each.query)) for each in accepted):
        operation["security"] = []
    return operation


def _query_schema(text: str, scrubber: Scrubber) -> dict[str, Any]:
    parsed = json_or_none(text)
    value = parsed if isinstance(parsed, int | float) else text
    return infer([value]) | {"example": value if text and scrubber.value(text) else None}


def _request_body(group: list[SampleRequest], scrubber: Scrubber) -> dict[str, Any]:
    if not group:
        return {}
    media_type = group[0].media_type
    samples = [each for each in group if each.media_type == media_type and each.body is not None]
    schema = infer([each.shape or each.body for each in samples])
    for name in (name for each in group for name in each.files):
        schema.setdefault("properties", {})[name] = {"type": "string", "format": "binary"}
    example = scrubber.value(samples[0].body) if samples else None
    return {"content": {media_type: {"schema": schema, "example": example or None}}}


def _responses(group: list[SampleRequest]) -> dict[str, Any]:
    bodies: dict[int, list[Any]] = {}
    for status, body in (answer for each in group for answer in each.answers):
        bodies.setdefault(status, []).extend([] if body is None else [body])
    return {
        str(status): {"content": {JSON: {"schema": infer(seen)}}} if seen else {}
        for status, seen in sorted(bodies.items())
    }
