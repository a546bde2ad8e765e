"""OpenAPI links, and URLs in headers, which say outright where an answer's values go."""

from __future__ import annotations

from urllib.parse import urlsplit

from explorer.apimap.answers import is_link
from explorer.apimap.handles import LAST_SEGMENT
from explorer.apimap.model import Recipe, Source
from explorer.core.json_paths import JsonPath, body_expression, value_at
from explorer.discover.knowledge import Knowledge
from explorer.scenario.fixture import Use
from explorer.spec.model import Operation

_BODY, _HEADER, _PATH = "$response.body#", "$response.header.", "$request.path."


def note_links(known: Knowledge, recipe: Recipe) -> None:
    if recipe.name not in known.api_map.fixtures:
        return
    for link in recipe.operation.links:
        for name, expression in link.inputs.items():
            if source := _source(recipe, expression):
                known.links.setdefault((link.target, name), []).append(source)
    for header, value in recipe.answer.headers.items() if not recipe.made else ():
        if reader := _reader_at(known, value):
            key = f"{recipe.name}.headers[{header!r}].split('?')[0]{LAST_SEGMENT}"
            source = Source(f"${{{key}}}", (Use(use=recipe.name),), is_borrowed=True)
            known.links.setdefault((reader.key, reader.path_names[0]), []).append(source)


def _reader_at(known: Knowledge, link: str) -> Operation | None:
    """The read of a record that nothing creates, such as the status of a job, if the link leads to one."""
    collection = urlsplit(link).path.rpartition("/")[0] if is_link(link) else None
    for prefix in known.layout.prefixes if collection else ():
        reader = known.layout.at(prefix, "GET")
        is_there = f"{collection}/{{}}".endswith(prefix)
        if reader and is_there and len(reader.path_names) == 1 and not known.layout.is_created_at(prefix):
            return reader
    return None


def _source(recipe: Recipe, expression: str) -> Source | None:
    if expression.startswith(_PATH):
        named = dict(zip(recipe.operation.path_names, recipe.address, strict=True))
        return named.get(expression.removeprefix(_PATH))
    if expression.startswith(_HEADER):
        read = f"{recipe.name}.headers[{expression.removeprefix(_HEADER).lower()!r}]"
    elif expression.startswith(_BODY) and value_at(recipe.answer.data, path := _pointed(expression)) is not None:
        read = body_expression(recipe.name, path)
    else:
        return None
    return Source(f"${{{read}}}", (Use(use=recipe.name),), recipe.made, is_borrowed=recipe.made is None)


def _pointed(expression: str) -> JsonPath:
    """The path that a JSON pointer names."""
    keys = [key.replace("~1", "/").replace("~0", "~") for key in expression.removeprefix(_BODY).split("/")[1:]]
    return tuple(int(key) if key.isdecimal() else key for key in keys)
