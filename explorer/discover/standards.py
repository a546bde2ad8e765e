"""Inputs whose meaning a standard fixes, so that no schema has to spell it out."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.apimap.model import InputKey, Source
from explorer.apimap.paths import fill
from explorer.discover.addresses import templates_of
from explorer.discover.attempts import Attempt
from explorer.discover.knowledge import Knowledge
from explorer.discover.request_draft import Choices
from explorer.scenario.fixture import Fixture, Use
from explorer.spec import values
from explorer.spec.model import Operation
from explorer.spec.schemas import properties_of


def patch_documents(attempt: Attempt) -> Iterator[Choices]:
    """JSON Patch (RFC 6902): replace one plain field of those that the record was made with."""
    if not (_takes_a_patch_document(attempt.operation) and attempt.resources):
        return
    target = attempt.resources[0]
    fields = [f for f in target.recipe.fields if f.place == "body" and f.name in target.record and not f.source]
    plain = [f for f in fields if f.name not in target.key_fields and not isinstance(f.value, dict | list)]
    plain.sort(key=lambda field: (field.name not in values.FREE_TEXT, values.is_key_name(field.name)))
    for field in plain:
        choices = attempt.plan.choices
        for name, value in {"op": "replace", "path": f"/{field.name}", "value": field.value}.items():
            choices = choices.with_value(("body", (0, name)), Source(value))
        yield choices


def conditions(known: Knowledge, attempt: Attempt) -> Iterator[Choices]:
    """Conditional requests (RFC 9110): `*` stands for any version. Failing that, the record is read just before."""
    operation, api_map = attempt.operation, known.api_map
    header = "If-None-Match" if any(source.is_new for source in attempt.plan.address) else "If-Match"
    declared = (p.name for p in operation.parameters if p.location == "header" and p.name.lower() == header.lower())
    key: InputKey = ("header", (next(declared, header),))
    yield attempt.plan.choices.with_value(key, Source("*"))
    reader = api_map.recipes.get(f"GET {operation.path}")
    if not reader or "etag" not in reader.answer.headers:
        return
    name = f"{reader.name}_version"
    if reader.step.request == fill(reader.operation, templates_of(attempt.plan.address)):
        api_map.fixtures[name] = Fixture(name=name, given=reader.given, steps=[reader.step.changed(id=name)])
        version = Source(f"${{{name}.headers['etag']}}", (Use(use=name),), is_perishable=True)
        yield attempt.plan.choices.with_value(key, version)


def _takes_a_patch_document(operation: Operation) -> bool:
    entry = operation.body.schema.get("items") if operation.body else None
    return bool(entry) and {"op", "path"} <= properties_of(entry or {}).keys()
