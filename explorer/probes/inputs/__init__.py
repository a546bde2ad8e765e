"""What an operation takes: values that it must refuse, must accept, or at least must survive."""

from collections.abc import Awaitable, Callable
from functools import partial

from explorer.probes.inputs import edges, extremes, invalid, pairs, read_only
from explorer.probes.prober import Prober
from explorer.run.workers import side_by_side


async def probe(prober: Prober) -> None:
    with_inputs = [form for recipe in prober.recipes for form in (recipe, *recipe.variants) if form.fields]
    jobs = [partial(family.probe, prober, recipe) for family in (pairs, read_only, edges) for recipe in with_inputs]
    halves = (partial(invalid.probe, prober, with_inputs), partial(prober.each, _call, jobs))
    await side_by_side(_call, halves, len(halves))


async def probe_extremes(prober: Prober) -> None:
    families = (extremes.probe_request, extremes.probe_fields)
    await prober.each(_call, [partial(family, prober, recipe) for family in families for recipe in prober.recipes])


async def _call(job: Callable[[], Awaitable[None]]) -> None:
    await job()
