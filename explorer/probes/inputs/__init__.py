"""What an operation takes: values that it must refuse, must accept, or at least must survive."""

from functools import partial

from explorer.probes.inputs import edges, extremes, invalid, pairs, read_only
from explorer.probes.prober import Prober


async def probe(prober: Prober) -> None:
    with_inputs = [form for recipe in prober.recipes for form in (recipe, *recipe.variants) if form.fields]
    await invalid.probe(prober, with_inputs)
    for family in (pairs, read_only, edges):
        await prober.each(partial(family.probe, prober), with_inputs)


async def probe_extremes(prober: Prober) -> None:
    for family in (extremes.probe_request, extremes.probe_fields):
        await prober.each(partial(family, prober), prober.recipes)
