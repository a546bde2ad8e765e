"""Every probe, by the pass that runs it."""

from __future__ import annotations

from dataclasses import replace

from explorer.probes import walks
from explorer.probes.access import leaks, members, outsiders, references
from explorer.probes.inputs import edges, extremes, invalid, promised, read_only
from explorer.probes.lists import examination
from explorer.probes.prober import Pass
from explorer.probes.races import racing
from explorer.probes.responses import conformance, unknown
from explorer.probes.state import (
    deletion,
    invariants,
    keys,
    maps,
    moves,
    parents,
    puts,
    storage,
    supplies,
    times,
    updates,
    versions,
)

RESPONSES = Pass("responses", "response", [unknown.unknown_key_is_refused, conformance.follows_its_schema])
ACCESS = Pass(
    "access",
    "access",
    [
        outsiders.outsiders_are_refused,
        members.reader_changes_nothing,
        members.former_member_sees_nothing,
        references.anothers_record_cannot_be_named,
        references.reserved_input_cannot_be_set,
        leaks.private_record_is_not_listed,
        leaks.private_parent_opens_no_list,
        leaks.private_text_shows_nowhere,
    ],
)
OUTSIDERS = replace(ACCESS, probes=[outsiders.outsiders_are_refused])
INPUTS = Pass(
    "inputs",
    "input",
    [
        edges.edges_are_accepted,
        invalid.invalid_input_is_refused,
        promised.order_is_kept,
        promised.limits_are_kept,
        promised.exclusive_inputs_are_refused,
        read_only.read_only_fields_are_ignored,
    ],
)
STORAGE = Pass(
    "storage",
    "state",
    [
        storage.creation_is_stored,
        storage.location_leads_to_it,
        storage.offset_is_kept,
        updates.each_field_changes_alone,
        updates.empty_values_are_stored,
        maps.new_key_is_stored,
        maps.maps_are_merged,
        updates.refusal_changes_nothing,
        versions.outdated_version_is_refused,
        versions.existing_record_is_not_overwritten,
        versions.not_modified_is_true,
        times.times_are_kept,
        puts.replacement_is_no_creation,
    ],
    writes=True,
)
STATE = Pass(
    "state",
    "state",
    [
        deletion.deleted_is_gone,
        deletion.children_are_dealt_with,
        deletion.children_do_not_return,
        deletion.links_go_with_it,
        keys.unique_keys_are_kept,
        keys.second_creation,
        keys.retry_has_one_effect,
        parents.missing_parent_is_refused,
        parents.deleted_parent_is_refused,
        parents.wrong_parent_is_refused,
        parents.old_parent_is_let_go,
        moves.from_every_state,
        moves.repeat_has_no_effect,
        puts.repeated_put_adds_nothing,
        moves.is_not_backdated,
        supplies.undoing_gives_back,
        supplies.cancelling_frees_dates,
        supplies.supply_is_not_overdrawn,
        supplies.amount_is_not_negative,
        invariants.hold_after_the_write,
    ],
    writes=True,
)
LISTS = Pass("lists", "list", [examination.list_is_true])
RACES = Pass("races", "race", [racing.at_once_is_as_in_turn], writes=True)
EXTREMES = Pass("extremes", "input", [extremes.odd_request_is_survived, extremes.odd_value_is_survived])


def walks_of(round_number: int) -> Pass:
    return Pass(f"walks {round_number}", "state", [walks.walker(round_number)], writes=True)
