"""Queries that are worked out as the test runs, and reading a list page by page."""

from collections.abc import Callable, Mapping
from typing import Any

import httpx

from explorer.export.helpers.state import BlockedError, describe
from explorer.scenario.request_parts import MAX_TIMES, next_page, query_table
from explorer.scenario.styles import styled


def whole_query(value: object, styles: Mapping[str, str] | None = None) -> dict[str, Any]:
    """The parameters of an object or of text, each in its style."""
    styles = styles or {}
    return {name: styled(item, styles[name]) if name in styles else item for name, item in query_table(value).items()}


def follow_pages(
    client: httpx.Client, method: str, path: str, find_next: Callable[[list[httpx.Response]], object], **options: Any
) -> list[httpx.Response]:
    """Reads pages until one fails, or `find_next` finds nothing in those read so far."""
    pages: list[httpx.Response] = []
    query = options.pop("params", {})
    while len(pages) < MAX_TIMES:
        page = client.request(method, path, params=query, **options)
        pages.append(page)
        following = page.is_success and next_page(find_next(pages), path, query, page.request.url, client.base_url)
        if not following:
            return pages
        path, query = following
    raise BlockedError(f"The pages did not end within {MAX_TIMES}: {describe(pages[-1])}.")
