"""The rules of a race. Each has its own control in turn, so that its test passes where a check is simply missing."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from explorer.apimap.api_map import ApiMap
from explorer.apimap.behaviour import DECIMALS, Meter, Reading
from explorer.apimap.model import Recipe
from explorer.apimap.promises import of_recipe
from explorer.apimap.steps import bound_by
from explorer.core.json_paths import subscripts
from explorer.probes.experiment import Checks, Experiment, Premise, Rule
from explorer.probes.races import contests
from explorer.probes.races.contests import RACERS, Contest
from explorer.scenario.model import Step

SETTLING_SECONDS = 0.3  # a total that is updated in the background may lag behind a burst
MAX_METERS = 2
_FURTHER = (
    contests.keyed,
    contests.versioned,
    contests.scarce,
    contests.exhausting,
    contests.with_optional_references,
)
MAX_CONTESTS = 4  # of one kind


def at_once_is_as_in_turn(api_map: ApiMap, recipe: Recipe) -> Checks:
    is_versioned = recipe.role == "update" and of_recipe(api_map.promises.versioned, recipe)
    if recipe.role not in ("create", "action") and not (recipe.move or is_versioned):
        return
    behaviour = recipe.behaviour
    readings = [reading for reading in behaviour.readings if reading.step] if behaviour else []
    yield _limited(contests.identical(api_map, recipe))
    for kind in _FURTHER:
        yield from map(_limited, islice(kind(api_map, recipe), MAX_CONTESTS))
    adding = [reading for reading in readings if reading.adds_up][:MAX_METERS]
    if adding or (behaviour and behaviour.repeats and _keys(recipe, [])):
        yield _counted(contests.distinct(api_map, recipe), adding)
    for reading in readings[:MAX_METERS] if behaviour and behaviour.repeats and not adding else ():
        if reading.twice == reading.once:
            yield _idempotent(contests.identical(api_map, recipe), reading.meter)


def _limited(contest: Contest) -> Experiment:
    """What a latecomer is told shows whether there is a limit at all."""
    racers, rivals = _racers(contest), contest.rivals
    rules = [
        _rule(
            contest,
            "At most one succeeds, given that one sent afterwards is refused",
            f"{_successes(racers)} <= 1 or latecomer.is_success",
            f"Several simultaneous {rivals} succeed, where in turn only one does",
            Premise("latecomer.is_client_error", "nothing limits them in turn either"),
        )
    ]
    resource = contest.recipe.made
    if resource and (keys := _keys(contest.recipe, racers)):
        is_another = (
            f"latecomer.is_success and latecomer.json(){subscripts(resource.handles[0].path or ())} not in {keys}"
        )
        rules.append(
            _rule(
                contest,
                f"They all get the same {resource.label}, given that a request sent afterwards makes no other",
                f"len({keys}) <= 1 or ({is_another})",
                f"Simultaneous {rivals} make duplicates, where in turn they make one {resource.label}",
                Premise(f"latecomer.is_success and not ({is_another})", "each makes its own in turn too"),
            )
        )
    steps = [*racers, *contest.sends("latecomer", skip=RACERS)]
    return _experiment(contest, f"accept no more simultaneous {rivals} than in turn", steps, rules)


def _counted(contest: Contest, readings: list[Reading]) -> Experiment:
    views = {reading.meter.view.name: reading.meter.view for reading in readings}
    before, between, after = (
        [view.read(f"{name}_{at}") for name, view in views.items()] for at in ("before", "between", "after")
    )
    racers, rules = _racers(contest, skip=1), []
    for meter in (reading.meter for reading in readings):
        due = f"({_change(meter, 'before', 'between')}) * {_successes(racers)}"
        holds = _are_equal(_change(meter, "between", "after"), due)
        says = f"Each success moves {meter.label} as far as a request on its own does"
        rules.append(_rule(contest, says, holds, f"Simultaneous requests lose updates to {meter.label}"))
    if keys := _keys(contest.recipe, racers):
        holds = f"len({keys}) == {_successes(racers)}"
        rules.append(_rule(contest, "Each success has its own key", holds, "Simultaneous requests get the same key"))
    after[:1] = [read.changed(wait=SETTLING_SECONDS) for read in after[:1]]
    steps = [*before, *contest.sends("first", control=True), *between, *racers, *after]
    return _experiment(contest, "count every simultaneous request", steps, rules)


def _idempotent(contest: Contest, meter: Meter) -> Experiment:
    """A repeat succeeds and changes nothing. A twin of the whole set-up shows how far one effect goes."""
    view = meter.view
    before = view.read(f"{view.name}_before")
    after = view.read(f"{view.name}_after").changed(wait=SETTLING_SECONDS)
    in_turn = [before, *contest.sends("in_turn", RACERS), after]
    names = {name: f"twin_{name}" for name in bound_by([*contest.whole_setup, *in_turn])}
    twin = Meter(view.renamed(names), meter.path)
    holds = _are_equal(_change(meter, "before", "after"), _change(twin, "before", "after"))
    fault = f"Simultaneous {contest.rivals} change {meter.label} more than once, but in turn once"
    rule = _rule(contest, "It moves as far as it does for the same requests in turn", holds, fault)
    steps = [*(step.renamed(names) for step in in_turn), before, *_racers(contest), after]
    twins = [step.renamed(names) for step in contest.whole_setup]
    return _experiment(contest, f"take effect once for simultaneous {contest.rivals}", steps, [rule], twins)


def _experiment(
    contest: Contest, must: str, steps: list[Step], rules: list[Rule], more: Sequence[Step] = ()
) -> Experiment:
    return Experiment(
        contest.recipe, must, f"simultaneous {contest.rivals}", [*more, *contest.whole_setup], steps, rules
    )


def _rule(contest: Contest, says: str, holds: str, fault: str, *only_if: Premise) -> Rule:
    """One missing lock shows in many ways, so an operation's races share a cause."""
    cause = f"race {contest.recipe.operation.key}"
    return Rule(says, holds, fault, cause, severity="high", related=contest.related, only_if=only_if)


def _change(meter: Meter, start: str, end: str) -> str:
    name = meter.view.name
    return f"{meter.read(f'{name}_{end}')} - {meter.read(f'{name}_{start}')}"


def _are_equal(left: str, right: str) -> str:
    return f"round({left}, {DECIMALS}) == round({right}, {DECIMALS})"


def _racers(contest: Contest, skip: int = 0) -> list[Step]:
    return contest.sends("racers", RACERS, skip=skip, together=True)


def _listed(steps: list[Step]) -> str:
    return steps[0].id if len(steps) == 1 else f"[{', '.join(step.id for step in steps)}]"


def _keys(recipe: Recipe, steps: list[Step]) -> str | None:
    """The expression for the set of the keys that the successes among these steps were given."""
    path = recipe.made.handles[0].path if recipe.made and recipe.made.handles else None
    if path is None:
        return None
    return f"set([each.json(){subscripts(path)} for each in {_listed(steps)} if each.is_success])"


def _successes(steps: list[Step]) -> str:
    return f"sum([each.is_success for each in {_listed(steps)}])"
