"""The API's URL, as people type it."""

from __future__ import annotations

import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit


def base_url(text: str) -> str:
    """A URL as people type it, with a scheme and without a trailing slash."""
    url = text.strip().rstrip("/")
    if "://" not in url:
        url = f"http://{url}" if is_loopback(f"http://{url}") else f"https://{url}"
    parts = urlsplit(url)
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise ValueError("the URL must hold no credentials, query or fragment; put credentials under [actors]")
    is_one_word = url.isprintable() and " " not in url
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not is_one_word:
        raise ValueError(f"`{text}` is not an HTTP URL like http://127.0.0.1:8000/v1")
    return parts.scheme + url[len(parts.scheme) :]


@lru_cache(maxsize=64)
def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def origin_of(url: str) -> str:
    return "://".join(urlsplit(url)[:2])
