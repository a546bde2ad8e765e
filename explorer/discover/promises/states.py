"""The states in which an operation must do nothing to a record."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.behaviour import Lifecycle
from explorer.apimap.model import Recipe, Resource
from explorer.apimap.promises import Move, Once, Promise, of_recipe
from explorer.apimap.steps import step_of
from explorer.core.naming import STATUS_WORDS, collection_of
from explorer.core.text import words
from explorer.discover.observing import Observer
from explorer.discover.promises.routes import cut_off_from
from explorer.discover.promises.sentences import REFUSAL, names, says, sentences_of, stem
from explorer.spec.model import Operation

_ENDED = re.compile(r"cancel|void|revoked|terminated|abort|refunded|reversed", re.I)
_CLOSED = re.compile(rf"{_ENDED.pattern}|archiv|delet|clos|refund", re.I)
_REVIVES = r"\b(?:re-?(?:open|activat|stor|sum|instat|new|try|run|start|submit|vert|set|quest)|un(?:do|cancel)|activat)"


def promises_of(api_map: ApiMap, resource: Resource) -> Iterator[Promise]:
    if not (lifecycle := resource.lifecycle):
        return
    general = {text for recipe in api_map.recipes.values() if recipe.is_read for text in sentences_of(recipe.operation)}
    for recipe in api_map.writes_on(resource):
        # A generated description repeats one text for all of a resource's operations.
        texts = [text for text in sentences_of(recipe.operation) if text not in general or recipe.role == "update"]
        texts = [text for text in texts if not recipe.move or _speaks_of(text, recipe.move)]
        if recipe.role == "update" and not recipe.move:  # it may hold for some of its inputs only
            texts = [text for text in texts if not any(names(text, field.name) for field in recipe.plain)]
        result = lifecycle.results.get(recipe.key)
        if result and not recipe.move and (once := says(recipe.operation, r"\bis \w+ed once[.;]")):
            yield Once(operation=recipe.key, because=once)
        stated = forbidden_starts(recipe.operation, texts, lifecycle.values, result, stem(resource))
        subject = {"operation": recipe.key, "resource": resource.name}
        if stated:
            because = next(iter(stated.values()))
            refuses = _promises_a_refusal(recipe.operation, because)
            yield Move(**subject, never_from=list(stated), because=because, refuses=refuses)
        elif recipe.move and (drawn := cut_off_from(result or recipe.move, _drawing(recipe), lifecycle.values)):
            yield Move(**subject, never_from=drawn, because="No route that it draws leads there.", refuses=False)
        elif ended := _ended_before(recipe, resource, lifecycle):
            yield Move(**subject, never_from=ended, source="name", refuses=False)


async def try_other_ends(observer: Observer, recipe: Recipe) -> None:
    """What a new record takes, and one that has moved on refuses, is not for one that was called off either."""
    api_map, resource = observer.api_map, recipe.target
    lifecycle = resource.lifecycle if resource else None
    if not (resource and lifecycle) or recipe.role not in ("create", "action") or _is_meant_to_revive(recipe):
        return
    ended = [state for state in lifecycle.ways if _ENDED.search(state)]
    is_promised = any(move.resource == resource.name for move in of_recipe(api_map.promises.moves, recipe))
    is_for_new_ones = api_map.setup_in(lifecycle.first, resource, recipe) == api_map.setup(recipe.given)
    if not (ended and is_for_new_ones) or is_promised or recipe.key in lifecycle.results:
        return
    for state in [each for each in lifecycle.ways if each not in (lifecycle.first, *ended)][-1:]:
        outcome = await observer.run(api_map.setup_in(state, resource, recipe), [step_of(recipe, "response")])
        if outcome.value("response.is_client_error"):
            subject = {"operation": recipe.key, "resource": resource.name}
            because = f"It is refused for a {resource.label} that is `{state}`."
            api_map.promises.add([Move(**subject, never_from=ended, because=because, source="trial", refuses=False)])


def forbidden_starts(
    operation: Operation, texts: list[str], states: Collection[str], result: str | None, noun: str
) -> dict[str, str]:
    """Each state in which an operation that leads to `result` must not start, with the words that say so."""
    if any(re.search(r"\b(?:unless|except)\b", text, re.I) for text in texts):
        return {}
    spellings = ("[ _-]?".join(words(name)) for name in sorted(states, key=len, reverse=True))
    one = rf"[`'\"]?(?<![\w-])(?:{'|'.join(filter(None, spellings))})s?\b[`'\"]?"
    allowing, forbidding = _patterns(one, noun)
    found: dict[str, str] = {}
    allowed, quoted = set[str](), ""
    for text in texts:
        barred = _states_in(text, forbidding, one, states)
        found |= dict.fromkeys(barred, text)
        if not barred and (named := _states_in(text, allowing, one, states) - {result}):
            allowed, quoted = allowed | named, quoted or text
    if result and (once := says(operation, r"\bonly once\b|\b(?:cannot|not) be \w+ (?:twice|again)")):
        found.setdefault(result, once)
    if allowed:
        # A state that is spoken of as well may be a second way in.
        spoken = {state for text in texts for state in _states_in(text, [f"({one})"], one, states)}
        is_strict = re.search(r"\b(only|must)\b", quoted, re.I) or says(operation, r"\bany(thing| other)\b")
        others = [state for state in states if state not in allowed and (is_strict or state not in spoken)]
        found = dict.fromkeys(others, quoted) | found
    return found


def _promises_a_refusal(operation: Operation, because: str) -> bool:
    """A refusal that is promised for some other reason says nothing against a repeat that does nothing."""
    is_said_there = re.search(REFUSAL, because, re.I)
    return bool(is_said_there or says(operation, rf"\b(any(thing| other)|otherwise)\b.*{REFUSAL}"))


def _patterns(one: str, noun: str) -> tuple[list[str], list[str]]:
    listed = rf"({one}(?:(?:,| or| and|, or) (?:an? )?{one})*)"
    subject = r"(?:it|(?:the|its) \w+|status|state)(?: status| state)? (?:is|are|has been|was)(?: still| already)?"
    allowing = [
        rf"\bonly (?:for |on |from |in )?(?:an? |the )?(?:status |state )?{listed}",
        rf"\bonly (?:\w+ ){{0,3}}(?:while|when|if) (?:{subject} )?{listed}",
        rf"\bmust (?:still )?(?:be|have)(?: in)?(?: the)?(?: status| state)? {listed}(?! (?:by|within|before))",
        # "Closes an open thread."
        rf"^(?:(?:(?!can |may )\w+ ){{1,4}}an?|for) {listed} {noun}\w*(?: \(\w+\))?(?:[.;]?$|,| and )",
        rf"\banything but (?:an? )?{listed}.*{REFUSAL}",
    ]
    forbidding = [
        rf"{listed} \w+ (?:cannot|can't|may not|can no longer) be \w+(?: again)?(?: \(\d+\))?[.;]?$",
        rf"{listed} (?:is|are) (?:final|terminal)\b",
        rf"{listed} (?:{noun}\w*|ones?) (?:must|has to|have to|needs? to) (?:first )?be\b",  # something else first
        rf"\b(?:once|if|when) {subject} {listed}[^.;]*{REFUSAL}",
        rf"{listed} {noun}\w* (?:\w+ ){{0,2}}{REFUSAL}",
    ]
    return allowing, forbidding


def _states_in(text: str, patterns: list[str], one: str, states: Collection[str]) -> set[str]:
    lists = (match[1] for pattern in patterns for match in re.finditer(pattern, text, re.I))
    named = {"".join(words(name)) for listed in lists for name in re.findall(one, listed, re.I)}
    return {state for state in states if named & {"".join(words(state)), "".join(words(state)) + "s"}}


def _speaks_of(text: str, move: str) -> bool:
    """One operation offers several moves, and a sentence on one says nothing of the others."""
    is_general = re.search(r"\b(only|must|final|terminal)\b", text, re.I)
    return bool(is_general) or move[:4].lower() in text.lower() or len(text.split()) <= 5


def _drawing(recipe: Recipe) -> str:
    return "\n".join([recipe.operation.description, *(field.schema.get("description", "") for field in recipe.fields)])


def _is_meant_to_revive(recipe: Recipe) -> bool:
    name = recipe.move or collection_of(recipe.operation.path)
    said = f"{recipe.operation.summary} {recipe.operation.description}"
    return bool(re.search(_REVIVES, name) or re.search(_REVIVES, said, re.I))


def _ended_before(recipe: Recipe, resource: Resource, lifecycle: Lifecycle) -> list[str]:
    """A step forward does not take up a record that has been called off."""
    result = lifecycle.results.get(recipe.key)
    is_free_choice = any(field.name in STATUS_WORDS for field in resource.recipe.fields)
    starts = [switch.before for switch in recipe.behaviour.switches] if recipe.behaviour else []
    goes_back = (recipe.move and result == lifecycle.first) or any(_ENDED.search(str(start)) for start in starts)
    if not result or goes_back or _is_meant_to_revive(recipe) or _CLOSED.search(result):
        return []
    if recipe.target is not resource or (recipe.move and is_free_choice):
        return []
    return [state for state in lifecycle.values if _ENDED.search(state)]
