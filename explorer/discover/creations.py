"""Whether a write made a new record: create two, and see what differs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from http import HTTPStatus

from explorer.apimap.answers import echoes, record_showing
from explorer.apimap.handles import may_be_a_key
from explorer.apimap.model import Resource
from explorer.core.json_paths import JsonPath, last_name, leaves, value_at
from explorer.core.naming import collection_of, is_id_name, key_rank
from explorer.discover.attempts import Attempt
from explorer.discover.knowledge import Knowledge
from explorer.discover.trials import Trial

SAME_FIELDS = 0.6  # the share of field names by which two records are of one kind


@dataclass(frozen=True)
class Creation:
    attempt: Attempt  # one that can be repeated
    differing: list[JsonPath]  # the values of the answer that are this record's alone
    has_location: bool
    counts_per_parent: bool = False  # two of them had the same id, so that alone is no address


async def creation_in(known: Knowledge, trial: Trial) -> Creation | None:
    attempt, response = trial.attempt, trial.response
    keys = [path for path, value in leaves(response.data) if may_be_a_key(value)]
    has_location = "location" in response.headers
    if any(source.is_new for source in attempt.plan.address):
        return Creation(attempt, [*echoes(response.data, trial.fresh()), *_named_as_ids(keys)], has_location)
    is_drafted = known.api_map.outline.effect(attempt.operation) == "create"
    says_so = response.status_code in (HTTPStatus.CREATED, HTTPStatus.ACCEPTED) and (keys or has_location)
    if attempt.operation.method != "POST" or not (is_drafted or says_so):
        return None
    if any(shown_at(trial, resource) is not None for resource in attempt.resources):
        return None
    if not (keys or has_location):
        return Creation(attempt, [], has_location=False) if trial.fresh() or attempt.given else None
    second, is_apart = await _second(known, trial)
    if not second:  # only our fresh text can show that the first is new
        shown = echoes(response.data, trial.fresh())
        return Creation(attempt, keys, has_location) if shown or attempt.given else None
    differing = [path for path in keys if value_at(response.data, path) != value_at(second.response.data, path)]
    referred = {str(value) for field, value in attempt.sent.items() if field.source}
    repeated = [
        p for p in _named_as_ids(keys) if p not in differing and str(value_at(response.data, p)) not in referred
    ]
    counts_per_parent = is_apart and not _named_as_ids(differing) and bool(repeated)
    differing += repeated if is_apart else []  # each parent may number its children from 1
    if not (attempt.given or _named_as_ids(differing)) and _both_say_created(known, trial, second):
        differing += repeated  # giving both one id is then the API's fault
    has_location = has_location and response.headers["location"] != second.response.headers.get("location")
    return Creation(second.attempt, differing, has_location, counts_per_parent) if differing or has_location else None


def shown_at(trial: Trial, resource: Resource) -> JsonPath | None:
    """Where the answer is the record of a resource in the set-up, as opposed to another that refers to it."""
    key = trial.key_of(resource)
    marks = [] if resource.is_borrowed else trial.fresh(resource.name)
    path = None if key is None else record_showing(trial.response.data, key, marks)
    record = None if path is None else value_at(trial.response.data, path)
    if path is None or not isinstance(record, dict):
        return None
    if not resource.record:  # its creation answered with the key alone
        is_its_text = any(where[:-1] == path for where in echoes(trial.response.data, marks))
        own_keys = (name for name, value in record.items() if str(value) == str(key))
        return path if is_its_text or "id" in own_keys else None
    shared = record.keys() & resource.record.keys()
    is_alike = len(shared) >= SAME_FIELDS * max(len(record), len(resource.record))
    kind = collection_of(trial.attempt.operation.path)
    if any(key_rank(name, kind) == 0 for name in record.keys() - shared):
        return None  # it has an id of its own
    has_its_key = resource.key_path is None or str(value_at(record, resource.key_path)) == str(key)
    is_outermost = len(path) <= len(resource.record_path)
    shows_other_text = bool(echoes(record, trial.fresh())) and not echoes(record, marks) and bool(marks)
    return path if is_alike and has_its_key and is_outermost and not shows_other_text else None


def _both_say_created(known: Knowledge, *trials: Trial) -> bool:
    """Whether each answers 201 with its own fresh text, and with no id that was there before."""
    kind = known.api_map.outline.facts[trials[0].attempt.operation.key].kinds[0]
    for trial in trials:
        data = trial.response.data
        ids = [value for path, value in leaves(data) if is_id_name(last_name(path))]
        is_new = known.foreign_names.union(map(str, known.foreign_numbers[kind])).isdisjoint(map(str, ids))
        if not (trial.response.status_code == HTTPStatus.CREATED and echoes(data, trial.fresh()) and is_new):
            return False
    return True


def _named_as_ids(paths: list[JsonPath]) -> list[JsonPath]:
    return [path for path in paths if is_id_name(last_name(path)) or last_name(path) in ("number", "index")]


async def _second(known: Knowledge, trial: Trial) -> tuple[Trial | None, bool]:
    """A second record, and whether it needed parents of its own. An example may be taken once it has been used."""
    attempt = trial.attempt
    second = await trial.again()
    if second and (not attempt.given or second.response.data != trial.response.data or not second.response.data):
        return second, False
    if attempt.given and (second := await trial.again(apart=True)):
        return second, True
    choices = replace(attempt.plan.choices, all_fresh=True)
    fresher = Attempt.of(known, attempt.operation, replace(attempt.plan, choices=choices))
    if fresher.step != attempt.step and fresher.given == attempt.given:
        return await trial.again(fresher), False
    return None, False
