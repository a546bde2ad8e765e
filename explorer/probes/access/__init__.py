"""Who may do what. Every operation is tried by each kind of outsider first, and judged when the whole picture is in."""

from explorer.probes.access import judging, listings
from explorer.probes.access.intrusions import Intrusion, intrude
from explorer.probes.access.privacy import private_resources
from explorer.probes.prober import Prober


async def probe(prober: Prober) -> None:
    intrusions: list[Intrusion] = []
    await prober.each(lambda recipe: intrude(prober, recipe, intrusions), prober.recipes)
    private = await private_resources(prober, intrusions)
    judge = judging.Judge(prober, intrusions, private)
    await prober.each(judge.conclude, prober.recipes)
    await prober.each(lambda resource: listings.probe(prober, resource), private)
