"""Single responses: crashes, breaks of the schema, secrets, and ids that do not exist."""

from explorer.probes.prober import Prober
from explorer.probes.responses import conformance, unknown
from explorer.probes.responses.unknown import probe_unreached

__all__ = ["probe", "probe_unreached"]


async def probe(prober: Prober) -> None:
    await prober.apply([unknown.refuse_unknown_keys], prober.recipes)
    await prober.apply([conformance.follow_the_schema], [*prober.recipes, *prober.moves])
