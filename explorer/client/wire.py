"""Connections, and the limits on what one response may cost."""

from __future__ import annotations

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any

import httpx

from explorer.client.connections import Connections
from explorer.client.decoding import inflate, require_within
from explorer.client.messages import Response
from explorer.config.settings import Config
from explorer.core.errors import BlockedError, NotSentError, StalledError
from explorer.core.files import MEGABYTE
from explorer.scenario.model import DROPPED
from explorer.server.process import OwnServer

MAX_RESPONSE_BYTES = 16 * MEGABYTE

Gate = Callable[[], Awaitable[object]]


class Wire:
    """One connection for each request in flight: httpx's shared pool slows down as it grows."""

    def __init__(self, config: Config, server: OwnServer | None) -> None:
        self._server = server
        self._timeout = config.timeout
        self._connections = Connections(config)
        self._idle: list[httpx.AsyncHTTPTransport] = []

    async def transmit(
        self, request: httpx.Request, gate: Gate | None = None, limit: int = MAX_RESPONSE_BYTES, seconds: float = 0
    ) -> Response:
        """Send once. `gate` is awaited between connecting and sending. `seconds` replaces the timeout."""
        seconds = seconds or self._timeout
        if gate:
            request.extensions["trace"] = _tracing(gate)
        sent = await self._server.redirected(request) if self._server else request
        connection = self._idle.pop() if self._idle else self._connections.open()
        reusable = False
        try:
            async with asyncio.timeout(seconds):
                answer = await _read(await self._connections.send(connection, sent), request, limit)
            reusable = not answer.is_server_error  # servers often close the connection after a crash
        except TimeoutError:
            raise StalledError(f"no complete answer within {seconds:g} s") from None
        except (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
            answer = Response(DROPPED, text="The connection was dropped.", request=request)
        except httpx.LocalProtocolError as error:
            raise BlockedError(f"the exchange is not valid HTTP ({type(error).__name__})") from None
        except (httpx.TransportError, ssl.SSLError) as error:
            raise NotSentError(f"cannot connect: {error or type(error).__name__}") from None
        finally:
            if reusable:
                self._idle.append(connection)
            else:
                await connection.aclose()
        return answer

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()


async def _read(response: httpx.Response, request: httpx.Request, limit: int) -> Response:
    content = bytearray()
    async with aclosing(response):
        async for chunk in response.aiter_raw():
            content += chunk
            require_within(content, limit)
    encodings = response.headers.get_list("content-encoding", split_commas=True)
    answer = Response(response.status_code, content=inflate(bytes(content), encodings, limit), request=request)
    answer.headers = response.headers  # set afterwards, so that the body is not decompressed twice
    return answer


def _tracing(gate: Gate) -> Callable[[str, Any], Awaitable[None]]:
    async def trace(event: str, details: Any) -> None:
        if event == "http11.send_request_headers.started" and details["request"].method != b"CONNECT":
            await gate()

    return trace
