"""What can be planned with no model: rules that the prose states, and rules that an operation's shape implies."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from explorer.config.settings import Config
from explorer.core.naming import collection_of, singular
from explorer.core.text import one_line, words
from explorer.planning.plan import Intent
from explorer.scenario.model import READ_METHODS, Severity
from explorer.spec.model import Description, Operation
from explorer.spec.prose import admin_rule, says_unique, sentences, text_of
from explorer.spec.schemas import Schema, properties_of
from explorer.store.docs import Docs

DOCS_ROOM = 100_000
MAX_SENTENCE = 400
MIN_WORDS = 4

_RULE = re.compile(
    r"\b(must|cannot|can't|may not|never|always|only|unless|at (most|least)|no (two|more)|not allowed|exceeds?|"
    r"refuse[sd]|reject(s|ed)|conflicts?|equals?|sum of|rounded|"
    r"(for|per) (each|day|item|unit)|becomes?|otherwise)\b|\d ?%",
    re.IGNORECASE,
)
_HIGH_STAKES = re.compile(
    r"\b(pay\w*|paid|price\w*|fees?|totals?|refund\w*|charge\w*|balances?|discount\w*|amounts?|"
    r"owners?|own|admin\w*|private|permissions?|passwords?)\b",
    re.IGNORECASE,
)
_OWNER = re.compile(r"\b(own|owns|owners?|(owner|user)_?id|created_?by)\b", re.IGNORECASE)
_PRONOUN = re.compile(r"((If|When|Once) )?(it|they|that)\b|Otherwise\b", re.IGNORECASE)
_NOT_PROSE = re.compile(r"```.*?```|~~~.*?~~~|^ *[#|].*?$", re.DOTALL | re.MULTILINE)
_BREAK = re.compile(r"\n\s*\n|^ *(?:[-*+]|\d+[.)]) +|(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+", re.MULTILINE)


def derived_intents(
    description: Description, operations: Sequence[Operation], config: Config, docs: Docs
) -> list[Intent]:
    subjects = _Subjects(operations)
    intents = [intent for operation in operations for intent in _stated(operation)] + _conflicts(operations)
    intents += [Intent(rule, subjects.of(rule), _risk(rule)) for rule in _rules_in(description.about)]
    for passage in docs.about(operations, DOCS_ROOM) if operations else docs.search("must cannot only", DOCS_ROOM):
        for rule in [] if passage.is_code else _rules_in(passage.text):
            subject = subjects.of(f"{passage.source} {rule}")
            intents.append(Intent(rule, subject, _risk(rule), quote=rule, source=passage.source))
    readers = {operation.path: operation.key for operation in operations if operation.method == "GET"}
    owned = _owned(operations) if len(config.actors_in("user")) > 1 else set()
    return intents + [intent for operation in operations for intent in _implied(operation, readers, owned)]


def probe_passes(operation: Operation) -> list[str]:
    """The passes of the probes that have something to try on an operation."""
    writes = operation.method not in READ_METHODS
    has_inputs = operation.body is not None or any(each.location != "path" for each in operation.parameters)
    result = operation.success_schema or {}
    is_list = any("items" in schema for schema in (result, *properties_of(result).values()))
    applies = {
        "inputs": has_inputs,
        "responses": True,
        "access": operation.security != "public",
        "state": writes,
        "lists": not writes and is_list and not operation.path.rstrip("/").endswith("}"),
        "races": operation.method == "POST",
    }
    return [name for name, is_tried in applies.items() if is_tried]


class _Subjects:
    """Finds the operation that a sentence is about, by the words that they share."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        writes_first = sorted(operations, key=lambda operation: operation.method in READ_METHODS)
        self._terms = {o.key: _terms(re.sub(r"\{.*?\}", "", f"{o.path} {o.summary}")) for o in writes_first}

    def of(self, sentence: str) -> tuple[str, ...]:
        terms = _terms(sentence)
        shared = {key: (len(terms & own), -len(own)) for key, own in self._terms.items() if terms & own}
        return (max(shared, key=shared.__getitem__),) if shared else ()


def _terms(text: str) -> set[str]:
    return {re.sub(r"(ing|ed|e)$", "", singular(word)) for word in words(text) if len(word) > 3}


def _stated(operation: Operation) -> Iterator[Intent]:
    reserved = admin_rule(operation, ()) or ""  # the probes test that rule
    rules = [rule for rule in _rules_in(operation.description) if rule.replace("`", "") not in reserved]
    for name, schema in _fields(operation).items():
        rules += [f"`{name}`: {rule}" for rule in _rules_in(str(schema.get("description", "")))]
    return (Intent(rule, (operation.key,), _risk(rule)) for rule in rules)


def _conflicts(operations: Sequence[Operation]) -> list[Intent]:
    """Words that several operations give their 409 are boilerplate, and name no case."""
    cases = {o.key: one_line(o.responses["409"].description) for o in operations if "409" in o.responses}
    uses = Counter(cases.values())
    return [
        Intent(f"It answers 409, and changes nothing, in this case: {case}", (key,), _risk(case))
        for key, case in cases.items()
        if uses[case] == 1 and len(case.split()) >= MIN_WORDS
    ]


def _owned(operations: Sequence[Operation]) -> set[str]:
    """The kinds of thing whose prose or fields speak of an owner."""
    return {
        collection_of(o.path)
        for o in operations
        if _OWNER.search(" ".join([text_of(o), *properties_of(o.success_schema or {})]))
    }


def _implied(operation: Operation, readers: dict[str, str], owned: set[str]) -> Iterator[Intent]:
    parent, _, last = operation.path.rstrip("/").rpartition("/")
    page = operation.path if last.startswith("{") else parent
    if operation.method in READ_METHODS:
        return
    for name, schema in _fields(operation).items():
        if operation.method == "POST" and _is_unique(name, schema, operation):
            yield Intent(f"Of simultaneous requests with one `{name}`, exactly one succeeds.", (operation.key,), "high")
    if not page.endswith("}") or page not in readers:
        return
    thing, both = collection_of(page), (operation.key, readers[page])
    # An action that needs input, such as a deposit, may rightly be repeated.
    is_bare_action = operation.method == "POST" and page == parent and not (operation.body and operation.body.required)
    if is_bare_action and singular(last) == last:
        yield Intent(f"A second `{last}` of the same {thing} is refused, or changes nothing more.", both, "medium")
    if operation.security != "public" and thing in owned and not admin_rule(operation, ()):
        yield Intent(f"A user is refused this on another user's {thing}, which stays as it was.", both, "high")


def _fields(operation: Operation) -> dict[str, Schema]:
    return properties_of(operation.body.schema) if operation.body else {}


def _rules_in(text: str) -> list[str]:
    rules, earlier = [], ""
    for sentence in (" ".join(part.split()) for part in _BREAK.split(_NOT_PROSE.sub("\n", text))):
        if _RULE.search(sentence) and len(sentence.split()) >= MIN_WORDS and len(sentence) <= MAX_SENTENCE:
            leans_back = _PRONOUN.match(sentence) and len(earlier) <= MAX_SENTENCE
            rules.append(f"{earlier} {sentence}".strip() if leans_back else sentence)
        earlier = sentence
    return rules


def _risk(rule: str) -> Severity:
    return "high" if _HIGH_STAKES.search(rule) else "medium"


def _is_unique(name: str, schema: Schema, operation: Operation) -> bool:
    conflict = operation.responses.get("409")
    texts = sentences(f"{text_of(operation)} {conflict.description if conflict else ''}")
    naming = [text for text in texts if " ".join(words(name)) in " ".join(words(text))]
    return any(map(says_unique, [schema.get("description", ""), *naming]))
