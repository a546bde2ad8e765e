"""Why an operation was not reached, what blocks it, and the lines that would get past that."""

from __future__ import annotations

import json
from http import HTTPStatus
from typing import Any

from explorer.apimap.document import OperationEntry
from explorer.apimap.overlay import FILE as MAP_FILE
from explorer.apimap.paths import prefixes
from explorer.config.values import value_lines
from explorer.core.yaml_text import as_yaml
from explorer.discover.addresses import path_input, unfilled
from explorer.discover.attempts import Attempt
from explorer.discover.caution import UNKNOWN_WRITE
from explorer.discover.knowledge import Knowledge
from explorer.discover.search import Search
from explorer.discover.wanted import affinity
from explorer.records.model import Gap
from explorer.spec.model import Operation

CONFIG_FILE = "explorer.toml"
WRITES_ARE_OFF = "writes are off"
UNTRIED = "the budget ran out, or a fault came, before it was tried"


def gaps_of(known: Knowledge, searches: list[Search]) -> dict[str, Gap]:
    gaps: dict[str, Gap] = {}
    first_to_lack: dict[str, str] = {}
    for search in sorted(searches, key=lambda search: len(search.operation.path)):
        gap = gaps[search.operation.key] = _gap(known, search)
        # Operations that lack the same thing have one root, even where it is no operation's to give.
        if gap.remedy and not gap.blocked_by and not gap.remedy.startswith("allow"):
            root = first_to_lack.setdefault(gap.remedy, gap.operation)
            gap.blocked_by = None if root == gap.operation else root
    for gap in gaps.values():
        gap.blocked_by = _root(gaps, gap)
    return gaps


def wanted_kinds(known: Knowledge, search: Search) -> list[str]:
    """The kinds of record that an unreached operation names and has nothing of ours for."""
    operation, attempt = search.operation, search.closest
    kinds: list[str] = []
    for position in range(len(operation.path_names)):
        source = attempt.plan.address[position] if attempt else None
        is_lacking = source.is_guess or source.is_borrowed if source else position == _unfilled(known, operation)
        if is_lacking:
            kinds += path_input(known, operation, position).wanted.nouns
    if not attempt:
        return kinds
    for field in attempt.draft.sent.values():
        wanted = attempt.draft.inputs.get(field.key)
        is_suspect = wanted and (wanted.is_plainly_a_key or field in attempt.blamed)
        if wanted and is_suspect and (not field.source or field.source.is_borrowed or field.source.is_guess):
            kinds += wanted.wanted.nouns[:2] or known.api_map.outline.facts[operation.key].kinds
    return kinds


def _gap(known: Knowledge, search: Search) -> Gap:
    operation, attempt = search.operation, search.closest
    gap = Gap(operation=operation.key, reason=search.obstacle or UNTRIED)
    if search.obstacle == WRITES_ARE_OFF:
        gap.file, gap.remedy = CONFIG_FILE, 'writes = "own"'
    if search.obstacle or not search.was_considered:
        return gap
    gap.blocked_by = _missing_creator(known, search)
    if not attempt or any(source.is_guess for source in attempt.plan.address):
        name = operation.path_names[_unfilled(known, operation)] if operation.path_names else ""
        if name:
            gap.reason = f"nothing was found for its {{{name}}}"
            _want_value(gap, _scope(known, operation, name), name)
        return gap
    gap.reason, gap.attempt = attempt.reason, as_yaml(_entry_of(attempt)).rstrip()
    _add_remedy(gap, known, attempt)
    return gap


def _add_remedy(gap: Gap, known: Knowledge, attempt: Attempt) -> None:
    operation = attempt.operation
    blamed = [field for field in attempt.blamed if not field.source and 0 not in field.path[-1:]]
    borrowed = [n for n, s in zip(operation.path_names, attempt.plan.address, strict=True) if s.is_borrowed]
    if attempt.fault == UNKNOWN_WRITE:
        gap.file, gap.remedy = CONFIG_FILE, f"allow = [{json.dumps(operation.key)}]"
    elif attempt.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) and not known.config.actors_in("admin"):
        role = "admin" if known.config.actors else "user"
        auth = f'auth = {{ type = "bearer", token = "${{{role.upper()}_TOKEN}}" }}'
        gap.file, gap.remedy = CONFIG_FILE, f'[actors.{role}]\nrole = "{role}"\n{auth}'
    elif blamed and attempt.status < 500:
        _want_value(gap, operation.key, blamed[0].label)
    elif borrowed and not attempt.response:
        _want_value(gap, _scope(known, operation, borrowed[0]), borrowed[0])
    elif attempt.response and attempt.status < 500:
        gap.file, gap.remedy = str(MAP_FILE), as_yaml({"operations": {operation.key: _entry_of(attempt)}}).rstrip()


def _entry_of(attempt: Attempt) -> dict[str, Any]:
    entry = {"given": [use.as_data() if use.id else use.use for use in attempt.given]} if attempt.given else {}
    return entry | {key: value for key, value in attempt.step.as_data().items() if key in OperationEntry.written_keys()}


def _want_value(gap: Gap, scope: str, name: str) -> None:
    gap.file, gap.remedy = CONFIG_FILE, value_lines(scope, name, "...")
    gap.scope, gap.input = scope, name


def _scope(known: Knowledge, operation: Operation, name: str) -> str:
    """Nothing, if the name means the same in every path. Otherwise a pattern for the operations where it does."""
    prefix = prefixes(operation)[operation.path_names.index(name)]
    for other in known.api_map.operations:
        if name in other.path_names and prefixes(other)[other.path_names.index(name)] != prefix:
            return f"* {operation.path.partition(f'{{{name}}}')[0]}*"
    return ""


def _unfilled(known: Knowledge, operation: Operation) -> int:
    return unfilled(known, operation, known.config.default_actor)


def _missing_creator(known: Knowledge, search: Search) -> str | None:
    api_map = known.api_map
    made = {kind for resource in api_map.resources.values() if not resource.is_borrowed for kind in resource.kinds}
    for wanted in wanted_kinds(known, search):
        creators = []
        for operation in api_map.operations:
            facts = api_map.outline.facts[operation.key]
            is_missing = facts.effect == "create" and operation.key not in api_map.recipes
            if is_missing and operation is not search.operation and wanted not in made:
                shared = len(set(prefixes(operation)) & set(prefixes(search.operation)))
                creators.append((affinity(wanted, facts.kinds), shared - len(operation.path_names), operation.key))
        best = max(creators, key=lambda creator: creator[:2], default=None)
        if best and best[0]:
            return best[2]
    return None


def _root(gaps: dict[str, Gap], gap: Gap) -> str | None:
    chain = [gap.operation]
    while (blocker := gaps[chain[-1]].blocked_by) and blocker in gaps:
        if blocker in chain:
            return None
        chain.append(blocker)
    return chain[-1] if len(chain) > 1 else None
