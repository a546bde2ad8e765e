"""Which things are meant to be private. No description says so reliably, so the API's own behaviour decides."""

from __future__ import annotations

import re

from explorer.apimap.model import Resource
from explorer.core.naming import SELF
from explorer.probes.access import listings
from explorer.probes.access.intrusions import Intrusion
from explorer.probes.prober import Prober, expect, step_of
from explorer.records.model import Verdict
from explorer.scenario.model import Scenario
from explorer.spec import prose

_SAYS_PRIVATE = re.compile(
    r"only (its|the|their) \w+ (can|may) (see|read|view)|visible only to|only (ever )?sees? (their|your) own", re.I
)


async def private_resources(prober: Prober, intrusions: list[Intrusion]) -> dict[Resource, str]:
    """Each private thing, with the evidence in words. Parents come first, so children can inherit."""
    peers = {intrusion.recipe: intrusion for intrusion in intrusions if intrusion.outsider == "peer"}
    private: dict[Resource, str] = {}
    for resource in prober.api_map.resources.values():
        if resource.is_borrowed or resource.owner not in prober.users or len(prober.users) < 2:
            continue
        reader, lister = prober.api_map.reader(resource), prober.api_map.lister(resource)
        refused = next((view for view in (reader, lister) if view in peers and peers[view].was_refused), None)
        parent = next((source.resource for source in resource.recipe.address if source.resource in private), None)
        if refused:
            private[resource] = f"{refused.operation.key} refuses other users."
        elif parent:
            private[resource] = private[parent]
        elif (reader in peers or (not reader and private.keys() & resource.recipe.touched)) and (
            reason := _described_as_private(prober, resource) or await _kept_off_lists(prober, resource)
        ):
            private[resource] = reason
    return private


def _described_as_private(prober: Prober, resource: Resource) -> str | None:
    reader = prober.api_map.reader(resource)
    operations = [recipe.operation for recipe in (reader, resource.recipe) if recipe]
    if said := next(
        (s for o in operations for s in prose.sentences(prose.text_of(o)) if _SAYS_PRIVATE.search(s)), None
    ):
        return said
    if reader and "403" in reader.operation.responses and "403" not in resource.recipe.operation.responses:
        return f"{reader.operation.key} documents a 403."
    return None


async def _kept_off_lists(prober: Prober, resource: Resource) -> str | None:
    lister = prober.api_map.lister(resource)
    if (
        not lister
        or SELF.intersection(lister.operation.path.split("/"))
        or not listings.contains(resource, lister, "own")
    ):
        return None  # "my things" says whose they are, not who may see them
    setup = prober.api_map.setup([*lister.given, resource.name])
    if not (peer := prober.stranger(setup)):
        return None
    hidden = f"({listings.contains(resource, lister, 'own')}) and not ({listings.contains(resource, lister, 'peek')})"
    scenario = Scenario(
        title="The list hides it from others",
        setup=setup,
        steps=[step_of(lister, "own"), step_of(lister, "peek", actor=peer)],
        expect=[expect("Only its owner is shown it", hidden, "consistency")],
    )
    is_hidden = (await prober.run(scenario)).run.verdict is Verdict.HELD
    return f"{lister.operation.key} hides it from other users." if is_hidden else None
