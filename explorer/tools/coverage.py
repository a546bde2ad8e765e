"""What was judged on each operation and what could not be, in few words, so that a model knows what is left."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from explorer.core.text import one_line
from explorer.records.model import Check

ROOM = 9_000  # characters
MAX_NAMED = 8
MAX_UNJUDGED = 3
MIN_ROUTINE = 4  # a rule that is tried on this many operations, and on a third of all, is only counted
MAX_TEXT = 100
_MEANINGFUL = ("state", "access", "race")  # other kinds follow from the schema, and their names would add little


def coverage_lines(checks: Sequence[Check], operations: Collection[str]) -> list[str]:
    """One for each operation with any check. If they would not fit, without the names of the checks."""
    by_operation: dict[str, list[Check]] = defaultdict(list)
    for check in checks:
        if check.operation in operations:
            by_operation[check.operation or ""].append(check)
    spread = Counter(rule for own in by_operation.values() for rule in {_rule_of(check) for check in own})
    routine = {rule for rule, count in spread.items() if count >= max(MIN_ROUTINE, len(by_operation) / 3)}
    lines = [f"{operation}: {_account(own, routine)}" for operation, own in by_operation.items()]
    if sum(map(len, lines)) > ROOM:
        lines = [f"{operation}: {_account(own, set(spread))}" for operation, own in by_operation.items()]
    return lines


def _account(checks: list[Check], routine: set[str]) -> str:
    judged = [check for check in checks if check.verdict.is_judged]
    counts = ", ".join(f"{count} {kind}" for kind, count in Counter(check.kind for check in judged).items())
    telling = [_rule_of(check) for check in judged if check.kind in _MEANINGFUL and not check.fields]
    named = [rule for rule in dict.fromkeys(telling) if rule not in routine and len(rule) <= MAX_TEXT][:MAX_NAMED]
    settled = set(map(_rule_of, judged))
    unjudged = {check.reason: _rule_of(check) for check in checks if _rule_of(check) not in settled}
    gaps = [f"{one_line(rule, MAX_TEXT)} ({one_line(reason, MAX_TEXT)})" for reason, rule in unjudged.items()]
    more = f" and {len(gaps) - MAX_UNJUDGED} more" if len(gaps) > MAX_UNJUDGED else ""
    text = counts or "nothing"
    text += f", among them: {'; '.join(named)}" if named else ""
    return f"{text}. NOT JUDGED: {'; '.join(gaps[:MAX_UNJUDGED])}{more}" if gaps else text


def _rule_of(check: Check) -> str:
    return check.title.removeprefix(f"{check.operation} must ")
