"""Which things are meant to be private. No description says so reliably, so the API's own behaviour decides."""

from __future__ import annotations

import re

from explorer.core.naming import SELF
from explorer.discover import prose
from explorer.discover.catalog import Resource
from explorer.probes.access import listings
from explorer.probes.access.intrusions import Intrusion
from explorer.probes.prober import Prober, expect, step_of
from explorer.records.model import Verdict
from explorer.scenario.model import Scenario

_SAYS_PRIVATE = re.compile(
    r"only (its|the|their) \w+ (can|may) (see|read|view)|visible only to|only (ever )?sees? (their|your) own", re.I
)


async def private_things(prober: Prober, intrusions: list[Intrusion]) -> dict[Resource, str]:
    """Each private thing, with the evidence in words. Parents come first, so children can inherit."""
    peers = {intrusion.recipe: intrusion for intrusion in intrusions if intrusion.outsider == "peer"}
    private: dict[Resource, str] = {}
    for thing in prober.catalog.things.values():
        if thing.is_borrowed or thing.owner not in prober.users or len(prober.users) < 2:
            continue
        reader, lister = prober.catalog.reader(thing), prober.catalog.lister(thing)
        refused = next((view for view in (reader, lister) if view in peers and peers[view].was_refused), None)
        parent = next((source.thing for source in thing.recipe.address if source.thing in private), None)
        if refused:
            private[thing] = f"{refused.operation.key} refuses other users."
        elif parent:
            private[thing] = private[parent]
        elif (reader in peers or (not reader and private.keys() & thing.recipe.touched)) and (
            reason := _described_as_private(prober, thing) or await _kept_off_lists(prober, thing)
        ):
            private[thing] = reason
    return private


def _described_as_private(prober: Prober, thing: Resource) -> str | None:
    reader = prober.catalog.reader(thing)
    operations = [recipe.operation for recipe in (reader, thing.recipe) if recipe]
    if said := next(
        (s for o in operations for s in prose.sentences(prose.text_of(o)) if _SAYS_PRIVATE.search(s)), None
    ):
        return said
    if reader and "403" in reader.operation.responses and "403" not in thing.recipe.operation.responses:
        return f"{reader.operation.key} documents a 403."
    return None


async def _kept_off_lists(prober: Prober, thing: Resource) -> str | None:
    lister = prober.catalog.lister(thing)
    if not lister or SELF.intersection(lister.operation.path.split("/")) or not listings.contains(thing, lister, "own"):
        return None  # "my things" says whose they are, not who may see them
    setup = prober.catalog.setup([*lister.given, thing.name])
    if not (peer := prober.stranger(setup)):
        return None
    hidden = f"({listings.contains(thing, lister, 'own')}) and not ({listings.contains(thing, lister, 'peek')})"
    scenario = Scenario(
        title="The list hides it from others",
        setup=setup,
        steps=[step_of(lister, "own"), step_of(lister, "peek", actor=peer)],
        expect=[expect("Only its owner is shown it", hidden, "consistency")],
    )
    is_hidden = (await prober.run(scenario)).run.verdict is Verdict.HELD
    return f"{lister.operation.key} hides it from other users." if is_hidden else None
