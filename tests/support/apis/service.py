"""What the sample APIs share: operations declared once, then described, validated and served under one lock."""

import json
import re
import threading
import time
from copy import deepcopy
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from functools import partial
from itertools import count

import jsonschema_rs

from tests.support.servers import Api

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
STRING, INTEGER, BOOLEAN = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
DATE, EMAIL = STRING | {"format": "date"}, STRING | {"format": "email", "maxLength": 120}


def text(longest, shortest=1):
    return STRING | {"minLength": shortest, "maxLength": longest}


def between(lowest, highest):
    return INTEGER | {"minimum": lowest, "maximum": highest}


def choice(*values):
    return STRING | {"enum": list(values)}


def array(items):
    return {"type": "array", "items": items}


def record(required="", /, **properties):
    """`required` is names with spaces between them, or * for all."""
    names = list(properties) if required == "*" else required.split()
    return {"type": "object", "properties": properties} | ({"required": names} if names else {})


class RefusedError(Exception):
    """Raised with a status, a message and, where one is at fault, the field."""


def require(condition, status, message, name=None):
    if not condition:
        raise RefusedError(status, message, name)
    return condition


@dataclass
class Operation:
    key: str
    summary: str
    status: int = 200
    returns: dict | None = None
    body: dict | None = None
    media: str = JSON
    query: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    response_headers: dict = field(default_factory=dict)
    required_headers: list = field(default_factory=list)  # of the response
    also: list = field(default_factory=list)  # other statuses that are no refusal
    refusals: list = field(default_factory=list)  # statuses that are described by themselves
    access: str = "user"  # or public, or admin
    lax: dict = field(default_factory=dict)  # bug -> the body properties as they are checked while it is on

    def __call__(self, handler):
        handler.operation = self
        return handler


class Service:
    """A handler gets the request with `user`, `data` and `args` set, and returns a body or `(status, body, headers)`.

    A subclass supplies `error`. Each of its `people` signs in with the bearer token that `config_of` gives them.
    """

    description_path = "/openapi.json"
    invalid_status = 400
    forbidden_status = 403
    lenient_query = False
    path_types = {}
    people = ()
    admin = None
    tables = {}  # of the rows that it starts with, for `snapshot`

    def __init__(self, known, bugs):
        if unknown := set(bugs) - set(known):
            raise ValueError(f"no such bugs: {sorted(unknown)}")
        self.bugs = set(bugs)
        self.lock = threading.Lock()
        self.numbers = count(1001)
        self.handlers = [handler for handler in vars(type(self)).values() if hasattr(handler, "operation")]

    def as_api(self):
        api = Api({handler.operation.key: partial(self.serve, handler) for handler in self.handlers})
        api.routes[f"GET {self.description_path}"] = lambda _: (200, self.describe())
        api.snapshot = partial(self.snapshot, {name: list(rows) for name, rows in self.tables.items()})
        return api

    def snapshot(self, seeded):
        with self.lock:
            return deepcopy({name: {key: self.tables[name].get(key) for key in keys} for name, keys in seeded.items()})

    def race_window(self, bug):
        if bug in self.bugs:
            self.lock.release()
            time.sleep(0.005)
            self.lock.acquire()

    def serve(self, handler, request):
        with self.lock:
            try:
                self.admit(handler.operation, request)
                result = handler(self, request)
            except RefusedError as refusal:
                return refusal.args[0], self.error(*refusal.args)
            if isinstance(result, tuple):
                return deepcopy(result)
            return handler.operation.status, b"" if result is None else deepcopy(self.wrap(result))

    def authenticate(self, request):
        return {f"Bearer {name}-test-key": name for name in self.people}.get(request.headers.get("authorization"))

    def describe(self):
        info = {"title": type(self).__name__, "version": "1"}
        return {"openapi": "3.1.0", "info": info, "paths": self.paths(record())}

    def wrap(self, result):
        return result

    def admit(self, operation, request):
        request.user = self.authenticate(request)
        require(request.user or operation.access == "public", 401, "authentication required")
        require(operation.access != "admin" or request.user == self.admin, self.forbidden_status, "not available")
        request.args = {name: schema["default"] for name, schema in operation.query.items() if "default" in schema}
        for name in operation.query.keys() & request.query.keys():
            try:
                value = from_text(request.query[name], operation.query[name])
                request.args |= self.checked({name: value}, record(**operation.query))
            except RefusedError:
                if not self.lenient_query:
                    raise
        sent = {name: request.headers[name.lower()] for name in operation.headers if name.lower() in request.headers}
        request.args |= self.checked(sent, record(**operation.headers))
        if operation.body:
            schema = deepcopy(operation.body)
            for bug in self.bugs & operation.lax.keys():
                schema["properties"] |= operation.lax[bug]
            request.data = self.checked(self.parse(operation, request), schema)

    def parse(self, operation, request):
        content_type = request.headers.get("content-type", "")
        require(content_type.split(";")[0].strip().lower() == operation.media, 415, f"send {operation.media}")
        try:
            if operation.media.endswith("json"):
                data = json.loads(request.body)
                json.dumps(data, allow_nan=False, ensure_ascii=False).encode()
                return data
            fields = request.form if operation.media == FORM else parts(content_type, request.body)
        except (ValueError, RecursionError):
            raise RefusedError(400, "the body cannot be read", None) from None
        return {name: from_text(value, operation.body["properties"].get(name, {})) for name, value in fields.items()}

    def checked(self, data, schema):
        """Trap: unknown and read-only fields are ignored, not refused."""
        if "items" in schema:
            require(isinstance(data, list), self.invalid_status, "the body must be an array")
            return [self.checked(entry, schema["items"]) for entry in data]
        require(isinstance(data, dict), self.invalid_status, "the body must be an object")
        properties = {n: s for branch in schema.get("oneOf", [schema]) for n, s in branch["properties"].items()}
        data = {
            name: int(value) if isinstance(value, float) and value.is_integer() else value
            for name, value in data.items()
            if name in properties and not properties[name].get("readOnly")
        }
        try:
            jsonschema_rs.Draft202012Validator(schema, validate_formats=True).validate(data)
        except jsonschema_rs.ValidationError as error:
            name = next(iter(error.instance_path), None)
            message = f"{name}: {error.message}" if name else error.message
            raise RefusedError(self.invalid_status, message, name) from None
        except ValueError:
            raise RefusedError(self.invalid_status, "a value cannot be read", None) from None
        return data

    def paths(self, error, swagger=False):
        paths = {}
        for handler in self.handlers:
            method, path = handler.operation.key.split()
            described = self.described(handler.operation, error, swagger)
            paths.setdefault(path, {})[method.lower()] = {"operationId": handler.__name__, **described}
        return paths

    def described(self, operation, error, swagger):
        def typed(schema):
            return schema if swagger else {"schema": schema}

        def content(schema, media=JSON):
            return {"schema": schema} if swagger else {"content": {media: {"schema": schema}}}

        in_path = {name: self.path_types.get(name, STRING) for name in re.findall(r"\{(\w+)\}", operation.key)}
        parameters = [
            {"name": name, "in": place, "required": place == "path", **typed(schema)}
            for place, schemas in (("path", in_path), ("query", operation.query), ("header", operation.headers))
            for name, schema in schemas.items()
        ]
        success = {"description": "Done"} | (content(operation.returns) if operation.returns else {})
        if operation.response_headers:
            success["headers"] = {name: typed(schema) for name, schema in operation.response_headers.items()}
        if operation.required_headers:
            success["headers"] = {name: typed(STRING) | {"required": True} for name in operation.required_headers}
        responses = dict.fromkeys(map(str, [operation.status, *operation.also]), success)
        responses["default"] = {"description": "Refused", **content(error)}
        responses |= dict.fromkeys(map(str, operation.refusals), responses["default"])
        described = {"summary": operation.summary, "parameters": parameters, "responses": responses}
        if operation.access == "public":
            described["security"] = []
        if operation.body and swagger:
            described["consumes"] = [operation.media]
            parameters += swagger_body(operation)
        elif operation.body:
            described["requestBody"] = {"required": True, **content(operation.body, operation.media)}
        return described


class ServiceWithKeys(Service):
    """Its description says that every operation needs a bearer token."""

    def error(self, status, message, name):
        return {"trouble": message}

    def describe(self):
        info = {"title": type(self).__name__, "version": "1"}
        schemes = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
        document = {"openapi": "3.0.3", "info": info, "security": [{"key": []}]}
        return document | {"components": schemes, "paths": self.paths(record())}


def config_of(people):
    return "".join(f'[actors.{name}]\nauth = {{ type = "bearer", token = "{name}-test-key" }}\n' for name in people)


def swagger_body(operation):
    if operation.media == JSON:
        return [{"name": "body", "in": "body", "required": True, "schema": operation.body}]
    return [
        {"name": name, "in": "formData", "required": name in operation.body["required"]}
        | ({"type": "file"} if schema.get("format") == "binary" else schema)
        for name, schema in operation.body["properties"].items()
    ]


def from_text(value, schema):
    if schema.get("type") == "integer" and re.fullmatch(r"-?[0-9]{1,18}", value):
        return int(value)
    if schema.get("type") == "boolean":
        return {"true": True, "false": False}.get(value, value)
    return value


def parts(content_type, body):
    message = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=policy.HTTP)
    return {
        part.get_param("name", header="content-disposition"): (part.get_payload(decode=True) or b"").decode(
            errors="replace"
        )
        for part in message.iter_parts()
    }
