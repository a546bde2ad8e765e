"""A new thing appears in its list, and looks there as it does by itself."""

from __future__ import annotations

import re
from http import HTTPStatus

from explorer.core.json_paths import subscripts, value_at
from explorer.core.text import words
from explorer.probes.lists.listing import Listing, after_pause
from explorer.probes.lists.rows import Row
from explorer.probes.prober import expect
from explorer.spec import prose

_STATES = frozenset({
    "status", "state", "visibility", "visible", "hidden", "published", "active", "enabled", "approved", "verified",
    "draft", "archived", "private", "public", "listed",
})  # fmt: skip
_SELECTIVE = re.compile(
    r"\b(only|except|exclud\w+|unless|active|published|approved|visible|available|open|upcoming|current|pending|"
    r"public|received|incoming|that|which|whose)\b",
    re.I,
)


async def check(listing: Listing) -> None:
    if not listing.own:
        return
    row, step = listing.own[0], listing.request("listing")
    (answer,) = await listing.look(step)
    entry = listing.entry_of(row, answer)
    listing.entry = entry or listing.entry
    listing.shows_own = entry is not None
    listing.hides_own = not entry and len(listing.entries_in(answer)) < listing.pager.longest
    if entry or not _may_hide(listing, row):
        shown = expect(f"The new {listing.label} is listed", listing.shows("listing", row), "consistency")
        scenario = listing.scenario(f"list a new {listing.label}", [step], [shown], [row])
        fault = f"leaves out a newly created {listing.label}"
        listing.shows_own = await listing.holds(
            scenario, fault, f"{listing.operation.key} leaves out", after_pause(scenario)
        )
    if entry:
        await _compare_with_detail(listing, row)


def _may_hide(listing: Listing, row: Row) -> bool:
    """Whether anything suggests that the list does not show every new thing at once."""
    resource = listing.rows.resource
    if not resource or listing.prober.api_map.lister(resource) is not listing.recipe:
        return True
    names = [*row.sample, *(parameter.name for parameter in listing.parameters)]
    return bool(
        resource.recipe.answer.status_code == HTTPStatus.ACCEPTED
        or listing.actor != resource.owner
        or listing.recipe.step.query
        or listing.key not in {*resource.key_fields, "id"}
        or _STATES.intersection(word for name in names for word in words(name))
        or any("default" in p.schema and p.name in row.sample for p in listing.parameters)
        or _SELECTIVE.search(prose.text_of(listing.operation))
    )


async def _compare_with_detail(listing: Listing, row: Row) -> None:
    """Only what was written is compared: a summary may leave fields out, and the rest may move by itself."""
    resource = listing.rows.resource
    if not resource or not (reader := listing.prober.api_map.reader(resource)):
        return
    where = reader.record_path
    detail = value_at(reader.answer.data, where) or {}
    fields = [
        name
        for name in listing.rows.inputs
        if isinstance(detail.get(name), str | int | float) and type(listing.entry.get(name)) is type(detail[name])
    ]
    if not fields:
        return
    prefix = row.name.removesuffix(resource.name)
    names = {name.removeprefix(prefix): name for step in row.setup for name in step.binds}
    read = reader.step.renamed(names | {reader.name: "detail"}).changed(actor=listing.actor, control=True)
    ours = f"for entry in {listing.entries('listing')} if str(entry[{listing.key!r}]) == {listing.key_of(row)}"
    differing = f"[name {ours} for name in {fields!r} if entry[name] != detail{subscripts(where)}[name]]"
    same = expect("No field differs between the two views", f"{differing} == []", "consistency")
    rule = f"show each {listing.label} as {reader.operation.key} does"
    scenario = listing.scenario(rule, [listing.request("listing"), read], [same], [row]).changed(exclusive=False)
    fault = f"shows other values for the same {listing.label} than {reader.operation.key}"
    await listing.holds(scenario, fault, f"{listing.operation.key} differs")
