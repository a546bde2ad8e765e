"""The map as a tree: each resource under the one that it needs, with its operations, promises and open questions."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from explorer.apimap.document import MapDocument
from explorer.apimap.outline import Outline
from explorer.apimap.paths import operation_in
from explorer.apimap.promises import SECTIONS, OfOperation, OfResource, Promise
from explorer.records.model import Gap


@dataclass(eq=False)
class Branch:
    name: str
    operations: dict[str, bool] = field(default_factory=dict)  # whether each has been reached
    links: list[str] = field(default_factory=list)  # the resources that it needs
    promises: list[str] = field(default_factory=list)
    questions: list[Gap] = field(default_factory=list)
    children: list[Branch] = field(default_factory=list)

    @property
    def reached(self) -> int:
        return sum(self.operations.values())


def map_tree(
    outline: Outline, operations: Sequence[str], document: MapDocument, reached: Collection[str]
) -> list[Branch]:
    """The roots. Before anything has been learnt, the links are those that the description suggests."""
    homes = {operation: _home_of(outline, operation) for operation in operations}
    branches = {name: Branch(name) for name in sorted(set(homes.values()))}
    of_fixtures = {entry.name: homes.get(operation_in(key)) for key, entry in document.operations.items()}
    for operation, name in homes.items():
        branch, facts = branches[name], outline.facts[operation]
        branch.operations[operation] = operation in reached
        if entry := document.operations.get(operation):
            needed = [of_fixtures.get(use.use) for use in entry.given]
        else:
            needed = [*(kinds[0] for kinds in facts.path_kinds), *facts.references.values()]
        for link in needed:
            if link and link in branches and link not in (name, *branch.links):
                branch.links.append(link)
    for section, promise in _promises(document):
        if home := _home_of_promise(promise, homes, of_fixtures):
            branches[home].promises.append(_promise_text(section, promise))
    for gap in document.questions:
        if gap.operation in homes and gap.operation not in reached:
            branches[homes[gap.operation]].questions.append(gap)
    return _nested(branches)


def _home_of(outline: Outline, operation: str) -> str:
    """What it creates or lists, or else the record that its path ends at."""
    facts = outline.facts[operation]
    own = next((kind for kind in facts.kinds if kind in outline.kinds), "")
    if facts.effect != "create" and facts.path_kinds and not own:
        own = facts.path_kinds[-1][0]
    return own or next(iter(facts.kinds), "") or "other"


def _home_of_promise(promise: Promise, homes: dict[str, str], of_fixtures: dict[str | None, str | None]) -> str:
    if isinstance(promise, OfOperation):
        return homes.get(operation_in(promise.operation), "")
    return (of_fixtures.get(promise.resource) or "") if isinstance(promise, OfResource) else ""


def _promises(document: MapDocument) -> Iterator[tuple[str, Promise]]:
    for section in SECTIONS.values():
        yield from ((section, promise) for promise in getattr(document.promises, section) if not promise.waived)


def _promise_text(section: str, promise: Promise) -> str:
    facts = promise.model_dump(exclude_defaults=True, exclude={*Promise.model_fields, "holds"})
    subject = facts.pop("operation", None) or facts.pop("resource", "")
    values = {key: "/".join(value) if isinstance(value, list) else value for key, value in facts.items()}
    told = [f"{key.replace('_', ' ')} {value}" for key, value in values.items()]
    because = f": {promise.because}" if promise.because else ""
    return f"{section.replace('_', ' ')}: {', '.join([subject, *told])} ({promise.source}{because})"


def _nested(branches: dict[str, Branch]) -> list[Branch]:
    """Each goes under the link that needs the most itself, unless that would close a circle."""
    parents: dict[str, str] = {}
    for name, branch in branches.items():
        for link in sorted(branch.links, key=lambda link: -len(branches[link].links)):
            ancestor: str | None = link
            while ancestor not in (None, name):
                ancestor = parents.get(str(ancestor))
            if ancestor is None:
                parents[name] = link
                branches[link].children.append(branch)
                break
    return [branch for name, branch in branches.items() if name not in parents]
