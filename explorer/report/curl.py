"""A stored request as one line for a POSIX shell. Only the config's own `${NAME}` references ever expand."""

from __future__ import annotations

import re
import shlex
import string
from collections.abc import Iterator
from urllib.parse import parse_qs, quote

from explorer.config.auth import Auth, BasicAuth, BearerAuth, HeaderAuth, LoginAuth, QueryAuth, TokenAuth
from explorer.config.settings import Config
from explorer.config.variables import VARIABLE
from explorer.core.secrets import MASK
from explorer.records.model import Exchange
from explorer.scenario.encoding import ACCEPT
from explorer.scenario.model import INVALID
from explorer.signin.credential import WRONG

_NOT_TOKEN = re.compile(r"[^\w!#$%&'*+.^`|~-]", re.ASCII)
_URL_PUNCTUATION = string.punctuation.replace("#", "")
_UNSTORED_BODY = re.compile(r"\[[\d,]+ bytes (in all|of binary data)\]\Z")


def curl_command(exchange: Exchange, config: Config) -> str:
    """The command that repeats a request, taking the actor's credentials from the environment."""
    body = exchange.request_body
    words = ["curl", "-i", *_method(exchange), *_address(exchange, config), *_headers(exchange, config)]
    words += _connection(config)
    if not body:
        return " ".join(words)
    if body.isprintable():
        return " ".join([*words, "--data-raw", shlex.quote(body)])  # plain --data reads a file after an @
    return " ".join([_printf(body), "|", *words, "--data-binary", "@-"])


def curl_caveat(exchange: Exchange) -> str:
    """Why the command is not quite the request that was sent, if it is not."""
    if _UNSTORED_BODY.search(exchange.request_body):
        return "The body was not stored whole."
    if "\N{REPLACEMENT CHARACTER}" in exchange.request_body:
        return "Bytes of the body that are not text were not stored."
    sent = exchange.target + exchange.request_body + _own_cookies(exchange)
    return f"Put the real value in place of {MASK}." if MASK in sent else ""


def _method(exchange: Exchange) -> list[str]:
    if not exchange.request_body and exchange.method in ("GET", "HEAD"):
        return ["--head"] * (exchange.method == "HEAD")
    return ["-X", shlex.quote(_NOT_TOKEN.sub("", exchange.method))]


def _address(exchange: Exchange, config: Config) -> list[str]:
    target = quote(exchange.target, safe=_URL_PUNCTUATION, errors="replace")
    path = target if target[:1] in "/?" else f"/{target}"  # or it could run on into the host name
    url = target if _is_absolute(exchange) else config.url + path
    return [
        *["--globoff"] * bool(set(url) & set("[]{}")),
        *["--path-as-is"] * ("/." in url),
        _literal(url),
    ]


def _connection(config: Config) -> Iterator[str]:
    if config.insecure:
        yield "--insecure"
    values = (config.ca_bundle, config.client_cert, config.client_key, config.proxy)
    for option, value in zip(("--cacert", "--cert", "--key", "--proxy"), values, strict=True):
        if value:
            yield f"{option} {_template(value)}"


def _is_absolute(exchange: Exchange) -> bool:
    return exchange.purpose == "description" and exchange.target.startswith(("http://", "https://"))


def _headers(exchange: Exchange, config: Config) -> Iterator[str]:
    options = _default_headers(exchange)
    is_home = not _is_absolute(exchange) or exchange.target.startswith(f"{config.url}/")
    configured = {name.lower(): _template_header(name, value) for name, value in config.headers.items() if is_home}
    options |= configured
    for name, value in _plain_headers(exchange).items():
        can_be_sent = name and not _NOT_TOKEN.search(name) and not set(value) & set("\r\n\0")
        if can_be_sent and not (MASK in value and name.lower() in configured):
            options[name.lower()] = f"-H {_literal(f'{name}: {value}' if value.strip() else f'{name};')}"
    actor = config.actors.get(config.default_actor if exchange.actor == INVALID else exchange.actor)
    if actor and isinstance(actor.auth, QueryAuth):
        if is_home and actor.auth.name not in parse_qs(exchange.target.partition("?")[2], keep_blank_values=True):
            key = WRONG if exchange.actor == INVALID else actor.auth.value
            yield f"--url-query {_template(f'{quote(actor.auth.name)}={key}')}"
    elif exchange.actor == INVALID:
        options |= _wrong_credential(actor.auth if actor else BearerAuth(token=WRONG))
    elif actor and is_home:
        options |= _credential(exchange.actor, actor.auth)
    if actor and is_home and isinstance(actor.auth, LoginAuth) and (csrf := actor.auth.csrf):
        token = WRONG if exchange.actor == INVALID else f"${{{exchange.actor.upper()}_CSRF}}"
        options[csrf.header.lower()] = _template_header(csrf.header, token)
    if own_cookies := _own_cookies(exchange):
        options["cookie"] = _with_cookies(options.get("cookie"), own_cookies)
    yield from options.values()


def _default_headers(exchange: Exchange) -> dict[str, str]:
    """Where curl's defaults are not the runner's."""
    options = {"accept": f"-H 'Accept: {ACCEPT}'"}
    if exchange.request_body:
        options["content-type"] = "-H Content-Type:"  # or curl would call the body a form
    elif exchange.method in ("POST", "PUT", "PATCH"):
        options["content-length"] = "-H 'Content-Length: 0'"
    return options


def _plain_headers(exchange: Exchange) -> dict[str, str]:
    headers = dict(exchange.request_headers)
    if _own_cookies(exchange):
        del headers["cookie"]
    return headers


def _own_cookies(exchange: Exchange) -> str:
    """Those that the step added. The actor's own are recorded as one mask."""
    return exchange.request_headers.get("cookie", "").removeprefix(MASK).removeprefix("; ")


def _with_cookies(option: str | None, cookies: str) -> str:
    """The shell joins quoted texts that touch, so the actor's header is simply continued."""
    return option + _literal(f"; {cookies}") if option else f"-H {_literal(f'Cookie: {cookies}')}"


def _credential(actor: str, auth: Auth) -> dict[str, str]:
    if isinstance(auth, BasicAuth):
        return {"authorization": f"--user {_template(f'{auth.username}:{auth.password}')}"}
    name, value = _credential_header(actor, auth)
    return {name.lower(): _template_header(name, value)}


def _wrong_credential(auth: Auth) -> dict[str, str]:
    if isinstance(auth, BasicAuth):
        return {"authorization": f"--user no-such-user:{WRONG}"}
    name, value = _credential_header(INVALID, auth)
    return {name.lower(): _template_header(name, value.partition("${")[0].removesuffix(WRONG) + WRONG)}


def _credential_header(actor: str, auth: BearerAuth | HeaderAuth | QueryAuth | TokenAuth) -> tuple[str, str]:
    if isinstance(auth, BearerAuth):
        return "Authorization", f"Bearer {auth.token}"
    if isinstance(auth, HeaderAuth | QueryAuth):
        return auth.name, auth.value
    if not isinstance(auth, LoginAuth) or auth.gives_token:
        return auth.header, f"{auth.prefix}${{{actor.upper()}_TOKEN}}"
    return "Cookie", f"${{{actor.upper()}_COOKIE}}"


def _template_header(name: str, value: str) -> str:
    return f"-H {_template(f'{name}: {value}')}"


def _template(text: str) -> str:
    """Text from the config. With `:?`, a variable that is not set stops the command instead of earning a 401."""
    if VARIABLE.search(text) and re.fullmatch(r"[\w :=;,.@/-]*", VARIABLE.sub("", text)):
        return '"' + VARIABLE.sub(r"${\1:?}", text) + '"'  # the usual case reads better in one pair of quotes
    parts = enumerate(VARIABLE.split(text))
    return "".join(f'"${{{part}:?}}"' if index % 2 else _literal(part) for index, part in parts if part)


def _literal(text: str) -> str:
    return shlex.quote(text) if text.isprintable() else f'"$({_printf(text)})"'


def _printf(text: str) -> str:
    """A command that prints `text`. POSIX quotes have no escapes, and raw control characters steer a terminal."""
    return f"printf %b {shlex.quote(''.join(map(_escaped, text)))}"


def _escaped(character: str) -> str:
    if short := {"\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}.get(character):
        return short
    return character if character.isprintable() else "".join(f"\\0{b:03o}" for b in character.encode(errors="replace"))
