"""A client must not be able to set what the server works out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from explorer.core.naming import collection_of, is_id_name, records_in, subscripts
from explorer.core.scenario import Basis, Scenario
from explorer.core.text import words
from explorer.fixtures.catalog import Recipe
from explorer.probes.prober import Probe, Prober, expect, step_of
from explorer.spec.schemas import Schema, properties_of, schema_at

MAX_FIELDS = 8
ODD_NUMBER = 4242

_PRIVILEGED = frozenset({
    "role", "admin", "status", "state", "balance", "total", "price", "verified", "approved", "paid", "rate", "fee",
})  # fmt: skip


async def probe(prober: Prober, recipe: Recipe) -> None:
    operation = recipe.operation
    if recipe.role not in ("create", "update") or not isinstance(recipe.step.body, dict):
        return
    async with prober.stage(recipe) as stage:
        for name, where, value, basis in list(_targets(recipe))[:MAX_FIELDS]:
            what = f"a value for the read-only `{name}`"
            holds = f"response.is_client_error or response{where} != {value!r}"
            scenario = Scenario(
                title=f"{operation.key} must not let the client set `{name}`",
                setup=stage.setup,
                steps=[step_of(recipe, "response", body=recipe.step.body | {name: value})],
                expect=[expect("It is refused or ignored", holds, basis)],
            )
            fault = f"{operation.key} lets the client set the read-only `{name}`"
            cause = f"read-only {collection_of(operation.path)} {name}"
            related = [f"read-only {operation.key}"]
            await prober.check(Probe(operation, "input", scenario, fault, what, cause, "high", related), stage)


def _targets(recipe: Recipe) -> Iterator[tuple[str, str, Any, Basis]]:
    """Fields marked read-only, then privileged ones that only the response has, each with a value to plant."""
    request = recipe.operation.body.schema if recipe.operation.body else {}
    path, record = next(records_in(recipe.answer.data, collection_of(recipe.operation.path)), ((), {}))
    returned = schema_at(recipe.operation.success_schema or {}, path)
    taken, described = properties_of(request), properties_of(returned)
    marked = [name for name in record if (taken.get(name) or described.get(name) or {}).get("readOnly")]
    is_fixed = taken and not request.get("additionalProperties")
    unlisted = [n for n in record if is_fixed and n in described and n not in taken and _PRIVILEGED & set(words(n))]
    for name in dict.fromkeys([*marked, *unlisted]):
        value = _other_value(record[name], described.get(name, {}))
        if value is not None and not is_id_name(name):
            yield name, subscripts((*path, name)), value, "spec" if name in marked else "assumption"


def _other_value(current: Any, schema: Schema) -> Any:
    if "enum" in schema:
        return next((choice for choice in reversed(schema["enum"]) if choice not in (current, None)), None)
    if isinstance(current, bool):
        return not current
    return ODD_NUMBER if isinstance(current, int | float) else None
