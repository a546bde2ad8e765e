"""Reading the parts of a Swagger 2 or OpenAPI 3 document."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, get_args

from explorer.scenario.encoding import JSON, MULTIPART
from explorer.spec.links import pointer_to, read_link
from explorer.spec.media import concrete, has_file, preferred
from explorer.spec.normalising import Normaliser
from explorer.spec.parsing import mapping, prose, sequence
from explorer.spec.parts import FORM, Body, DocumentedResponse, Location, Parameter, Security, SecurityScheme, kind_of
from explorer.spec.path_templates import plain_name
from explorer.spec.references import References
from explorer.spec.schemas import Schema
from explorer.spec.servers import home_servers, prefix_under, server_urls
from explorer.spec.styles import field_style, parameter_style, swagger_style

Node = dict[str, Any]

INFERRED = "x-inferred"  # marks a document whose schemas were guessed from samples
NAMED_REQUESTS = "x-explorer-requests"  # the names of the collection's requests that became one operation

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_LOCATIONS = get_args(Location)


class OpenApi:
    """One self-contained document. Whatever is malformed reads as absent."""

    def __init__(self, document: Node) -> None:
        self._document = document
        self._is_swagger = "swagger" in document
        references = References(document)
        self._follow = references.follow
        self._normalise = Normaliser(references).normalise
        self._home_servers: list[str] = []
        self._keys: dict[str, str] = {}  # of the operations, by what a link may call them

    def operations(self, warnings: list[str]) -> list[tuple[str, str, Node]]:
        """Each operation's method, path under the base URL and definition. The other readers rely on this call."""
        declared = self._declared_operations(warnings)
        self._home_servers = home_servers(self.servers(), [server_urls(definition) for *_, definition in declared])
        found = []
        for method, path, definition in declared:
            prefix = prefix_under(self._home_servers, server_urls(definition)) or ""
            template = f"{prefix}/{path.removeprefix('/')}"
            for name in filter(None, (pointer_to(method, path), prose(definition.get("operationId")))):
                self._keys.setdefault(name, f"{method} {template}")
            found.append((method, template, definition))
        return found

    def foreign_server(self, operation: Node) -> str:
        """The operation's own server, if that is not under the base URL. Without any login that it holds."""
        own = server_urls(operation)
        return re.sub(r"//[^/]*@", "//", own[0]) if prefix_under(self._home_servers, own) is None else ""

    def _declared_operations(self, warnings: list[str]) -> list[tuple[str, str, Node]]:
        """Each definition has what its path says for all methods added."""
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
                inherited = {name: item[name] for name in ("summary", "description", "servers") if name in item}
                definition = inherited | definition | {"parameters": parameters}
                found.append((method.upper(), path, definition))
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

    def parameters(self, operation: Node, path_names: list[str], patterns: dict[str, str]) -> list[Parameter]:
        """The path parameters, and then the others."""
        found = list(self.path_parameters(operation, path_names, patterns).values())
        for raw in operation["parameters"]:
            location = raw["in"]
            if location == "querystring":
                found += _query_fields(self._parameter_schema(raw))
            elif location in _LOCATIONS and location != "path":
                found.append(self._parameter(prose(raw.get("name")), location, raw))
        return found

    def path_parameters(self, operation: Node, names: list[str], patterns: dict[str, str]) -> dict[str, Parameter]:
        """Exactly those of the template, declared or not. `patterns` are those that the template implies."""
        declared = {plain_name(prose(raw["name"])): raw for raw in operation["parameters"] if raw["in"] == "path"}
        found = {}
        for name in names:
            parameter = Parameter(name, "path", True, {"type": "string"})
            if name in declared:
                parameter = self._parameter(name, "path", declared[name])
            if name in patterns:
                parameter = replace(parameter, schema={"pattern": patterns[name]} | parameter.schema)
            found[name] = parameter
        return found

    def _parameter(self, name: str, location: Location, raw: Node) -> Parameter:
        required = location == "path" or raw.get("required") is True
        schema = self._parameter_schema(raw)
        media_type, _ = _preferred(mapping(raw.get("content")))
        style = swagger_style(raw) if self._is_swagger else media_type or parameter_style(raw, location, schema)
        return Parameter(name, location, required, schema, prose(raw.get("description")), style)

    def _parameter_schema(self, raw: Node) -> Schema:
        holder = _preferred(mapping(raw.get("content")))[1] or raw
        if "schema" not in holder:
            # Swagger 2 puts a schema's keywords on the parameter itself.
            return self._normalise({key: value for key, value in holder.items() if key != "description"})
        examples = self._examples(holder)
        if examples and isinstance(holder["schema"], dict):
            return self._normalise(holder["schema"] | {"examples": examples})
        return self._normalise(holder["schema"])

    def _examples(self, holder: Node) -> list[Any]:
        named = map(self._follow, mapping(holder.get("examples")).values())
        values = [holder.get("example"), *(entry.get("dataValue", entry.get("value")) for entry in named)]
        return [value for value in values if value is not None]

    def body(self, operation: Node) -> Body | None:
        raw = self._follow(operation.get("requestBody"))
        offered = mapping(raw.get("content"))
        if not (chosen := self._request_media_type(offered)):
            return self._swagger_body(operation)
        content = mapping(offered[chosen])
        part_types, styles = {}, {}
        for name, encoding in mapping(content.get("encoding")).items():
            if part_type := prose(mapping(encoding).get("contentType")):
                part_types[name] = part_type
            if style := field_style(mapping(encoding)):
                styles[name] = style
        return replace(self._body(chosen, offered, content, raw), part_types=part_types, styles=styles)

    def _request_media_type(self, offered: Node) -> str:
        """Only multipart can carry a file, so it is preferred where there is one."""
        for name, content in offered.items():
            if kind_of(name) == "multipart" and has_file(self._normalise(mapping(content).get("schema", {}))):
                return name
        return preferred(offered)

    def _body(self, chosen: str, offered: Iterable[str], content: Node, raw: Node) -> Body:
        schema = content.get("schema", {})
        if prose(raw.get("description")) and isinstance(schema, dict):
            described = (prose(raw["description"]), prose(schema.get("description")))
            schema = schema | {"description": "\n".join(dict.fromkeys(filter(None, described)))}
        normalised = self._normalise(schema)
        examples = self._examples(content) + normalised.get("examples", [])
        others = [name for name in offered if name != chosen]
        return Body(concrete(chosen), normalised, raw.get("required") is True, examples, others)

    def _swagger_body(self, operation: Node) -> Body | None:
        consumed = self._media_types(operation, "consumes")
        for raw in operation["parameters"]:
            if raw["in"] == "body":
                return self._body(preferred(consumed), consumed, raw, raw)
        fields = {prose(raw["name"]): raw for raw in operation["parameters"] if raw["in"] == "formData"}
        if not fields:
            return None
        required = [name for name, raw in fields.items() if raw.get("required") is True]
        schema = self._normalise({"type": "object", "properties": fields, "required": required})
        forms = [name for name in consumed if kind_of(name) in ("form", "multipart")]
        chosen = MULTIPART if has_file(schema) else preferred(forms) or FORM
        others = [name for name in forms if name != chosen]
        styles = {name: style for name, raw in fields.items() if (style := swagger_style(raw))}
        return Body(chosen, schema, bool(required), other_media_types=others, styles=styles)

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
        declared = mapping(raw.get("links", raw.get("x-links"))).values()
        links = [link for entry in declared if (link := read_link(self._follow(entry), self._keys))]
        return DocumentedResponse(prose(raw.get("description")), media_type, schema, headers, links)

    def security_schemes(self) -> dict[str, SecurityScheme]:
        components = self._follow(self._document.get("components"))
        declared = self._follow(components.get("securitySchemes", self._document.get("securityDefinitions")))
        return {name: _security_scheme(name, self._follow(raw)) for name, raw in declared.items()}

    def servers(self) -> list[str]:
        """Base URLs with their variables at their defaults. They may be relative."""
        if not self._is_swagger:
            return server_urls(self._document)
        host, base = prose(self._document.get("host")), prose(self._document.get("basePath"))
        if not host:
            return [base] if base else []
        return [f"{scheme}://{host}{base}" for scheme in sequence(self._document.get("schemes")) or ["https"]]


def _preferred(content: Node) -> tuple[str, Node]:
    """The media type that is easiest to test with, and what the description says of it."""
    chosen = preferred(content)
    return concrete(chosen), mapping(content.get(chosen))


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
