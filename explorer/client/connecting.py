"""Before an audit: is the API at this URL, and can the actors sign in?"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager
from urllib.parse import urlsplit

from explorer.client.client import Client
from explorer.client.fetching import require_api
from explorer.client.messages import Call
from explorer.config.addresses import origin_of
from explorer.config.patterns import matches
from explorer.config.settings import Config
from explorer.core.errors import BlockedError, InputError, WrongBaseError
from explorer.core.secrets import Secrets
from explorer.core.text import suggestion
from explorer.scenario.model import ANONYMOUS
from explorer.server.process import serving
from explorer.spec.model import Description, Operation

_DOCS_PAGE = re.compile(r"(/((api-?)?docs?|redoc|swagger(-ui)?|[^/]+\.(html|json|ya?ml)))+$", re.IGNORECASE)


def keeping_api_up(config: Config) -> AbstractAsyncContextManager[object]:
    """For work with several clients in turn, so that a server of explorer's own is started only once."""
    secrets = Secrets()
    secrets.add_all(config.secret_values())
    return serving(config, secrets.mask)


async def check_access(client: Client) -> None:
    """Raise an InputError now for what would make every later request meaningless."""
    plain_reads = [
        operation
        for operation in client.context.description.operations
        if operation.method == "GET"
        and not operation.path_names
        and client.context.config.covers("GET", operation.path)
    ]
    await require_api(client)
    try:
        await _check_base_path(client, plain_reads[:3])
        await _check_doubled_path(client, plain_reads)
        for actor in client.context.config.actors:
            await client.actors.credential(actor)
            await _check_credentials(client, actor, [o for o in plain_reads if o.security == "required"][:3])
    except BlockedError as fault:
        client.context.journal.notice("warning", f"Could not try the actors' credentials: {fault}")


def idle_patterns(config: Config, description: Description) -> Iterator[str]:
    """A warning for each pattern that matches no operation: a misspelt one protects nothing."""
    keys = [operation.key for operation in description.operations]
    keys += {f"tag:{tag}" for operation in description.operations for tag in operation.tags}
    for setting, patterns in (("include", config.include), ("exclude", config.exclude)):
        for pattern in patterns if keys else ():
            if not any(matches(pattern, each.method, each.path, each.tags) for each in description.operations):
                yield f"`{pattern}` under `{setting}` matches no described operation.{suggestion(pattern, keys)}"


async def _check_base_path(client: Client, reads: list[Operation]) -> None:
    url = client.context.config.url
    prefix = next((urlsplit(server).path.rstrip("/") for server in client.context.description.servers), "")
    prefix = prefix if prefix.startswith("/") else ""
    page = _DOCS_PAGE.search(urlsplit(url).path)
    if not reads or not (page or (prefix and not url.endswith(prefix))):
        return
    for operation in reads:
        if (await client.send(Call(ANONYMOUS, "GET", operation.path), "guard")).status_code != 404:
            return
    if page:
        base = origin_of(url) + prefix if prefix else url.removesuffix(page[0])
        raise InputError(f"{url} looks like the API's documentation, not its base. Use {base} as the URL.")
    if (await client.send(Call(ANONYMOUS, "GET", prefix + reads[0].path), "guard")).status_code != 404:
        raise InputError(f"The API is not at {url} but under it. Use {url}{prefix} as the URL.")


async def _check_doubled_path(client: Client, reads: list[Operation]) -> None:
    """The description's paths may start with the base URL's own."""
    url = client.context.config.url
    base_path = urlsplit(url).path
    doubled = [operation.path for operation in reads if base_path and operation.path.startswith(f"{base_path}/")]
    if not doubled or (await client.send(Call(ANONYMOUS, "GET", doubled[0]), "guard")).status_code != 404:
        return
    if (await client.download(origin_of(url) + doubled[0], ANONYMOUS)).status_code != 404:
        cause = f"The description's paths start with {base_path} themselves."
        raise WrongBaseError(f"{cause} Use {origin_of(url)} as the URL.", origin_of(url))


async def _check_credentials(client: Client, actor: str, reads: list[Operation]) -> None:
    for operation in reads:
        if (await client.send(Call(actor, "GET", operation.path), "guard")).status_code != 401:
            return
    if reads:
        raise InputError(
            f"The API answers 401 to {actor} on {reads[0].key}. Check the credentials of [actors.{actor}]."
        )
