"""Edits to the requests of a stale scenario. None of them can reach an expectation."""

from __future__ import annotations

import copy
import difflib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe
from explorer.core.errors import ScenarioError
from explorer.export.scenario_files import ScenarioFile
from explorer.recheck.judging import aged_parts, is_about
from explorer.scenario import templates
from explorer.scenario.model import Scenario, Step
from explorer.spec.drift import Change, parent_of
from explorer.spec.mismatches import Mismatch, mismatches, objects_in, objects_sent, operation_of
from explorer.spec.model import Description


def relearnt(
    file: ScenarioFile, description: Description, api_map: ApiMap, changes: Sequence[Change], refused: set[str]
) -> Scenario:
    """The scenario with its own values under today's names, and learnt values for what is new.

    The `refused` set-up and control steps also take learnt values for the fields whose rules have changed.
    """
    scenario, aged = file.scenario, aged_parts(file, description)
    require_subject(file, description)
    steps, needed = {}, list[Step]()
    for step in scenario.all_steps:
        operation = operation_of(step, description)
        drift = [change for change in changes if operation and change.operation == operation.key]
        gone, lacking = ([m.label for m in aged if m.step == step.id and m.kind == k] for k in ("sends", "lacks"))
        added = [change.field for change in drift if change.kind == "added" and not _values(step, change.field)]
        names = _pairs(gone, lacking)
        names |= _pairs([label for label in gone if label not in names], sorted(set(added) - set(names.values())))
        mended = with_renames(file, step, {old: _name(new) for old, new in names.items()})
        wanted = [label for label in lacking if label not in names.values()]
        if scenario.must_succeed(step):
            mended = _edited(mended, [label for label in gone if label not in names], dict.pop)
            wanted += [c.field for c in drift if step.id in refused and c.kind == "changed" and _values(step, c.field)]
        recipe = api_map.recipes.get(operation.key) if operation else None
        for label, learnt in _learnt(recipe, wanted).items():
            mended = _with_value(mended, label, learnt.value)
            needed += api_map.setup(recipe.given) if recipe and templates.names_read(learnt.value) else []
        steps[step.id] = mended
    return with_steps(scenario, steps, _missing(needed, steps))


def require_subject(file: ScenarioFile, description: Description) -> None:
    """A test that leaves a field out on purpose has lost its point once that field is not required."""
    today = {str(mismatch) for mismatch in mismatches(file.scenario, description) or ()}
    stale = {mismatch.step for mismatch in aged_parts(file, description)}
    for step, kind, label in (text.split(" ", 2) for text in file.deliberate or () if text.count(" ") > 1):
        if kind == "lacks" and step in stale and str(Mismatch(step, "lacks", label)) not in today:
            raise ScenarioError(_on_trial(label))


def with_renames(file: ScenarioFile, step: Step, names: Mapping[str, str]) -> Step:
    """`names` gives the new name for each label. A step on trial takes one only for a field that it does not vary."""
    scenario = file.scenario
    controls = [other for other in scenario.steps if other.control and other.request == step.request]
    for label in () if scenario.must_succeed(step) else names:
        sent = _values(step, label)
        differs = any(_values(control, label) not in ([], sent) for control in controls)
        if sent and (differs or is_about(file, _name(label))):
            raise ScenarioError(_on_trial(label))
    for label, name in names.items():
        step = _renamed(step, label, name)
    return step


def with_steps(scenario: Scenario, steps: Mapping[str, Step], first: Sequence[Step] = ()) -> Scenario:
    setup, rest = ([steps.get(step.id, step) for step in part] for part in (scenario.setup, scenario.steps))
    return scenario.changed(setup=[*first, *setup], steps=rest)


def _on_trial(label: str) -> str:
    return f"`{label}` is the field on trial. Test it anew with `explorer --changed`"


def _pairs(gone: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """Within one object: the only candidate for the only field that went, or else a similar name."""
    pairs: dict[str, str] = {}
    for label in gone:
        near = {_name(n): n for n in new if parent_of(n) == parent_of(label) and n not in pairs.values()}
        is_alone = len(near) == 1 and [parent_of(g) for g in gone if g not in pairs].count(parent_of(label)) == 1
        for name in near if is_alone else difflib.get_close_matches(_name(label), near, n=1):
            pairs[label] = near[name]
    return pairs


def _learnt(recipe: Recipe | None, labels: Sequence[str]) -> dict[str, Field]:
    known = {f"{field.place}.{field.label}": field for field in recipe.fields} if recipe else {}
    return {label: known[label] for label in labels if label in known}


def _missing(needed: Sequence[Step], steps: Mapping[str, Step]) -> list[Step]:
    """The set-up that learnt values read, less what the scenario has under the same names."""
    bound = {name for step in steps.values() for name in step.binds}
    wanted = {name for step in steps.values() for name in step.reads()} - bound
    missing = []
    for step in reversed({step.id: step for step in needed}.values()):
        if wanted.intersection(step.binds):
            missing.append(step)
            wanted |= step.reads() - bound
    return missing[::-1]


def _name(label: str) -> str:
    return label.rpartition(".")[2]


def _values(step: Step, label: str) -> list[Any]:
    name = _name(label)
    return [sent[name] for place, sent in objects_sent(step) if place == parent_of(label) and name in sent]


def _renamed(step: Step, label: str, new: str) -> Step:
    def rename(holder: dict[str, Any], old: str) -> None:
        entries = [(new if name == old else name, value) for name, value in holder.items()]
        holder.clear()
        holder.update(entries)

    return _edited(step, [label], rename)


def _with_value(step: Step, label: str, value: Any) -> Step:
    return _edited(step, [label], lambda holder, name: holder.update({name: value}), only_if_sent=False)


def _edited(
    step: Step, labels: Sequence[str], edit: Callable[[dict[str, Any], str], object], *, only_if_sent: bool = True
) -> Step:
    """`edit` gets each object that a label is in, and the field's name."""
    query, body = copy.deepcopy((step.query, step.data))
    for label in labels:
        for place, holder in [("query", query), *objects_in("body", body)]:
            if place == parent_of(label) and (_name(label) in holder or not only_if_sent):
                edit(holder, _name(label))
    return step.with_data(body).changed(query=query)
