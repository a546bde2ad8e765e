"""Getting an API's description, which may be slow to come or behind a login."""

from __future__ import annotations

import asyncio
import time
from functools import cache
from urllib.parse import urljoin

import httpx

from explorer.client.budget import Budget
from explorer.client.client import MAX_RESENDS, Client, open_client
from explorer.client.context import Context
from explorer.client.messages import Response
from explorer.config.addresses import origin_of
from explorer.config.server import ServerSettings
from explorer.config.settings import Config
from explorer.core.errors import BlockedError, InputError, StalledError
from explorer.scenario.model import ANONYMOUS, THROTTLED
from explorer.spec.loading import discover, load
from explorer.spec.model import Description
from explorer.spec.parsing import MAX_BYTES
from explorer.store.journal import Journal

MAX_REDIRECTS = 3
PATIENCE = 180  # seconds for all the downloads together: some frameworks work the description out on each request
_REFUSED = (401, 403)


async def read_description(config: Config, journal: Journal | None = None) -> Description:
    """The description that the config names, else one from the usual places, else an empty one."""
    empty = Description.empty()
    if config.spec and "://" not in config.spec:  # a file needs no server
        config = config.model_copy(update={"server": ServerSettings()})
    context = Context(config, empty, journal) if journal else Context.unstored(config, empty)
    context.budget = Budget(config)
    async with open_client(context) as client:
        fetch = _Fetcher(client).from_thread
        if config.spec:
            description = await asyncio.to_thread(load, config.spec, fetch, config.url, config.environment)
        else:
            await require_api(client)
            found = await asyncio.to_thread(discover, config.url, fetch, config.environment)
            description = found or empty
    # Examples in a description are often working credentials.
    return description.with_texts(cache(context.secrets.mask))


async def require_api(client: Client) -> None:
    """Any HTTP answer will do."""
    url = f"{client.context.config.url}/"
    try:
        await _download(client, url, ANONYMOUS)
    except StalledError as fault:
        raise _unreachable(url, fault) from None


class _Fetcher:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._config = client.context.config
        self._loop = asyncio.get_running_loop()
        self._deadline = time.monotonic() + PATIENCE

    def from_thread(self, url: str) -> bytes:
        return asyncio.run_coroutine_threadsafe(self._fetch(url), self._loop).result()

    async def _fetch(self, url: str) -> bytes:
        for _ in range(MAX_REDIRECTS + 1):
            answer = await self._download(url, ANONYMOUS)
            if answer.status_code in _REFUSED:
                answer = await self._download_signed_in(url) or answer
            moved = urljoin(url, answer.headers.get("location", ""))
            if not answer.has_redirect_location or origin_of(moved) != origin_of(url):
                break
            url = moved
        if not answer.is_success:
            advice = "Add an actor who may read it" if answer.status_code in _REFUSED else "Check --spec"
            raise InputError(f"The description at {_shown(url)} answered {answer.status_code}. {advice}.")
        return answer.content

    async def _download_signed_in(self, url: str) -> Response | None:
        """As the first actor who may read it. A failed login is reported only if no other actor can stand in."""
        failure = None
        for actor in self._config.actors:
            try:
                if (answer := await self._download(url, actor)).status_code not in _REFUSED:
                    return answer
            except InputError as error:
                failure = failure or error
        if failure:
            raise failure
        return None

    async def _download(self, url: str, actor: str) -> Response:
        seconds = max(self._config.timeout, round(self._deadline - time.monotonic()))
        try:
            return await _download(self._client, url, actor, seconds)
        except StalledError as fault:
            raise InputError(f"{_shown(url)} gave {fault}. Save it as a file, and give that with --spec.") from None


async def _download(client: Client, url: str, actor: str, seconds: float = 0) -> Response:
    try:
        for _ in range(MAX_RESENDS):
            if (answer := await client.download(url, actor, MAX_BYTES, seconds)).status_code != THROTTLED:
                break
        return answer
    except StalledError:
        raise
    except (BlockedError, httpx.InvalidURL) as fault:
        raise _unreachable(url, fault) from None


def _shown(url: str) -> str:
    """The query may hold a key."""
    return url.partition("?")[0]


def _unreachable(url: str, fault: Exception) -> InputError:
    return InputError(f"No API answers at {origin_of(url)} ({fault}). Start it, or check the URL.")
