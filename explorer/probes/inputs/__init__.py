"""What an operation takes: values that it must refuse, must accept, or at least must survive."""

from functools import partial

from explorer.probes.inputs import edges, extremes, invalid, pairs, read_only
from explorer.probes.prober import Prober
from explorer.runner.workers import side_by_side


async def probe(prober: Prober) -> None:
    with_inputs = [form for recipe in prober.recipes for form in (recipe, *recipe.variants) if form.fields]
    halves = (
        partial(invalid.probe, prober, with_inputs),
        partial(
            prober.apply,
            (pairs.refuse_contradictions, read_only.ignore_read_only_fields, edges.accept_edges),
            with_inputs,
        ),
    )
    await side_by_side(lambda half: half(), halves, len(halves))


async def probe_extremes(prober: Prober) -> None:
    await prober.apply((extremes.probe_request, extremes.probe_fields), prober.recipes)
