"""Probes of lists: what they hold, and how they page, filter and sort."""

from explorer.apimap.model import Recipe
from explorer.probes.lists import contents, filters, paging, sorting
from explorer.probes.lists.listing import open_listing
from explorer.probes.lists.rows import Rows
from explorer.probes.prober import Prober


async def probe(prober: Prober) -> None:
    await prober.apply([_examine], [recipe for recipe in prober.recipes if recipe.role == "list"])


async def _examine(prober: Prober, recipe: Recipe) -> None:
    async with Rows(prober, recipe) as rows:
        if listing := await open_listing(prober, rows):
            await contents.check(listing)
            total = await paging.check(listing)
            await filters.check(listing, total)
            await sorting.check(listing)
