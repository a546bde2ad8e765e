"""Which inputs of a list are filters on a field. Only names can tell, since a trial would take a bug for the rule."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from explorer.apimap.api_map import ApiMap
from explorer.apimap.listing import Filter, Test
from explorer.apimap.model import Field, Recipe
from explorer.apimap.steps import copied
from explorer.core.json_paths import JsonPath, last_name, names_in
from explorer.core.naming import ID_WORDS, noun
from explorer.core.text import words
from explorer.discover.lists.paging import list_inputs, spelling
from explorer.discover.lists.sorts import SORTS, Fields, Written
from explorer.discover.promises.sentences import names, sentences_of
from explorer.scenario import templates
from explorer.spec import values
from explorer.spec.schemas import Schema, types_of

MIN_ALIKE = 3  # lists that declare an input in the same words, before it is taken to be generated
_SEARCHES = frozenset({"q", "query", "search", "keyword", "keywords", "term", "searchterm"})
_NONSENSE = "${letters(12)}"
_EVERYTHING = frozenset({"all", "any", "both", "*", ""})
_LOWER = frozenset({"min", "minimum", "gte", "gt", "after", "from", "since"})
_UPPER = frozenset({"max", "maximum", "lte", "lt", "before", "to", "until"})
_NOT_A_FILTER = re.compile(r"\b(includ\w+|also|exclud\w+|ignored|deprecated|convert\w*|translat\w+|display\w*)\b", re.I)
_NARROWS = re.compile(r"\b(filter\w*|only)\b", re.I)
_IS_BOUND = re.compile(r"\b(up to|at most|at least|max\w*|min\w*|within|near|below|above)\b", re.I)
_INCLUSIVE = re.compile(r"\b(inclusive|at (least|most)|on or|or equal)\b", re.I)
_STRICT = re.compile(r"\b(exclusive|than|above|below|over|under)\b(?! or equal)", re.I)
_PRESENTATION = SORTS | {"format", "fields", "view", "expand", "version", "direction"}
# Records in these states are often hidden until a flag of that name adds them to the rest.
_OFTEN_HIDDEN = frozenset({"archived", "deleted", "hidden", "private", "draft", "closed", "disabled", "inactive"})


def filters_of(
    api_map: ApiMap, lister: Recipe, fields: Fields, written: Written, paging: Sequence[Field]
) -> Iterator[Filter]:
    for field in list_inputs(lister):
        said = _said(field)
        parts = [word for word in words(field.name) if word != "filter"]
        is_presentation = spelling(field.name) in _PRESENTATION and not _NARROWS.search(said)
        if field in paging or is_presentation or 0 in field.path or _NOT_A_FILTER.search(_INCLUSIVE.sub("", said)):
            continue
        if (path := _field_called(fields, parts)) is not None:
            found = _equality(api_map, field, path, fields[path], written.get(path))
        elif members := [each for each in written if each[-1] == 0 and noun(last_name(each)) == noun(field.name)]:
            found = _equality(api_map, field, members[0], {}, written[members[0]])
        elif "".join(parts) in _SEARCHES:
            found = _search(lister, field, written)
        else:
            found = _bound(field, parts, fields)
        if found:
            found.is_generated = _is_generated(api_map, lister, field)
            yield found


def _field_called(fields: Fields, parts: list[str]) -> JsonPath | None:
    """`shelf` and `shelfId` both find `shelf_id`, `shelf.id` and `relationships.shelf.data.id`."""
    stem = [word for word in parts if word not in ID_WORDS]
    exact = [path for path in fields if words(last_name(path)) == parts and len(path) <= 2]
    keys = [path for path in fields if ID_WORDS.intersection(words(last_name(path))[-1:])]
    named = [p for p in keys if any([w for w in words(name) if w not in ID_WORDS] == stem for name in names_in(p))]
    return min(exact or (named if stem else []), key=len, default=None)


def _equality(api_map: ApiMap, field: Field, path: JsonPath, shown: Schema, written: Field | None) -> Filter | None:
    schema = field.schema.get("items") or field.schema
    found = Filter(field, path)
    if written and written.source:
        is_named_alike = words(field.name)[-len(words(last_name(path))) :] == words(last_name(path))
        is_asked_alike = bool(field.source and field.source.template == written.source.template)
        if not (is_named_alike or is_asked_alike or len(path) > 2):  # it may want another of the parent's keys
            return None
        if written.source.resource and not written.source.is_borrowed:  # a new parent has no children
            found.miss_setup, renamed = copied(
                api_map.setup(written.source.needs), [written.source.resource.name], "other"
            )
            found.misses = [templates.rename(written.source.template, renamed)]
    elif "boolean" in types_of(schema):
        # Unless it is said to narrow, true may add records, and false may mean "do not filter".
        found.may_widen = not _NARROWS.search(_said(field))
        found.misses = [True] if _OFTEN_HIDDEN.isdisjoint(words(field.name)) or not found.may_widen else []
        found.misses += [] if found.may_widen else [False]
    elif choices := schema.get("enum") or shown.get("enum") or (written and written.schema.get("enum")):
        known = shown.get("enum") or [choice for choice in choices if str(choice).lower() not in _EVERYTHING]
        found.misses = templates.escape([choice for choice in choices if choice in known and choice is not None])
    elif _IS_BOUND.search(_said(field)) or values.time_kind(field.name, schema) == "date-time":
        return None
    elif written and values.is_fresh(written.value):
        found.misses = [written.value]
    return found


def _bound(field: Field, parts: list[str], fields: Fields) -> Filter | None:
    word = next((word for word in parts if word in _LOWER | _UPPER), None)
    stem = [each for each in parts if each != word]
    longer = [path for path in fields if stem and words(last_name(path))[: len(stem)] == stem and len(path) <= 2]
    longer = [path for path in longer if values.scale_of(last_name(path), fields[path])]
    path = _field_called(fields, stem) or (longer[0] if len(longer) == 1 else None)
    if not (word and path and values.scale_of(last_name(path), fields[path])):
        return None
    test: Test = "at least" if word in _LOWER else "at most"
    is_named_inclusive = word in ("min", "minimum", "gte", "max", "maximum", "lte") and not _STRICT.search(_said(field))
    return Filter(field, path, test, is_inclusive=is_named_inclusive or bool(_INCLUSIVE.search(_said(field))))


def _search(lister: Recipe, field: Field, written: Written) -> Filter | None:
    """The field searched is one that the description names; if it names none, a name or a title."""
    if not values.fits(_NONSENSE, field.schema):
        return None
    said = " ".join([_said(field), *_on_searching(lister)])
    texts = [path for path, each in written.items() if values.is_fresh(each.value) and each.name in values.FREE_TEXT]
    named = [path for path in texts if names(said, last_name(path))]
    names_others = any(names(said, each.name) for each in written.values())
    usual = [] if names_others else [path for path in texts if last_name(path) in ("name", "title")]
    found = Filter(field, next(iter(named or usual), ()), "contains", misses=[_NONSENSE])
    found.ignores_case = bool(re.search(r"case.insensitive|ignor\w+ case", said, re.I))
    found.finds_parts = bool(re.search(r"\b(part of|substring)", said, re.I))
    return found


def _on_searching(lister: Recipe) -> list[str]:
    return [text for text in sentences_of(lister.operation) if re.search(r"\bsearch", text, re.I)]


def _is_generated(api_map: ApiMap, lister: Recipe, field: Field) -> bool:
    if not _said(field) or any(names(text, field.name) for text in sentences_of(lister.operation)):
        return False
    lists = [recipe for recipe in api_map.recipes.values() if recipe.role == "list"]
    alike = [other for other in lists if (same := other.input(field.label)) and _said(same) == _said(field)]
    return len(alike) >= max(MIN_ALIKE, 0.8 * len(lists))


def _said(field: Field) -> str:
    return str(field.schema.get("description", ""))
