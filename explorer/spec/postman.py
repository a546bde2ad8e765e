"""Reading a Postman 2.0 or 2.1 collection."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from explorer.core.text import one_line, words
from explorer.scenario.encoding import JSON, MULTIPART
from explorer.spec.parsing import mapping, prose, sequence
from explorer.spec.parts import FORM
from explorer.spec.postman_environment import read_environment
from explorer.spec.postman_json import VARIABLE, read_example, read_shape
from explorer.spec.samples import may_be_secret
from explorer.spec.traffic import SampleRequest, credentials_sent, json_or_none, looks_like_id, to_openapi, under_base

Node = dict[str, Any]

# Not urlsplit: any part of a collection's URL may be a {{variable}}.
_URL = re.compile(r"(?P<scheme>[^/?#]*://)?([^/?#]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)\??(?P<query>[^#]*)")
_AFTER_BASE = re.compile(r"^{{[^{}]+}}(?=[A-Za-z])")  # a base URL that ends in a slash
_LANGUAGES = {"json": JSON, "xml": "application/xml"}
_FORMS = {"urlencoded": FORM, "formdata": MULTIPART}
_UNREAD_BODIES = {"graphql": "are GraphQL", "file": "are files", "raw": "are not valid JSON"}


def from_postman(collection: Node, base_path: str, environment: str | None, warnings: list[str]) -> Node:
    """The collection's requests as OpenAPI. Its scripts are never run."""
    entries = [*sequence(collection.get("variable")), *(read_environment(environment) if environment else [])]
    variables = _pairs(entries)
    hidden = _pairs([entry for entry in map(mapping, entries) if entry.get("type") == "secret"])
    plain = {name: value for name, value in variables.items() if value and not (may_be_secret(name) or name in hidden)}
    plain = {name: _filled(value, plain) for name, value in plain.items()}  # one may name another
    secrets = [value for name, value in variables.items() if name not in plain and value not in ("true", "false")]
    samples, servers = [], Counter[str]()
    unread: dict[str, list[str]] = {}  # the requests whose body is left out, by its mode
    for item, folders, auth in _requests(collection, [], {}):
        request = item["request"] if isinstance(item["request"], dict) else {"url": item["request"]}
        url = _URL.match(_AFTER_BASE.sub(r"\g<0>/", _url_text(request.get("url"))))
        if not url or not url[0]:
            warnings.append(f"Skipped the request {prose(item.get('name'))}: it has no URL.")
            continue
        servers.update(filter(None, [_server(url, plain)]))
        sample = _sample(item, request, url, plain)
        sample.path, sample.tags = under_base(sample.path, base_path), folders
        auth = mapping(request.get("auth")) or auth
        if sample.credentials is not None or auth.get("type", "noauth") != "noauth":
            sample.credentials = (sample.credentials or []) + _auth_secrets(auth) + secrets
        samples.append(sample)
        if sample.body is None and (mode := _mode_sent(request)):
            unread.setdefault(mode, []).append(sample.summary or f"{sample.method} {sample.path}")
    warnings += [_bodies_left_out(mode, names) for mode, names in unread.items()]
    if len(servers) > 1:
        warnings.append(f"The collection calls {', '.join(servers)}. Exclude the requests that are not to this API.")
    info, server = mapping(collection.get("info")), max(servers, key=servers.__getitem__, default="")
    return to_openapi(samples, prose(info.get("name")), _description(info), server)


def _bodies_left_out(mode: str, requests: list[str]) -> str:
    reason = _UNREAD_BODIES.get(mode, f"have the unknown mode {mode}")
    return f"Left out the bodies that {reason}, in the requests: {one_line(', '.join(requests))}."


def _requests(folder: Node, names: list[str], auth: Node) -> Iterator[tuple[Node, list[str], Node]]:
    """Each with the names of its folders, the innermost first."""
    auth = mapping(folder.get("auth")) or auth
    for item in map(mapping, sequence(folder.get("item"))):
        if "request" in item:
            yield item, names, auth
        else:
            yield from _requests(item, [prose(item.get("name")), *names], auth)


def _url_text(url: Any) -> str:
    if not isinstance(url, dict) or prose(url.get("raw")):
        return prose(mapping(url).get("raw", url))
    host = prose(url.get("host")) or ".".join(map(prose, sequence(url.get("host"))))
    path = prose(url.get("path")) or "/".join(map(prose, sequence(url.get("path"))))
    return f"{host}/{path.removeprefix('/')}" if host or path else ""


def _server(url: re.Match[str], variables: dict[str, str]) -> str:
    filled = _URL.match(_filled((url["scheme"] or "") + url["host"], variables))
    if not filled or not filled["host"] or "{{" in filled[0]:
        return ""
    return f"{filled['scheme'] or 'http://'}{filled['host']}{filled['path']}"


def _sample(item: Node, request: Node, url: re.Match[str], variables: dict[str, str]) -> SampleRequest:
    path = re.sub(r"(?<=/):([\w-]+)", r"{\1}", VARIABLE.sub(partial(_in_path, variables), url["path"]))
    sample = SampleRequest(prose(request.get("method")) or "GET", path, prose(item.get("name")))
    sample.description = _description(request) or _description(item)
    listed = mapping(request.get("url")).get("query")
    query = _pairs(listed) if listed else dict(parse_qsl(url["query"]))
    sample.query = {name: _filled(value, variables) for name, value in query.items()}
    sample.credentials = credentials_sent(_pairs(request.get("header")))
    _add_body(sample, request, variables)
    for response in map(mapping, sequence(item.get("response"))):
        if isinstance(response.get("code"), int):
            sample.answers.append((response["code"], json_or_none(prose(response.get("body")))))
    return sample


def _in_path(variables: dict[str, str], found: re.Match[str]) -> str:
    """A variable is part of the route if it holds a version, several segments, or a word that leads the path."""
    name, value = found[1], variables.get(found[1], "").strip("/")
    is_word = re.fullmatch(r"[\w.-]+", value) and not looks_like_id(value) and words(name)[-1:] != ["id"]
    is_route = re.fullmatch(r"v\d[\w.]*|[\w.-]+(/[\w.-]+)+", value) or (is_word and found.start() == 1)
    return value if is_route else f"{{{name}}}"


def _declared_type(request: Node, variables: dict[str, str]) -> str:
    headers = {name.lower(): value for name, value in _pairs(request.get("header")).items()}
    declared = _filled(headers.get("content-type", ""), variables).partition(";")[0].strip()
    language = mapping(mapping(mapping(request["body"]).get("options")).get("raw")).get("language")
    return declared if "/" in declared else _LANGUAGES.get(prose(language), "")


def _mode_sent(request: Node) -> str:
    """Empty if Postman would send no body."""
    body = mapping(request.get("body"))
    mode = prose(body.get("mode"))
    content = prose(body.get(mode)) if mode == "raw" else body.get(mode)
    return mode if content and body.get("disabled") is not True else ""


def _add_body(sample: SampleRequest, request: Node, variables: dict[str, str]) -> None:
    body, mode = mapping(request.get("body")), _mode_sent(request)
    if mode in _FORMS:
        fields = [mapping(field) for field in sequence(body[mode])]
        texts = _pairs([field for field in fields if field.get("type") != "file"])
        sample.media_type = _FORMS[mode]
        sample.body = {name: _filled(value, variables) for name, value in texts.items()}
        sample.files = [name for name in _pairs(fields) if name not in texts]
    elif mode == "raw":
        raw = prose(body["raw"])
        sample.body = read_example(raw, variables)
        sample.shape = read_shape(raw, variables)
        apparent_type = JSON if raw[0] in "{[" or sample.body is not None else "text/plain"
        sample.media_type = _declared_type(request, variables) or apparent_type


def _auth_secrets(auth: Node) -> list[str]:
    settings = auth.get(prose(auth.get("type")))
    values = mapping(settings) or _pairs(settings)
    names = [name for name in values if name == "value" or (may_be_secret(name) and name != "addTokenTo")]
    return [prose(values[name]) for name in names]


def _filled(text: str, variables: dict[str, str]) -> str:
    return VARIABLE.sub(lambda found: variables.get(found[1], found[0]), text)


def _description(node: Node) -> str:
    description = node.get("description")
    return prose(mapping(description).get("content", description))


def _pairs(entries: Any) -> dict[str, str]:
    keyed = [entry for entry in map(mapping, sequence(entries)) if prose(entry.get("key"))]
    in_use = [entry for entry in keyed if entry.get("disabled") is not True and entry.get("enabled") is not False]
    return {prose(entry["key"]): _as_text(entry.get("value")) for entry in in_use}


def _as_text(value: Any) -> str:
    """As Postman writes it into a request: `true`, where Python would write `True`."""
    return json.dumps(value) if isinstance(value, bool | list | dict) else prose(value)
