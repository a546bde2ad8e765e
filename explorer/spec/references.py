"""Following `$ref` inside one document, and bundling other files into it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from explorer.core.errors import InputError
from explorer.spec.parsing import mapping, prose, sequence

MAX_FILES = 5000
BUNDLE = "x-bundled-files"

_MAX_HOPS = 50
_LITERALS = frozenset({"example", "value", "const", "enum", "default"})
# The keys of these objects are names that an author chose, not keywords.
_NAME_MAPS = frozenset(
    {"properties", "definitions", "$defs", "schemas", "parameters", "responses", "requestBodies", "headers"}
    | {"examples"}
)


class References:
    """Looks up the references of a self-contained document."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._targets: dict[str, Any] = {}

    def target(self, reference: str) -> Any:
        """What a reference points at, or None."""
        if reference not in self._targets:
            self._targets[reference] = self._look_up(reference)
        return self._targets[reference]

    def follow(self, node: Any) -> dict[str, Any]:
        """An object with its references followed, its own keys winning. Empty if it leads nowhere."""
        found = mapping(node)
        for _ in range(_MAX_HOPS):
            if not isinstance(found.get("$ref"), str):
                return found
            own = {key: value for key, value in found.items() if key != "$ref"}
            found = mapping(self.target(found["$ref"])) | own
        return {}

    def heirs(self, name: str) -> list[str]:
        """References to the components that extend the one of this name with `allOf`."""
        return self._heirs.get(name, [])

    @cached_property
    def _heirs(self) -> dict[str, list[str]]:
        heirs: dict[str, list[str]] = {}
        for section in ("#/components/schemas", "#/definitions"):
            for name, schema in mapping(self.target(section)).items():
                token = quote(name.replace("~", "~0").replace("/", "~1"))
                for part in sequence(self.follow(schema).get("allOf")):
                    if parent := prose(mapping(part).get("$ref")):
                        heirs.setdefault(name_of(parent), []).append(f"{section}/{token}")
        return heirs

    def _look_up(self, reference: str) -> Any:
        if reference != "#" and not reference.startswith("#/"):
            return None
        node: Any = self._document
        for token in _tokens(reference):
            if isinstance(node, list):
                node = {str(position): item for position, item in enumerate(node)}
            node = mapping(node).get(token)
        return node


def name_of(reference: str) -> str:
    """The component's name, or the file's where the reference is to a whole file."""
    tokens = _tokens(reference)
    if len(tokens) == 2 and tokens[0] == BUNDLE:
        return PurePosixPath(tokens[1].partition(" ")[2]).stem
    return tokens[-1] if tokens else "Root"


def _tokens(reference: str) -> list[str]:
    return [unquote(token).replace("~1", "/").replace("~0", "~") for token in reference.split("/")[1:]]


def bundle(document: dict[str, Any], location: str, read: Callable[[str], Any]) -> list[str]:
    """Copy the files that a document refers to into it, and warn of references that lead nowhere.

    `location` is the document's absolute URL, `file:` for a local one. `read` parses the file at a URL,
    or refuses to with an InputError.
    """
    return _Bundler(document, location, read).run()


class _Bundler:
    def __init__(self, document: dict[str, Any], location: str, read: Callable[[str], Any]) -> None:
        self._document = document
        self._location = urldefrag(location).url
        self._read = read
        self._prefixes: dict[str, str] = {self._location: "#"}
        self._unreadable: dict[str, str] = {}
        self._pending: list[tuple[str, Any]] = [(self._location, document)]

    def run(self) -> list[str]:
        written: dict[str, str] = {}
        warnings: list[str] = []
        while self._pending:
            url, content = self._pending.pop()
            for node in list(_referring_nodes(content)):
                reference = node["$ref"]
                try:
                    node["$ref"] = self._local_reference(reference, url)
                    written[node["$ref"]] = reference
                except (InputError, ValueError) as error:
                    warnings.append(f"Skipped the reference {reference}: {error}")
        references = References(self._document)
        warnings += [
            f"Skipped the reference {reference}: it points at nothing."
            for local, reference in written.items()
            if references.target(local) is None
        ]
        return list(dict.fromkeys(warnings))

    def _local_reference(self, reference: str, base: str) -> str:
        address, _, pointer = reference.partition("#")
        url = urljoin(base, address) if address else base
        if url in self._unreadable:
            raise InputError(self._unreadable[url])
        if url not in self._prefixes:
            try:
                self._prefixes[url] = self._add_file(url)
            except InputError as error:
                self._unreadable[url] = str(error)
                raise
        return self._prefixes[url] + pointer

    def _add_file(self, url: str) -> str:
        if len(self._prefixes) + len(self._unreadable) > MAX_FILES:
            raise InputError(f"the description spans over {MAX_FILES} files. Bundle it first.")
        content = self._read(url)
        files = self._document[BUNDLE] = mapping(self._document.get(BUNDLE))
        key = f"{len(files)} {unquote(PurePosixPath(urlsplit(url).path).name)}".replace("/", "_").replace("~", "_")
        files[key] = content
        self._pending.append((url, content))
        return f"#/{BUNDLE}/{quote(key)}"


def _referring_nodes(content: Any) -> Iterator[dict[str, Any]]:
    """Each object with a `$ref`, once, leaving out example data."""
    pending: list[tuple[Any, bool]] = [(content, True)]
    seen: set[int] = set()
    while pending:
        node, holds_names = pending.pop()
        if isinstance(node, list):
            pending += [(item, False) for item in node]
        elif isinstance(node, dict):
            if isinstance(node.get("$ref"), str) and id(node) not in seen:
                seen.add(id(node))
                yield node
            pending += [
                (child, not holds_names and key in _NAME_MAPS)
                for key, child in node.items()
                if isinstance(child, (dict, list)) and (holds_names or key not in _LITERALS)
            ]
