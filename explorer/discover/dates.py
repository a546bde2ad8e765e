"""The dates of one request. They move together, so that no correction puts an end before its start."""

from __future__ import annotations

from dataclasses import dataclass

from explorer.core.text import words
from explorer.spec import values
from explorer.spec.schemas import Schema


@dataclass(frozen=True)
class Timing:
    first_day: int
    days_apart: int = 0
    minutes_apart: int = 0


TIMINGS = (
    Timing(1, days_apart=3),
    Timing(1, minutes_apart=30),
    Timing(-4, days_apart=2),
    Timing(0, days_apart=1),
    Timing(35, days_apart=1),
    Timing(-10_000, days_apart=10_001),
)
_BIRTH = frozenset({"birth", "born", "dob", "birthday", "birthdate"})


def schedule(fields: dict[str, Schema], required: list[str], timing: Timing) -> dict[str, str]:
    """A template for each of the fields that holds a date."""
    kinds = {name: kind for name, schema in fields.items() if (kind := values.time_kind(name, schema))}
    dated = [name for name in kinds if _BIRTH.isdisjoint(words(name))]
    ranks = {name: int(not values.ENDS.isdisjoint(words(name))) for name in dated}
    needed = [name for name in dated if name in required]
    if len({ranks[name] for name in needed}) == 1 and len(needed) > 1:
        ranks |= {name: rank for rank, name in enumerate(needed)}  # descriptions list a start before its end
    return {name: _moment(kinds[name], fields[name], timing, rank) for name, rank in ranks.items()}


def _moment(kind: str, schema: Schema, timing: Timing, rank: int) -> str:
    day = f"${{today({timing.first_day + rank * timing.days_apart})}}"
    if kind == "date":
        return day
    hour, minute = divmod(10 * 60 + rank * timing.minutes_apart, 60)
    example = next((text for text in schema.get("examples", ()) if isinstance(text, str) and len(text) > 10), "")
    if example and "format" not in schema:
        return f"{day}{example[10]}{hour:02}:{minute:02}{example[16:]}"
    return f"{day}T{hour:02}:{minute:02}:00Z"
