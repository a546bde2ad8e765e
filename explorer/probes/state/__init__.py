"""Probes of what an API remembers: writes, deletions, keys, references, workflows and supplies."""

from explorer.probes.prober import Prober
from explorer.probes.state import deletion, keys, references, routes, storage, supplies, totals, versions, workflow

_CHECKS = (
    storage.creation_is_stored,
    storage.update_is_stored,
    storage.patch_leaves_the_rest,
    storage.null_clears,
    versions.stale_etag_is_refused,
    versions.stale_version_is_refused,
    storage.refusal_changes_nothing,
    deletion.deleted_is_gone,
    deletion.parts_go_with_it,
    deletion.no_orphans,
    deletion.links_go_with_it,
    totals.removal_is_counted,
    totals.repeated_put_adds_nothing,
    keys.declared_keys_are_unique,
    keys.second_creation,
    keys.retry_has_one_effect,
    references.missing_is_refused,
    references.wrong_parent_is_refused,
    workflow.transitions_are_legal,
    workflow.repeat_has_no_effect,
    supplies.undoing_gives_back,
    supplies.cancelling_frees_dates,
    supplies.cannot_be_overdrawn,
    supplies.never_goes_negative,
)
_CHECKS_OF_MOVES = (
    routes.moves_keep_to_the_routes,
    workflow.repeat_has_no_effect,
    supplies.undoing_gives_back,
    supplies.cancelling_frees_dates,
)


async def probe(prober: Prober) -> None:
    """Each check passes over the recipes that it does not apply to."""
    if prober.config.write_mode != "none":
        await prober.apply(_CHECKS, prober.recipes)
        await prober.apply(_CHECKS_OF_MOVES, prober.moves)
