"""Requests about what a step made, such as its removal, from those that were learnt for its recipe."""

from __future__ import annotations

from explorer.apimap.model import Resource
from explorer.apimap.paths import path_templates
from explorer.core.json_paths import value_at
from explorer.scenario import templates
from explorer.scenario.expressions import FRESH_FUNCTIONS, functions_in
from explorer.scenario.model import COPY_INDEX, Step, Undo, inputs_of

_MADE = "made_here"  # stands for the new record while its parents are replaced


def adapted(request: Undo | None, resource: Resource, step: Step) -> Undo | None:
    """None where the step does not say enough, as when it chose a key without keeping it in a variable."""
    if not request:
        return None
    own_names = {resource.name: _MADE}
    replacements = {
        templates.rename(theirs, own_names): ours
        for theirs, ours in _counterparts(resource, step)
        if isinstance(theirs, str) and "${" in theirs and ours is not None
    }

    def replaced(text: str) -> object:
        if text in replacements:
            return replacements[text]
        for theirs, ours in replacements.items():
            text = text.replace(theirs, str(ours))
        return text

    data = templates.map_strings(templates.rename(request.as_data(), own_names), replaced)
    data = templates.rename(data, {_MADE: f"{step.id}[{COPY_INDEX}]" if step.is_repeated else step.id})
    is_bound = templates.names_read(data) <= {*step.reads(), *step.binds, COPY_INDEX}
    is_repeatable = not any(functions_in(source) & FRESH_FUNCTIONS for source in templates.sources_in(data))
    return Undo.model_validate(data) if is_bound and is_repeatable else None


def _counterparts(resource: Resource, step: Step) -> list[tuple[object, object]]:
    """What the recipe and the step each send for the same input."""
    recipe = resource.recipe
    theirs = path_templates(recipe.operation, recipe.step.path) or []
    ours = path_templates(recipe.operation, step.path) or []
    pairs: list[tuple[object, object]] = list(zip(theirs, ours, strict=False))
    their_inputs, our_inputs = inputs_of(recipe.step), inputs_of(step)
    for field in recipe.fields:
        sent = value_at(their_inputs[field.place], field.path)
        if isinstance(sent, str) and templates.names_read(sent):
            pairs.append((sent, value_at(our_inputs[field.place], field.path)))
    return pairs
