"""Values that are not meant as references, and could still name an existing record."""

from __future__ import annotations

from urllib.parse import quote

from explorer.apimap.paths import fill, path_schema
from explorer.client.client import Client
from explorer.client.messages import Call
from explorer.core.errors import BlockedError, TakenError
from explorer.discover.attempts import Attempt
from explorer.discover.knowledge import Knowledge
from explorer.runner.execution import Execution
from explorer.scenario import templates
from explorer.spec import values

MAX_READERS = 8
MAX_KEY_LENGTH = 60


async def require_no_bystander(known: Knowledge, client: Client, attempt: Attempt) -> None:
    """An example, or a value copied from another record, is sent only if it is no existing record's key."""
    for field in [] if attempt.is_suggested else attempt.draft.sent.values():
        value = field.value
        if field.source or not isinstance(value, str) or "${" in value or "enum" in field.schema:
            continue
        if value in field.schema.get("examples", ()) and value not in known.looked_up:
            known.foreign_names.update([value] if await _is_a_key(known, client, value) else [])
            known.looked_up.add(value)
        if value in known.foreign_names:
            raise TakenError(f"the value for `{field.label}` is the key of an existing record")


async def _is_a_key(known: Knowledge, client: Client, value: str) -> bool:
    if " " in value or "/" in value or len(value) > MAX_KEY_LENGTH or not value.strip("."):
        return False
    readers = [kind.reader for kind in known.api_map.outline.kinds.values() if kind.reader]
    fitting = [r for r in readers if values.fits(value, path_schema(r, r.path_names[0])) and len(r.path_names) == 1]
    for reader in [r for r in fitting if not known.config.forbids("GET", r.path)][:MAX_READERS]:
        path = fill(reader, [quote(value, safe="")]).partition(" ")[2]
        if (await client.send(Call(known.config.default_actor, "GET", path), "guard")).is_success:
            return True
    return False


def require_safe_guesses(known: Knowledge, attempt: Attempt, shared: Execution) -> None:
    """A number of ours is also the key of other records, in other collections."""
    is_safe = known.api_map.outline.effect(attempt.operation) == "create"
    is_safe |= any(source.is_ours and not source.is_guess for source in attempt.plan.address)
    for source in attempt.sources:
        value = str(templates.render(source.template, shared.scope.evaluate)) if source.is_guess else ""
        if not value.isdecimal():
            continue
        own = source.resource.kinds if source.resource else []
        is_taken = any(int(value) in keys for kind, keys in known.foreign_numbers.items() if kind not in own)
        if is_taken or not is_safe:
            raise BlockedError("a guess at what it refers to could have named an existing record")
