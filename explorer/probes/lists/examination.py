"""All the checks of one list are one job, so that they share their rows."""

from __future__ import annotations

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe
from explorer.apimap.steps import step_of
from explorer.core.json_paths import subscripts, value_at
from explorer.probes.experiment import Checks, Experiment, Rule, Skip
from explorer.probes.lists import filters, paging, sorting
from explorer.probes.lists.pages import Pages


def list_is_true(api_map: ApiMap, recipe: Recipe) -> Checks:
    if recipe.role != "list":
        return
    if not recipe.listing:
        yield Skip("page, filter and sort rightly", "it has no entries that can be told apart")
        return
    pages = Pages(recipe, recipe.listing)
    yield from _contents(api_map, pages)
    checks = list(paging.checks(pages))
    paged = [check for check in checks if isinstance(check, Experiment)]
    yield from checks
    yield from paging.knows_of_more(pages, paged[:1])
    yield from filters.checks(pages, paged)
    yield from sorting.checks(pages)


def _contents(api_map: ApiMap, pages: Pages) -> Checks:
    """A new record is listed, and looks there as it does by itself."""
    listing, resource = pages.listing, pages.recipe.lists
    if not (listing.rows and (listing.shows_rows or listing.owes_rows)):
        return
    row, label = listing.rows[0], listing.label
    rule = Rule(
        f"The new {label} is listed",
        pages.shows("listing", row),
        f"A new {label} is not listed",
        pages.cause("leaves out"),
    )
    yield pages.experiment(f"list a new {label}", [pages.request("listing")], [rule], [row])
    reader = api_map.reader(resource)
    if not (resource and reader and resource.view):
        return
    # Only what was written is compared: a summary may leave fields out, and the rest may move by itself.
    view = resource.view
    places = view.shape.places(resource.recipe.fields)
    paths = [places[field] for field in resource.recipe.plain if field in places]
    paths = [
        p
        for p in paths
        if (shown := value_at(row.entry, p)) is not None and type(shown) is type(value_at(view.shape.sample, p))
    ]
    prefix = row.name.removesuffix(resource.name)
    names = {name.removeprefix(prefix): name for step in row.setup for name in step.binds}
    read = step_of(reader, "detail", actor=listing.actor, control=True).renamed(names)
    ours = f"for entry in {pages.entries('listing')} if str(entry{subscripts(listing.key)}) == {row.key}"
    rules = []
    for path in paths:
        holds = f"all([entry{subscripts(path)} == {view.value('detail', path)} {ours}])"
        fault = f"The list shows another `{path[-1]}` than the {label} itself"
        rules.append(Rule(f"`{path[-1]}` is the same in both", holds, fault, pages.cause("differs")))
    if rules:
        yield pages.experiment(
            f"show each {label} as {reader.operation.key} does", [pages.request("listing"), read], rules, [row]
        )
