"""What requests in turn prove about an operation, stated as claims about the same requests at once.

Each claim carries its own sequential control, so that its test passes where a check is simply missing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from explorer.client.messages import Response
from explorer.core.json_paths import JsonPath, last_name, subscripts
from explorer.probes.prober import Probe, expect
from explorer.probes.races.contests import RACERS, Contest
from explorer.probes.races.gauges import Meter, reading
from explorer.probes.races.tallies import DECIMALS, Tally
from explorer.probes.symptoms import gist
from explorer.scenario.model import DROPPED, Expectation, Step

SETTLING_SECONDS = 0.5  # a total that is updated in the background may lag behind a burst


@dataclass(frozen=True)
class Rule:
    probe: Probe
    is_broken_by: Callable[[Tally], bool]


def rules_shown(contest: Contest, control: Tally) -> Iterator[Rule]:
    if control.only_first_succeeded:
        yield _one_success(contest)
    if control.successes != control.answers:
        return
    if path := _identity_path(contest, control):
        if len(control.identities(path)) == 1:
            yield _one_resource(contest, path)
        elif len(control.identities(path)) == RACERS and len(contest.lanes) > 1:
            yield _own_identities(contest, path)
    total = control.moves("after")
    for meter, step in control.moves("between").items():
        if step and total.get(meter) == round(step * len(control.answers), DECIMALS):
            yield _every_update(contest, meter, step)
        elif step and total.get(meter) == step:
            yield _one_effect(contest, meter, step)


def no_crash(contest: Contest, crash: Response | None = None) -> Probe:
    """Crashes that look alike share a finding, whichever operation they come from."""
    racers = _racers(contest)
    holds = f"not any([each.is_server_error for each in {_listed(racers)}])"
    status, body = (crash.status_code, crash.exchange.response_body) if crash else (500, "")
    how = "drops the connection on" if status == DROPPED else f"answers {status} to"
    probe = _probe(
        contest,
        f"must not crash on simultaneous {contest.rivals}",
        f"{how} simultaneous {contest.rivals}, but not to the same in turn",
        racers,
        expect("The server does not fail", holds, "http"),
    )
    return replace(probe, cause=f"race crash {gist(status, body)}", severity="medium")


def _one_success(contest: Contest) -> Rule:
    racers = _racers(contest)
    says = "At most one succeeds, given that one sent afterwards is refused"
    probe = _probe(
        contest,
        f"must accept only one of several simultaneous {contest.rivals}",
        f"accepts several simultaneous {contest.rivals}, where one by one only the first succeeds",
        [*racers, *contest.sends("latecomer", skip=RACERS)],
        expect(says, f"{_successes(racers)} <= 1 or latecomer.is_success", "consistency"),
    )
    return Rule(probe, lambda tally: len(tally.successes) > 1)


def _one_resource(contest: Contest, path: JsonPath) -> Rule:
    racers = _racers(contest)
    made = _identities(racers, path)
    says = "They all get the same one, given that a request sent afterwards makes no other"
    is_another = f"latecomer.is_success and latecomer{subscripts(path)} not in {made}"
    probe = _probe(
        contest,
        f"must create only once for simultaneous {contest.rivals}",
        f"creates duplicates for simultaneous {contest.rivals}, but not in turn",
        [*racers, *contest.sends("latecomer", skip=RACERS)],
        expect(says, f"len({made}) <= 1 or ({is_another})", "consistency"),
    )
    return Rule(probe, lambda tally: len(tally.identities(path)) > 1)


def _own_identities(contest: Contest, path: JsonPath) -> Rule:
    """Only for requests that differ: identical ones that overlap may be merged on purpose."""
    racers = _racers(contest)
    holds = f"len({_identities(racers, path)}) == {_successes(racers)}"
    probe = _probe(
        contest,
        f"must give each of several simultaneous {contest.rivals} its own `{last_name(path) or 'key'}`",
        f"gives the same `{last_name(path) or 'key'}` to several simultaneous {contest.rivals}",
        racers,
        expect(f"Each success has its own `{last_name(path) or 'key'}`", holds, "consistency"),
    )
    return Rule(probe, lambda tally: len(tally.identities(path)) < len(tally.successes))


def _every_update(contest: Contest, meter: Meter, step: float) -> Rule:
    gauge, racers = [g for g in contest.gauges if g.id == meter.gauge], _racers(contest, skip=1)
    steps = [
        *reading(gauge, "before", control=True),
        *contest.sends("first", control=True),
        *reading(gauge, "between", control=True),
        *racers,
        *reading(gauge, "after", control=True, wait=SETTLING_SECONDS),
    ]
    due = f"({meter.change('before', 'between')}) * {_successes(racers)}"
    holds = _equal(meter.change("between", "after"), due, step)
    probe = _probe(
        contest,
        f"must count every simultaneous request in {meter.label}",
        f"loses updates to {meter.label} when requests are simultaneous",
        steps,
        expect("Each success moves it as far as a request on its own does", holds, "consistency"),
    )
    return Rule(probe, lambda tally: _moved_otherwise(tally, meter, step * len(tally.successes)))


def _one_effect(contest: Contest, meter: Meter, step: float) -> Rule:
    """A repeat succeeds and changes nothing. A twin of the whole set-up shows how far one effect goes."""
    gauge = [g for g in contest.gauges if g.id == meter.gauge]
    before, after = reading(gauge, "before", control=True), reading(gauge, "after", control=True, wait=SETTLING_SECONDS)
    control = contest.scenario("In turn", [*before, *contest.sends("in_turn", RACERS), *after])
    names = {name: f"twin_{name}" for each in control.all_steps for name in each.binds}
    twin = replace(meter, gauge=f"twin_{meter.gauge}")
    holds = _equal(meter.change("before", "after"), twin.change("before", "after"), step)
    probe = _probe(
        contest,
        f"must take effect only once for simultaneous {contest.rivals}",
        f"changes {meter.label} more than once for simultaneous {contest.rivals}, but once in turn",
        [*before, *_racers(contest), *after],
    )
    scenario = probe.scenario.changed(
        setup=[*(each.renamed(names) for each in control.setup), *probe.scenario.setup],
        steps=[*(each.renamed(names) for each in control.steps), *probe.scenario.steps],
        expect=[expect("It moves as far as it does for the same requests in turn", holds, "consistency")],
    )
    return Rule(replace(probe, scenario=scenario), lambda t: bool(t.successes) and _moved_otherwise(t, meter, step))


def _probe(contest: Contest, rule: str, fault: str, steps: list[Step], *expectations: Expectation) -> Probe:
    """One missing lock shows in many ways, so an operation's races share a cause."""
    operation = contest.recipe.operation
    return Probe(
        operation=operation,
        kind="race",
        scenario=contest.scenario(f"{operation.key} {rule}", steps, expect=list(expectations)),
        fault=f"{operation.key} {fault}",
        situation=f"simultaneous {contest.rivals}",
        cause=f"race {operation.key}",
        severity="high",
    )


def _identity_path(contest: Contest, control: Tally) -> JsonPath | None:
    resource = contest.recipe.made
    return control.identity_path(resource) if resource else None


def _moved_otherwise(tally: Tally, meter: Meter, due: float) -> bool:
    return tally.moves("after").get(meter) not in (None, round(due, DECIMALS))


def _racers(contest: Contest, skip: int = 0) -> list[Step]:
    return contest.sends("racers", RACERS, skip=skip, together=True)


def _listed(steps: list[Step]) -> str:
    return steps[0].id if len(steps) == 1 else f"[{', '.join(step.id for step in steps)}]"


def _successes(steps: list[Step]) -> str:
    return f"sum([each.is_success for each in {_listed(steps)}])"


def _identities(steps: list[Step], path: JsonPath) -> str:
    return f"set([each.json(){subscripts(path)} for each in {_listed(steps)} if each.is_success])"


def _equal(left: str, right: str, sample: float) -> str:
    if isinstance(sample, int):
        return f"{left} == {right}"
    return f"round({left}, {DECIMALS}) == round({right}, {DECIMALS})"
