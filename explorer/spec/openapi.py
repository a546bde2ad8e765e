"""Reading the parts of a Swagger 2 or OpenAPI 3 document."""

import re
from collections.abc import Iterable
from typing import Any, get_args

from explorer.spec.normalising import Normaliser
from explorer.spec.parsing import mapping, prose, sequence
from explorer.spec.parts import Body, DocumentedResponse, Location, Parameter, Security, SecurityScheme, kind_of
from explorer.spec.references import References
from explorer.spec.routing import PLACEHOLDER
from explorer.spec.schemas import Schema, types_of

Node = dict[str, Any]

JSON = "application/json"
# Marks a document whose schemas were guessed from samples.
INFERRED = "x-inferred"
NAMED_REQUESTS = "x-explorer-requests"

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_LOCATIONS = get_args(Location)
_WILDCARDS = ("*/*", "application/*", "application/*+json")
_KINDS_BY_PREFERENCE = ("json", "form", "multipart", "text")
_DELIMITERS = {"ssv": " ", "spaceDelimited": " ", "tsv": "\t", "pipes": "|", "pipeDelimited": "|"}


class OpenApi:
    """One self-contained document. Whatever is malformed reads as absent."""

    def __init__(self, document: Node) -> None:
        self._document = document
        self._is_swagger = "swagger" in document
        references = References(document)
        self._follow = references.follow
        self._normalise = Normaliser(references).normalise

    def operations(self, warnings: list[str]) -> list[tuple[str, str, Node]]:
        """Each operation's method, path and definition, the latter with its path's parameters added."""
        found = []
        for path, entry in self._follow(self._document.get("paths")).items():
            if path.startswith("x-"):
                continue
            if not isinstance(entry, dict):
                warnings.append(f"Skipped the path {path}: it is not an object.")
            item = self._follow(entry)
            methods = {key: item[key] for key in item if key.lower() in _METHODS}
            for method, raw in (methods | mapping(item.get("additionalOperations"))).items():
                key = f"{method.upper()} {path}"
                definition = self._follow(raw)
                if not isinstance(raw, dict) or (raw and not definition):
                    warnings.append(f"Skipped {key}: its definition is missing or not an object.")
                    continue
                parameters = self._declared_parameters(key, (item, definition), warnings)
                inherited = {name: item[name] for name in ("summary", "description") if name in item}
                definition = inherited | definition | {"parameters": parameters}
                found.append((method.upper(), path if path.startswith("/") else f"/{path}", definition))
        return found

    def _declared_parameters(self, key: str, owners: Iterable[Node], warnings: list[str]) -> list[Node]:
        declared = {}
        for owner in owners:
            entries = owner.get("parameters") or []
            for entry in entries if isinstance(entries, list) else [entries]:
                raw = self._follow(entry)
                name, location = prose(raw.get("name")), raw.get("in")
                if location == "body" or (name and location in (*_LOCATIONS, "formData", "querystring")):
                    declared[name, location] = raw
                elif "$ref" not in mapping(entry) or raw:
                    warnings.append(f"Skipped a parameter of {key}: it needs a `name` and a valid `in`.")
        return list(declared.values())

    def security(self, operation: Node) -> Security:
        alternatives = operation.get("security", self._document.get("security"))
        if not isinstance(alternatives, list):
            return "undeclared"
        if not any(alternatives):
            return "public"
        return "required" if all(alternatives) else "optional"

    def scopes(self, operation: Node) -> list[str]:
        """The scopes or roles that every way of signing in needs."""
        alternatives = sequence(operation.get("security", self._document.get("security")))
        needed = [{prose(s) for scopes in mapping(way).values() for s in sequence(scopes)} for way in alternatives]
        return sorted(set.intersection(*needed)) if needed else []

    def parameters(self, operation: Node, path_names: Iterable[str]) -> list[Parameter]:
        """Exactly the template's path parameters, declared or not, and then the others."""
        in_path = {name: Parameter(name, "path", True, {"type": "string"}) for name in path_names}
        others = []
        for raw in operation["parameters"]:
            name, location = prose(raw.get("name")), raw["in"]
            if location == "path":
                if name in in_path:
                    in_path[name] = self._parameter(name, location, raw)
            elif location == "querystring":
                others += _query_fields(self._parameter_schema(raw))
            elif location in _LOCATIONS:
                others.append(self._parameter(name, location, raw))
        return [*in_path.values(), *others]

    def _parameter(self, name: str, location: Location, raw: Node) -> Parameter:
        required = location == "path" or raw.get("required") is True
        schema = self._parameter_schema(raw)
        delimiter = self._delimiter(location, raw) if "array" in types_of(schema) else None
        return Parameter(name, location, required, schema, prose(raw.get("description")), delimiter)

    def _parameter_schema(self, raw: Node) -> Schema:
        holder = _preferred(mapping(raw.get("content")))[1] or raw
        if "schema" not in holder:
            # Swagger 2 puts a schema's keywords on the parameter itself.
            return self._normalise({key: value for key, value in holder.items() if key != "description"})
        examples = self._examples(holder)
        if examples and isinstance(holder["schema"], dict):
            return self._normalise(holder["schema"] | {"examples": examples})
        return self._normalise(holder["schema"])

    def _delimiter(self, location: Location, raw: Node) -> str | None:
        if self._is_swagger:
            style = prose(raw.get("collectionFormat"))
            return None if style == "multi" else _DELIMITERS.get(style, ",")
        style = prose(raw.get("style"))
        repeats = location in ("query", "cookie") and raw.get("explode", style not in _DELIMITERS)
        return None if repeats else _DELIMITERS.get(style, ",")

    def _examples(self, holder: Node) -> list[Any]:
        named = map(self._follow, mapping(holder.get("examples")).values())
        values = [holder.get("example"), *(entry.get("dataValue", entry.get("value")) for entry in named)]
        return [value for value in values if value is not None]

    def body(self, operation: Node) -> Body | None:
        raw = self._follow(operation.get("requestBody"))
        media_type, content = _preferred(mapping(raw.get("content")))
        if not media_type:
            return self._swagger_body(operation)
        return self._body(media_type, content, raw)

    def _body(self, media_type: str, content: Node, raw: Node) -> Body:
        schema = content.get("schema", {})
        if prose(raw.get("description")) and isinstance(schema, dict):
            described = (prose(raw["description"]), prose(schema.get("description")))
            schema = schema | {"description": "\n".join(dict.fromkeys(filter(None, described)))}
        normalised = self._normalise(schema)
        examples = self._examples(content) + normalised.get("examples", [])
        return Body(media_type, normalised, raw.get("required") is True, examples)

    def _swagger_body(self, operation: Node) -> Body | None:
        consumed = self._media_types(operation, "consumes")
        for raw in operation["parameters"]:
            if raw["in"] == "body":
                return self._body(_preferred(consumed)[0], raw, raw)
        fields = {prose(raw["name"]): raw for raw in operation["parameters"] if raw["in"] == "formData"}
        if not fields:
            return None
        required = [name for name, raw in fields.items() if raw.get("required") is True]
        has_file = any(raw.get("type") == "file" for raw in fields.values())
        multipart = has_file or kind_of(_preferred(consumed)[0]) == "multipart"
        return Body(
            "multipart/form-data" if multipart else "application/x-www-form-urlencoded",
            self._normalise({"type": "object", "properties": fields, "required": required}),
            bool(required),
        )

    def _media_types(self, operation: Node, key: str) -> Node:
        listed = sequence(operation.get(key)) or sequence(self._document.get(key))
        return {name: {} for name in listed if name and isinstance(name, str)} or {JSON: {}}

    def responses(self, operation: Node) -> dict[str, DocumentedResponse]:
        return {
            status if status == "default" else status.upper(): self._response(operation, self._follow(raw))
            for status, raw in mapping(operation.get("responses")).items()
            if re.fullmatch(r"default|[1-5](\d\d|xx|XX)", status)
        }

    def _response(self, operation: Node, raw: Node) -> DocumentedResponse:
        media_type, content = _preferred(mapping(raw.get("content")))
        if "schema" in raw and not media_type:
            media_type, content = _preferred(self._media_types(operation, "produces"))[0], raw
        schema = self._normalise(content["schema"]) if "schema" in content else None
        headers = {
            name: self._parameter(name, "header", self._follow(header))
            for name, header in mapping(raw.get("headers")).items()
        }
        return DocumentedResponse(prose(raw.get("description")), media_type, schema, headers)

    def security_schemes(self) -> dict[str, SecurityScheme]:
        components = self._follow(self._document.get("components"))
        declared = self._follow(components.get("securitySchemes", self._document.get("securityDefinitions")))
        return {name: _security_scheme(name, self._follow(raw)) for name, raw in declared.items()}

    def servers(self) -> list[str]:
        """Base URLs with their variables at their defaults. They may be relative."""
        if not self._is_swagger:
            servers = map(mapping, sequence(self._document.get("servers")))
            return [_server_url(server) for server in servers if prose(server.get("url"))]
        host, base = prose(self._document.get("host")), prose(self._document.get("basePath"))
        if not host:
            return [base] if base else []
        return [f"{scheme}://{host}{base}" for scheme in sequence(self._document.get("schemes")) or ["https"]]


def _preferred(content: Node) -> tuple[str, Node]:
    """The media type that is easiest to test with, and what the description says of it."""
    if JSON in content:
        return JSON, mapping(content[JSON])
    offered = {JSON if name in _WILDCARDS else name: entry for name, entry in content.items()}
    if not offered:
        return "", {}
    best = min(offered, key=lambda name: (_KINDS_BY_PREFERENCE.index(kind_of(name)), name != JSON))
    return best, mapping(offered[best])


def _query_fields(schema: Schema) -> list[Parameter]:
    return [
        Parameter(name, "query", name in schema.get("required", ()), field, field.get("description", ""))
        for name, field in schema.get("properties", {}).items()
    ]


def _security_scheme(name: str, raw: Node) -> SecurityScheme:
    kind = prose(raw.get("scheme")).lower() if raw.get("type") == "http" else prose(raw.get("type"))
    flows = [raw, *map(mapping, mapping(raw.get("flows")).values())]
    token_url = next((prose(flow["tokenUrl"]) for flow in flows if "tokenUrl" in flow), "")
    location, parameter = prose(raw.get("in")), prose(raw.get("name"))
    return SecurityScheme(name, kind, location, parameter, token_url, prose(raw.get("description")))


def _server_url(server: Node) -> str:
    variables = mapping(server.get("variables"))
    return PLACEHOLDER.sub(
        lambda found: prose(mapping(variables.get(found[1])).get("default", found[0])), prose(server["url"])
    )
