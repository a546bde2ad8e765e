"""A client must not be able to set what the server works out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from explorer.apimap.model import Recipe, Source, merge_needs
from explorer.core.json_paths import subscripts
from explorer.core.naming import PEOPLE, collection_of, is_id_name, is_id_value, noun, number_in
from explorer.core.text import words
from explorer.probes.prober import Probe, Prober, expect, step_of
from explorer.scenario.model import Basis, Scenario
from explorer.scenario.templates import escape
from explorer.spec.schemas import Schema, properties_of, schema_at

MAX_FIELDS = 8
ODD_NUMBER = 4242

_PRIVILEGED = frozenset({
    "role", "admin", "status", "state", "balance", "total", "price", "verified", "approved", "paid", "rate", "fee",
})  # fmt: skip


async def ignore_read_only_fields(prober: Prober, recipe: Recipe) -> None:
    operation = recipe.operation
    if recipe.role not in ("create", "update") or not isinstance(recipe.step.body, dict):
        return
    targets = list(_targets(prober, recipe))[:MAX_FIELDS]
    async with prober.stage(recipe, merge_needs(recipe.given, *(value.needs for _, _, value, _ in targets))) as stage:
        for name, where, value, basis in targets:
            what = f"a value for the read-only `{name}`"
            step = step_of(recipe, "response", body=recipe.step.body | {name: "${planted}"})
            scenario = Scenario(
                title=f"{operation.key} must not let the client set `{name}`",
                setup=stage.setup,
                steps=[step.changed(let=step.let | {"planted": value.template})],
                expect=[
                    expect("It is refused or ignored", f"response.is_client_error or response{where} != planted", basis)
                ],
            )
            fault = f"{operation.key} lets the client set the read-only `{name}`"
            cause = f"read-only {collection_of(operation.path)} {name}"
            related = [f"read-only {operation.key}"]
            await prober.check(Probe(operation, "input", scenario, fault, what, cause, "high", related), stage)


def _targets(prober: Prober, recipe: Recipe) -> Iterator[tuple[str, str, Source, Basis]]:
    """Fields marked read-only, then privileged ones that only the response has, each with a value to plant."""
    request = recipe.operation.body.schema if recipe.operation.body else {}
    path, record = recipe.record_path, recipe.record
    returned = schema_at(recipe.operation.success_schema or {}, path)
    taken, described = properties_of(request), properties_of(returned)
    marked = [name for name in record if (taken.get(name) or described.get(name) or {}).get("readOnly")]
    is_fixed = taken and not request.get("additionalProperties")
    unlisted = [n for n in record if is_fixed and n in described and n not in taken and _PRIVILEGED & set(words(n))]
    resource = recipe.made or recipe.target
    stranger = prober.api_map.people.get(prober.stranger(prober.api_map.setup(recipe.given), recipe.actor) or "", {})
    for name in dict.fromkeys([*marked, *unlisted]):
        current, schema = record[name], described.get(name, {})
        is_login = isinstance(current, str) and current in prober.examiner.runner.client.actors.usernames
        if name in marked and is_id_value(current) and (is_login or noun(name) in PEOPLE or words(name)[-1:] == ["by"]):
            value = stranger.get("name" if is_login else "id")
        else:
            is_key = is_id_name(name) or (resource and name in resource.key_fields)
            other = None if is_key else _other_value(current, schema)
            value = None if other is None else Source(other)
        if value:
            yield name, subscripts((*path, name)), value, "spec" if name in marked else "assumption"


def _other_value(current: Any, schema: Schema) -> Any:
    if "enum" in schema:
        return next((escape(choice) for choice in reversed(schema["enum"]) if choice not in (current, None)), None)
    if isinstance(current, bool):
        return not current
    if number_in(current) is not None:
        return f"{ODD_NUMBER}.00" if isinstance(current, str) else ODD_NUMBER
    return None
