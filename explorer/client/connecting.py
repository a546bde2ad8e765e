"""Before an audit: is the API there, what does it offer, and can the actors sign in?"""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager
from urllib.parse import urljoin, urlsplit

import httpx

from explorer.client.budget import Budget
from explorer.client.client import MAX_RESENDS, Client, open_client
from explorer.client.context import Context
from explorer.client.health import THROTTLED
from explorer.client.messages import Call, Response
from explorer.config.addresses import origin_of
from explorer.config.patterns import matches
from explorer.config.server import ServerSettings
from explorer.config.settings import Config
from explorer.core.errors import BlockedError, InputError
from explorer.core.secrets import Secrets
from explorer.core.text import suggestion
from explorer.scenario.model import ANONYMOUS
from explorer.scenario.templates import map_strings
from explorer.server.process import serving
from explorer.spec.loading import discover, load
from explorer.spec.model import Description, Operation
from explorer.spec.parsing import MAX_BYTES
from explorer.store.journal import Journal

MAX_REDIRECTS = 3
_DOCS_PAGE = re.compile(r"(/((api-?)?docs?|redoc|swagger(-ui)?|[^/]+\.(html|json|ya?ml)))+$", re.IGNORECASE)


def keeping_api_up(config: Config) -> AbstractAsyncContextManager[object]:
    """For work with several clients in turn, so that a server of explorer's own is started only once."""
    secrets = Secrets()
    for secret in config.secret_values():
        secrets.add(secret)
    return serving(config, secrets.mask)


async def read_description(config: Config, journal: Journal | None = None) -> Description:
    """The description that the config names, else one from the usual places, else an empty one."""
    empty = Description.empty()
    if config.spec and "://" not in config.spec:  # a file needs no server
        config = config.model_copy(update={"server": ServerSettings()})
    context = Context(config, empty, journal) if journal else Context.unstored(config, empty)
    context.budget = Budget(config)
    loop = asyncio.get_running_loop()

    def fetch(url: str) -> bytes:
        return asyncio.run_coroutine_threadsafe(_fetch(client, url), loop).result()

    async with open_client(context) as client:
        if config.spec:
            description = await asyncio.to_thread(load, config.spec, fetch, config.url)
        else:
            await require_api(client)
            found = await asyncio.to_thread(discover, config.url, fetch)
            description = found or empty
    # Examples in a description are often working credentials.
    if context.secrets.mask(text := description.dump()) == text:
        return description
    return Description.restore(json.dumps(map_strings(json.loads(text), context.secrets.mask)))


async def _fetch(client: Client, url: str) -> bytes:
    for _ in range(MAX_REDIRECTS + 1):
        answer = await _download(client, url, ANONYMOUS)
        if answer.status_code in (401, 403) and client.context.config.actors and client.context.config.spec:
            answer = await _download(client, url, client.context.config.default_actor)
        moved = urljoin(url, answer.headers.get("location", ""))
        if not answer.has_redirect_location or origin_of(moved) != origin_of(url):
            break
        url = moved
    if not answer.is_success:
        raise InputError(f"The description at {url.partition('?')[0]} answered {answer.status_code}. Check --spec.")
    return answer.content


async def _download(client: Client, url: str, actor: str) -> Response:
    try:
        for _ in range(MAX_RESENDS):
            if (answer := await client.download(url, actor, MAX_BYTES)).status_code != THROTTLED:
                break
        return answer
    except (BlockedError, httpx.InvalidURL) as fault:
        raise _unreachable(url, fault) from None


async def require_api(client: Client) -> None:
    """Any HTTP answer will do."""
    await _download(client, f"{client.context.config.url}/", ANONYMOUS)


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
        for actor in client.context.config.actors:
            await client.actors.credential(actor)
            await _check_credentials(client, actor, [o for o in plain_reads if o.security == "required"][:3])
    except BlockedError as fault:
        client.context.journal.notice("warning", f"Could not try the actors' credentials: {fault}")


def idle_patterns(config: Config, description: Description) -> Iterator[str]:
    """A warning for each pattern that matches no operation: a misspelt one protects nothing."""
    keys = [operation.key for operation in description.operations]
    for setting, patterns in (("include", config.include), ("exclude", config.exclude)):
        for pattern in patterns if keys else ():
            if not any(matches(pattern, operation.method, operation.path) for operation in description.operations):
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


async def _check_credentials(client: Client, actor: str, reads: list[Operation]) -> None:
    for operation in reads:
        if (await client.send(Call(actor, "GET", operation.path), "guard")).status_code != 401:
            return
    if reads:
        raise InputError(
            f"The API answers 401 to {actor} on {reads[0].key}. Check the credentials of [actors.{actor}]."
        )


def _unreachable(url: str, fault: Exception) -> InputError:
    return InputError(f"No API answers at {origin_of(url)} ({fault}). Start it, or check the URL.")
