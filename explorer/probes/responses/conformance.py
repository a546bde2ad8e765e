"""Answers against the description: each on its own, and again after each write has filled in more."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe
from explorer.apimap.steps import bound_by
from explorer.client.messages import Response
from explorer.core.json_paths import value_at
from explorer.core.naming import collection_of, is_id_name, noun
from explorer.probes.experiment import HTTP, NEVER, SPEC, Checks, Experiment, Peers, Premise, Rule
from explorer.probes.responses.breaches import Breach, breaches
from explorer.runner.runner import Outcome
from explorer.spec.model import Operation

MAX_EXCEPTIONS = 3  # beyond these, the description is loose
_NOTES = {
    "null": "Answers hold nulls where the schema allows none",
    "type": "Answers hold other types than the schema gives",
    "required": "Answers leave out fields that the schema requires",
    "enum": "Answers hold values that the schema does not list",
    "other": "Answers break other keywords of their schemas",
}


def follows_its_schema(api_map: ApiMap, recipe: Recipe) -> Checks:
    if recipe.is_replacement:
        return
    setup = api_map.setup(recipe.rich_given if recipe.rich else recipe.given)
    own = (recipe.rich or recipe.step).changed(control=True)
    known, reads = bound_by([*setup, own]), []
    if not recipe.is_read:
        resources = [*filter(None, [recipe.made]), *recipe.touched]
        readers = [*map(api_map.reader, resources), api_map.lister(recipe.made) if recipe.made else None]
        reads = [
            read for read in dict.fromkeys(readers) if read and read.step.reads() <= known and read.name not in known
        ]
        twin = api_map.recipes.get(f"GET {recipe.operation.path}")
        if twin and twin.role == "read" and twin not in reads and twin.step.reads() <= known and twin.name not in known:
            reads.append(replace(twin, step=twin.step.changed(request=f"GET {own.path}")))
    rules_from = partial(_schema_rules, api_map, [recipe, *reads])
    steps = [own, *(read.step for read in reads)]
    rules = [*_status_rules(recipe), *_header_rules(recipe)]
    yield Experiment(recipe, "follow its schema", "a valid request", setup, steps, rules, rules_from=rules_from)


def error_rules(operation: Operation) -> Iterator[Rule]:
    """For the step `response`: a refusal has the fields that its documented schema requires."""
    for status, documented in operation.responses.items():
        required = sorted((documented.schema or {}).get("required", ()))
        if status in ("400", "404", "422") and required:
            has_fields = [f"{json.dumps(name)!r} in response.text" for name in required]  # the body may not be JSON
            yield Rule(
                f"The {status} has its documented form",
                f"response.status_code != {status} or ({' and '.join(has_fields)})",
                f"A {status} comes without the documented `{required[0]}`",
                f"error form {operation.key}",
                SPEC,
                "low",
                only_if=[Premise(f"response.status_code == {status}", f"it is no {status}")],
                peers=Peers("error forms", "Refusals have another form than the documented one", most=1),
            )


def _status_rules(recipe: Recipe) -> Iterator[Rule]:
    operation, seen = recipe.operation, recipe.answer.status_code
    documented = [int(status) for status in operation.responses if status.isdecimal() and status.startswith("2")]
    if documented and "2XX" not in operation.responses:
        cause = f"{operation.key} answers {seen} instead of the documented {documented[0]}"
        yield Rule(
            f"It answers {' or '.join(map(str, documented))}",
            f"{recipe.name}.status_code in {documented}",
            f"A success is {seen} instead of the documented {documented[0]}",
            cause,
            SPEC,
            "low",
            peers=Peers("success statuses", "Successes have undocumented statuses", share=0.9, most=1),
        )


def _header_rules(recipe: Recipe) -> Iterator[Rule]:
    """Other headers that are not marked as required, such as `Link`, may rightly come only now and then."""
    operation = recipe.operation
    documented = operation.response_for(recipe.answer.status_code)
    for header in documented.headers.values() if documented else ():
        name = header.name.lower()
        if header.required or name in ("location", "etag"):
            needed, most = (0, MAX_EXCEPTIONS) if header.required else (1, 1)
            peers = Peers(f"{name} headers", "Documented headers are left out", needed, share=0.6, most=most)
            fault = f"The documented {header.name} header is left out"
            holds = f"{name!r} in {recipe.name}.headers"
            yield Rule(f"It has a {header.name}", holds, fault, f"{name} {operation.key}", SPEC, "low", peers=peers)


def _schema_rules(api_map: ApiMap, recipes: list[Recipe], outcome: Outcome) -> Iterator[Rule]:
    for recipe in recipes:
        for answer in outcome.answers.get(recipe.name, ()):
            # An empty answer about what was deleted is another probe's business.
            is_gone = recipes[0].role == "delete" and recipe.is_read and not value_at(answer.data, recipe.record_path)
            if answer.is_success and answer.data is not None and not is_gone:
                yield from _rules_for(api_map, recipe, answer, outcome)


def _rules_for(api_map: ApiMap, recipe: Recipe, answer: Response, outcome: Outcome) -> Iterator[Rule]:
    operation = recipe.operation
    documented = operation.response_for(answer.status_code)
    schema = documented.schema if documented and not api_map.is_inferred else None
    every = breaches(schema, answer.data, can_say_null=api_map.marks_nulls, is_read=recipe.is_read)
    found = {(breach.subject, breach.keyword): breach for breach in every}
    for breach in found.values():
        if not (holds := breach.holds(recipe.name)):
            continue
        whose = breach.subject if breach.path or breach.keyword != "type" else operation.key
        cause = f"response {breach.keyword} {whose}"
        is_secret = breach.keyword == "secret"
        if is_secret and noun(breach.subject) == collection_of(operation.path):
            continue  # showing it is what the operation is for
        is_ours = _is_about_our_data(recipe, breach, answer, outcome)
        needed = 0 if is_ours and breach.kind != "other" else NEVER
        peers: Peers | None = Peers("schemas", _NOTES.get(breach.kind, ""), needed, most=MAX_EXCEPTIONS)
        peers = None if is_secret and is_ours else peers
        grounds = HTTP if is_secret else SPEC
        yield Rule(breach.says, holds, breach.fault, cause, grounds, breach.severity, peers=peers, operation=operation)


def _is_about_our_data(recipe: Recipe, breach: Breach, answer: Response, outcome: Outcome) -> bool:
    """A test that rests on a row that happened to be there would pass on another server."""
    if any(source.is_borrowed for source in recipe.address[:1]):
        return False
    index = next((position for position, key in enumerate(breach.path) if isinstance(key, int)), None)
    if index is None or recipe.role != "list" or recipe.target:
        return True
    entry = value_at(answer.data, breach.path[: index + 1])
    ids = [value for key, value in entry.items() if is_id_name(key)][:1] if isinstance(entry, dict) else []
    made = [each.text for answers in outcome.answers.values() for each in answers if each.request.method != "GET"]
    return any(str(key) in text for text in made if text != answer.text for key in ids)
