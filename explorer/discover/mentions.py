"""Keys that a write's answer shows beside its record. One that is new each time names a side effect of ours."""

from __future__ import annotations

from explorer.apimap.handles import may_be_a_key
from explorer.apimap.model import Mention, Recipe, Source
from explorer.core.json_paths import JsonPath, body_expression, last_name, leaves, names_in, value_at
from explorer.core.naming import is_id_name, noun
from explorer.core.text import words
from explorer.discover.knowledge import Knowledge
from explorer.discover.trials import Trial
from explorer.scenario.fixture import Use

MAX_MENTIONS = 12  # of one answer


async def mentions_in(known: Knowledge, trial: Trial, recipe: Recipe) -> list[Mention]:
    paths = _unexplained(known, trial, recipe)[:MAX_MENTIONS]
    second = next((repeat for repeat in trial.repeats if repeat.response.is_success), None)
    if not second and recipe.given and any(is_id_name(last_name(path)) for path in paths):
        second = await trial.again(apart=True)
    found = []
    for path in paths:
        value = value_at(trial.response.data, path)
        is_new = second is not None and value_at(second.response.data, path) not in (value, None)
        source = Source(f"${{{body_expression(recipe.name, path)}}}", (Use(use=recipe.name),), is_borrowed=not is_new)
        found.append(Mention(recipe.operation.key, path, source, value))
    return found


def _is_own_part(known: Knowledge, trial: Trial, path: JsonPath) -> bool:
    """An entry that the request put into a list of the record, where some input is called after that list."""
    holder = noun(names_in(path)[1]) if 0 in path and len(names_in(path)) > 1 else ""
    is_wanted = holder in known.input_names or holder in known.path_nouns
    return is_wanted and value_at(trial.response.data, path) in trial.fresh()


def _unexplained(known: Knowledge, trial: Trial, recipe: Recipe) -> list[JsonPath]:
    """The values that some input may want, apart from those that the request or its set-up had already."""
    sent = {(field.name, str(value)) for field, value in trial.attempt.sent.items()}
    earlier = set()
    for step_id, answers in trial.execution.answers.items():
        if answers and answers[0] is not trial.response and step_id in known.api_map.fixtures:
            earlier |= {(path[-2:], str(value)) for path, value in leaves(answers[0].data)}
    long_values = {value for _, value in earlier if len(value) > 8}
    own = recipe.made.handles[0].path if recipe.made and recipe.made.handles else None
    key_names = {resource.handles[0].name for resource in known.api_map.resources.values() if resource.handles}
    found = []
    for path, value in leaves(trial.response.data):
        name = last_name(path)
        is_wanted = is_id_name(name) or name in key_names - {"name"} or "".join(words(name)[-1:]) in known.input_names
        is_known = (name, str(value)) in sent or (path[-2:], str(value)) in earlier or str(value) in long_values
        if (
            name
            and may_be_a_key(value)
            and path != own
            and (_is_own_part(known, trial, path) or (is_wanted and not is_known))
        ):
            found.append(path)
    return sorted(found, key=len)
