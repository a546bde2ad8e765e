"""Where an operation is served from, seen from the base URL."""

from collections import Counter
from typing import Any
from urllib.parse import urljoin

from explorer.spec.parsing import mapping, prose, sequence
from explorer.spec.routing import PLACEHOLDER


def server_urls(node: dict[str, Any]) -> list[str]:
    """The `servers` of a document, path or operation, with their variables at their defaults."""
    servers = map(mapping, sequence(node.get("servers")))
    return [_server_url(server) for server in servers if prose(server.get("url"))]


def home_servers(declared: list[str], by_operation: list[list[str]]) -> list[str]:
    """The servers that the base URL stands for: the document's, or the commonest where no operation uses those."""
    declared = declared or ["/"]
    if not by_operation or any(not own or prefix_under(declared, own) is not None for own in by_operation):
        return declared
    [(commonest, _)] = Counter(map(tuple, by_operation)).most_common(1)
    return list(commonest)


def prefix_under(home: list[str], own: list[str]) -> str | None:
    """The path from a home server down to one of an operation's own, or None if they all lie elsewhere."""
    if not own:
        return ""
    prefixes = []
    for base in (f"{url.rstrip('/')}/" for url in home):
        for url in own:
            try:
                address = urljoin(base, url).rstrip("/") + "/"
            except ValueError:
                continue
            prefix = address[len(base) - 1 : -1]
            if address.startswith(base) and "//" not in prefix:
                prefixes.append(prefix)
    return min(prefixes, key=len, default=None)


def _server_url(server: dict[str, Any]) -> str:
    variables = mapping(server.get("variables"))
    return PLACEHOLDER.sub(
        lambda found: prose(mapping(variables.get(found[1])).get("default", found[0])), prose(server["url"])
    )
