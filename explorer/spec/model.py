"""An API description and its operations, whatever format they were read from."""

import json
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.scenario.templates import map_strings
from explorer.spec import path_templates
from explorer.spec.media import is_xml
from explorer.spec.openapi import INFERRED, NAMED_REQUESTS, OpenApi
from explorer.spec.parsing import mapping, prose, sequence
from explorer.spec.parts import Body, DocumentedResponse, Link, Parameter, Security, SecurityScheme
from explorer.spec.routing import PLACEHOLDER, PathRule, Routes
from explorer.spec.schemas import Schema

__all__ = ["Body", "Description", "DocumentedResponse", "Link", "Operation", "Parameter", "Schema", "SecurityScheme"]


class Operation:
    """One method on one path. Its schemas are read on first use and shared: do not change them.

    `path` has only names in its placeholders. `key` keeps `{name=shelves/*}`, which may be all that sets it apart.
    """

    def __init__(self, method: str, template: str, definition: dict[str, Any], reader: OpenApi) -> None:
        self.method = method
        self.path = path_templates.plain(template)
        self.key = f"{method} {template}"
        self.path_names: list[str] = PLACEHOLDER.findall(self.path)
        self.operation_id = prose(definition.get("operationId"))
        self.summary = prose(definition.get("summary"))
        self.description = prose(definition.get("description"))
        self.tags = [prose(tag) for tag in sequence(definition.get("tags")) if prose(tag)]
        self.named_requests = [prose(name) for name in sequence(definition.get(NAMED_REQUESTS))]  # of a collection
        self.deprecated = definition.get("deprecated") is True
        self.security: Security = reader.security(definition)
        self.scopes = reader.scopes(definition)
        self._path_patterns = path_templates.patterns_in(template)
        self._definition = definition
        self._reader = reader

    def __repr__(self) -> str:
        return f"<Operation {self.key}>"

    @cached_property
    def parameters(self) -> list[Parameter]:
        return self._reader.parameters(self._definition, self.path_names, self._path_patterns)

    @cached_property
    def path_rules(self) -> list[PathRule]:
        """What each placeholder may hold."""
        parameters = self._reader.path_parameters(self._definition, self.path_names, self._path_patterns)
        return [PathRule.of(parameters[name].schema) for name in self.path_names]

    @cached_property
    def body(self) -> Body | None:
        return self._reader.body(self._definition)

    @cached_property
    def responses(self) -> dict[str, DocumentedResponse]:
        """By status as text: "200", "4XX" or "default"."""
        return self._reader.responses(self._definition)

    def response_for(self, status: int) -> DocumentedResponse | None:
        keys = (str(status), f"{status // 100}XX", "default")
        return next((self.responses[key] for key in keys if key in self.responses), None)

    @cached_property
    def successes(self) -> list[DocumentedResponse]:
        """The 2xx responses, lowest first; `default` where none is listed."""
        statuses = sorted(status for status in self.responses if status.startswith("2")) or ["default"]
        return [self.responses[status] for status in statuses if status in self.responses]

    @cached_property
    def success_schema(self) -> Schema | None:
        """The body of the first success that has one."""
        return next((response.schema for response in self.successes if response.schema is not None), None)

    @cached_property
    def links(self) -> list[Link]:
        """The operations that its successes are said to feed."""
        return [link for response in self.successes for link in response.links]

    @cached_property
    def unsupported(self) -> str:
        """Why no valid request can be sent to it. Empty if one can."""
        if server := self._reader.foreign_server(self._definition):
            return f"it is served from another address ({server})"
        body = self.body
        if body and is_xml(body.media_type) and (body.required or self.method in ("POST", "PUT", "PATCH")):
            return "it takes only XML, which explorer cannot write"
        return ""


class Description:
    """A view of one self-contained Swagger 2 or OpenAPI 3 document.

    Where it is `inferred` from samples, its schemas and statuses are what was seen and promise nothing.
    """

    def __init__(self, document: dict[str, Any], source: str = "", warnings: Iterable[str] = ()) -> None:
        reader = OpenApi(document)
        info = mapping(document.get("info"))
        found = list(warnings)
        operations = (Operation(*entry, reader) for entry in reader.operations(found))
        self._document = document
        self._by_key = {operation.key: operation for operation in operations}
        self.source = source
        self.inferred = document.get(INFERRED) is True
        self.title = prose(info.get("title"))
        self.version = prose(info.get("version"))
        self.about = _about(info, sequence(document.get("tags")))
        self.operations = list(self._by_key.values())
        self.security_schemes: dict[str, SecurityScheme] = reader.security_schemes()
        self.servers: list[str] = reader.servers()
        self.warnings = list(dict.fromkeys(found))

    @classmethod
    def empty(cls) -> "Description":
        return cls({"openapi": "3.1.0"})

    def get(self, key: str) -> Operation | None:
        return self._by_key.get(key)

    def covered_by(self, config: Config) -> list[Operation]:
        """The operations that `include` and `exclude` leave to an audit."""
        self.lend_tags_to(config)
        return [operation for operation in self.operations if config.covers(operation.method, operation.path)]

    def lend_tags_to(self, config: Config) -> None:
        if self.operations:
            config.read_tags_with(self._tags_at)

    def _tags_at(self, method: str, path: str) -> list[str]:
        """`path` is a request's, or an operation's own."""
        if operation := self.get(f"{method} {path}"):
            return operation.tags
        found = self.match(method, path)
        return found[0].tags if found else []

    def match(self, method: str, path: str, guess: bool = True) -> tuple[Operation, dict[str, str]] | None:
        """The operation at a concrete path under the base URL, and its percent-decoded path values.

        A value may hold slashes where its pattern allows them. With `guess`, so may any text, as a last resort.
        """
        found = self._routes.find(method.upper(), path, guess)
        if found is None:
            return None
        operation, values = found
        return operation, dict(zip(operation.path_names, values, strict=False))

    @cached_property
    def _routes(self) -> Routes[Operation]:
        routes: Routes[Operation] = Routes()
        for operation in self.operations:
            routes.add(operation.method, operation.path, operation.path_rules, operation)
        return routes

    @cached_property
    def marks_nulls(self) -> bool:
        """Whether any schema says that it allows null. Where none does, the others' silence means nothing."""
        return re.search(r'"(x-)?nullable":true|"null"', self.dump()) is not None

    def with_texts(self, change: Callable[[str], str]) -> "Description":
        """A copy with each of its strings changed, or itself where that changes none."""
        parts = [self._document, self.source, self.warnings]
        changed = map_strings(parts, change)
        return self if changed == parts else Description(*changed)

    def dump(self) -> str:
        """JSON from which `restore` rebuilds this description without reading anything else."""
        stored = {"source": self.source, "warnings": self.warnings, "document": self._document}
        return json.dumps(stored, separators=(",", ":"))

    @classmethod
    def restore(cls, text: str | None) -> "Description":
        """None is what a session holds that never got to read one."""
        if text is None:
            return cls.empty()
        try:
            stored = json.loads(text)
            document, source, warnings = dict(stored["document"]), stored["source"], stored["warnings"]
        except (ValueError, KeyError, TypeError):
            raise InputError("The stored API description is damaged. Start a new audit.") from None
        return cls(document, source, warnings)


def _about(info: dict[str, Any], tags: list[Any]) -> str:
    described = [tag for tag in map(mapping, tags) if prose(tag.get("description"))]
    tag_lines = "\n".join(f"{prose(tag.get('name'))}: {prose(tag['description'])}" for tag in described)
    return "\n\n".join(filter(None, (prose(info.get("summary")), prose(info.get("description")), tag_lines)))
