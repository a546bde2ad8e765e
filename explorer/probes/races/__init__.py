"""Races: requests sent at once must achieve no more than the same requests sent in turn."""

from __future__ import annotations

from explorer.apimap.model import Recipe
from explorer.probes.prober import Prober
from explorer.probes.races import contests
from explorer.probes.races.contests import Contest
from explorer.probes.races.rules import no_crash, rules_shown
from explorer.probes.races.tallies import Tally, at_once, in_turn
from explorer.probes.state.versions import version_field

ROUNDS = 3  # each makes its whole set-up anew, and watches every rule of its contest


async def probe(prober: Prober) -> None:
    contested = [recipe for recipe in prober.recipes if recipe.role in ("create", "action") or version_field(recipe)]
    await prober.apply([_race], [*contested, *prober.moves])


async def _race(prober: Prober, recipe: Recipe) -> None:
    """Try each contest until one shows a race. The rest would only show the same missing lock."""
    base = contests.identical(prober.api_map, recipe)
    control = await in_turn(prober, base)
    if not control or await _finds_race(prober, base, control, always=True):
        return
    for contest in _further_contests(prober, base, control):
        if (own_control := await in_turn(prober, contest)) and await _finds_race(prober, contest, own_control):
            return


def _further_contests(prober: Prober, base: Contest, control: Tally) -> list[Contest]:
    if control.only_first_succeeded:
        return [*contests.scarce(base, prober.api_map, prober.users), *contests.distinct(base), *contests.keyed(base)]
    return [
        *contests.scarce(base, prober.api_map, []),
        *contests.exhausting(base, control.levels["before"], control.moves("between")),
        *contests.keyed(base),
    ]


async def _finds_race(prober: Prober, contest: Contest, control: Tally, *, always: bool = False) -> bool:
    """With `always`, a contest in which nothing is limited or counted still gets one round, to look for a crash."""
    rules = list(rules_shown(contest, control))
    may_not_crash = not control.crash
    rounds = 0
    while rounds < (ROUNDS if rules else always) and (tally := await at_once(prober, contest)):
        rounds += 1
        if may_not_crash and tally.crash:
            may_not_crash = False  # once is enough to report it
            await prober.check(no_crash(contest, tally.crash))
        if broken := next((rule for rule in rules if rule.is_broken_by(tally)), None):
            if (await prober.check(broken.probe)).finding:
                return True
            rules.remove(broken)
    if rounds:
        for held in [rule.probe for rule in rules] or [no_crash(contest)] * may_not_crash:
            prober.passed(held)
    return False
