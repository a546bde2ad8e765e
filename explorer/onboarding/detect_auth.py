"""Working out from a description how people sign in to its API.

Only plain words are taken from it: a `${NAME}` of its choosing would send that variable to the API.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from explorer.core.text import words
from explorer.spec.model import Description, Operation, Schema, SecurityScheme
from explorer.spec.schemas import properties_of, types_of

OWNER = "<ACTOR>"  # stands for the actor's name in the names of variables
MAX_DEPTH = 3

_NAME = re.compile(r"[A-Za-z_][\w:-]{0,60}", re.ASCII)
_PATH = re.compile(r"/[\w/.:~-]{0,200}", re.ASCII)
_TOKEN_URL = re.compile(rf"(https?://[\w.:-]+)?{_PATH.pattern}", re.ASCII)
_PASSWORDS = frozenset({"password", "passwd", "passphrase", "pwd", "pass", "secret", "pin"})
_IDENTITIES = frozenset({"username", "user", "login", "email", "name", "identifier", "identity", "account", "id"})
_SIGNS_IN = re.compile(r"\b(log ?[io]n|sign ?in|sessions?|tokens?|authenticat\w+|auth)\b")
_DOES_MORE = re.compile(r"\b(regist\w+|sign ?up|reset|forgot|change|refresh|revoke|log ?out|sign ?out|users)$")
_USUAL_BODY: Schema = {"properties": {"username": {}, "password": {}}}
_TOKENS = ("access token", "token", "auth token", "jwt", "access", "session token", "bearer token", "id token", "key")


@dataclass(frozen=True)
class Way:
    """`auth` is an actor's table of that name, and `basis` says where it comes from."""

    auth: dict[str, Any]
    basis: str


def _variable(name: str) -> str:
    return f"${{{OWNER}_{'_'.join(words(name)).upper()}}}"


BEARER = {"type": "bearer", "token": _variable("token")}
BASIC = {"type": "basic", "username": _variable("username"), "password": _variable("password")}


def detect_auth(description: Description) -> list[Way]:
    """The likeliest first. A login leads, because the tokens that it hands out tend to expire."""
    schemes = list(description.security_schemes.values())
    ways = [Way(auth, f"the security scheme {scheme.name}") for scheme in schemes if (auth := _direct(scheme))]
    # Never first: a token URL of the description's choosing would be sent the secret unasked.
    ways += [Way(_grant(s), f"the token URL of {s.name}") for s in schemes if _is_grant(s)]
    logins = [operation for operation in description.operations if _is_login(operation)]
    if logins := [each for each in logins if each.body or any(map(_is_bearer, schemes))]:
        likeliest = min(logins, key=lambda o: (o.deprecated, not o.body, o.security == "required", len(o.path)))
        ways.insert(0, _login(likeliest, schemes))
    return ways


def _direct(scheme: SecurityScheme) -> dict[str, Any] | None:
    if _is_bearer(scheme):
        return BEARER
    if scheme.type == "basic":
        return BASIC
    if scheme.location == "header" and _NAME.fullmatch(scheme.parameter):
        return {"type": "header", "name": scheme.parameter, "value": _prefix(scheme) + _variable("key")}
    if scheme.location == "query" and _NAME.fullmatch(scheme.parameter):
        return {"type": "query", "name": scheme.parameter, "value": _variable("key")}
    if scheme.location == "cookie" and all(map(_NAME.fullmatch, scheme.parameter.split("."))):
        return {"type": "header", "name": "Cookie", "value": f"{scheme.parameter}={_variable('cookie')}"}
    return None


def _is_grant(scheme: SecurityScheme) -> bool:
    return scheme.type == "oauth2" and bool(_TOKEN_URL.fullmatch(scheme.token_url))


def _grant(scheme: SecurityScheme) -> dict[str, Any]:
    client = {name: _variable(name) for name in ("client_id", "client_secret")}
    return {"type": "oauth2", "token_url": scheme.token_url, **client}


def _is_bearer(scheme: SecurityScheme) -> bool:
    return scheme.type in ("bearer", "oauth2", "openIdConnect")


def _prefix(scheme: SecurityScheme) -> str:
    """Swagger 2 has no bearer scheme, so such tokens are described as a key, with their prefix in prose."""
    if scheme.parameter.lower() != "authorization":
        return ""
    named = re.search(r"\b(Bearer|Token)(?= [<{\[x]|[\"'`])", scheme.description) or re.search(
        "(?i)bearer", f"{scheme.name} {scheme.description}"
    )
    return f"{named[0].title()} " if named else ""


def _is_login(operation: Operation) -> bool:
    if operation.method != "POST" or not _PATH.fullmatch(operation.path):
        return False
    path = " ".join(words(operation.path))
    if _DOES_MORE.search(path) or not _SIGNS_IN.search(f"{path} {' '.join(words(operation.summary)[:2])}"):
        return False
    if not operation.body:  # Passport reads the body itself, so NestJS describes none
        return path.endswith(("login", "log in", "signin", "sign in"))
    if operation.body.kind not in ("json", "form"):
        return False
    names = [set(words(path[-1])) for path, _ in _leaves(operation.body.schema)]
    return any(name & _PASSWORDS for name in names) and not any(name & {"new", "confirm"} for name in names)


def _login(operation: Operation, schemes: list[SecurityScheme]) -> Way:
    auth: dict[str, Any] = {"type": "login", "path": operation.path}
    kind = operation.body.kind if operation.body else "json"
    auth[kind] = _credentials(operation.body.schema if operation.body else _USUAL_BODY)
    takes_bearer = any(map(_is_bearer, schemes))
    key = next((s for s in schemes if s.location == "header" and _NAME.fullmatch(s.parameter)), None)
    token, basis = _token_path(operation.success_schema or {}), operation.key
    if not operation.body:
        basis += ", which describes no body: check `json`"
    if not token and takes_bearer:
        is_nest = "Controller_" in operation.operation_id  # its manual returns `access_token`, as OAuth2 does
        token = "$.access_token" if kind == "form" or is_nest else "$.token"
        basis += ", which does not say where its answer holds the token: check `token`"
    if not token or (schemes and all(scheme.location == "cookie" for scheme in schemes)):
        return Way(auth, f"{basis}; without `token`, the cookies that it sets are used")
    auth["token"] = token
    if key and not takes_bearer:
        auth |= {"header": key.parameter, "prefix": _prefix(key)}
    return Way(auth, basis)


def _credentials(schema: Schema, depth: int = MAX_DEPTH) -> dict[str, Any]:
    """The required fields, and among the others enough to name an account and give its password."""
    writable = {name: field for name, field in properties_of(schema).items() if not field.get("readOnly")}
    fields = {name: field for name, field in writable.items() if _NAME.fullmatch(name)}
    wanted = {name for name in fields if name in schema.get("required", ()) or name == "grant_type"}
    for kind in (_PASSWORDS, _IDENTITIES):
        fitting = [name for name in fields if kind.intersection(words(name)[-1:])]
        if wanted.isdisjoint(fitting):
            wanted.update(fitting[:1])
    body: dict[str, Any] = {}
    for name, field in fields.items():
        if properties_of(field):
            if depth and (inner := _credentials(field, depth - 1)):
                body[name] = inner
        elif name in wanted:
            body[name] = _value(name, field)
    return body


def _value(name: str, field: Schema) -> Any:
    if types_of(field) == {"boolean"}:
        return field.get("default") is True
    if (_PASSWORDS | _IDENTITIES).isdisjoint(words(name)):
        usual = ["password"] if name == "grant_type" else []
        for fixed in (field.get("const"), field.get("default"), *field.get("enum", ()), *usual):
            if type(fixed) is int or (isinstance(fixed, str) and _NAME.fullmatch(fixed)):
                return fixed
    return _variable(name)


def _token_path(schema: Schema) -> str | None:
    found = [
        (_TOKENS.index(name), len(path), path)
        for path, field in _leaves(schema)
        if (name := " ".join(words(path[-1]))) in _TOKENS and types_of(field) <= {"string", "null"}
    ]
    return ".".join(("$", *min(found)[2])) if found else None


def _leaves(schema: Schema, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Schema]]:
    for name, field in properties_of(schema).items():
        if not _NAME.fullmatch(name):
            continue
        if not properties_of(field):
            yield (*above, name), field
        elif len(above) < MAX_DEPTH:
            yield from _leaves(field, (*above, name))
