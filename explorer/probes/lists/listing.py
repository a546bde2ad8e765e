"""One list under test: how to ask for it, the expressions that read it, and the way to a finding."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from explorer.apimap.keys import entry_key
from explorer.apimap.model import Recipe
from explorer.client.messages import Response
from explorer.core.json_paths import JsonPath, subscripts, value_at
from explorer.probes.lists.conventions import Pager, pager_of, spelling
from explorer.probes.lists.rows import Row, Rows
from explorer.probes.prober import Probe, Prober, answer_to, step_of
from explorer.records.model import Verdict
from explorer.scenario.model import Expectation, Scenario, Step
from explorer.spec.model import Operation, Parameter
from explorer.spec.schemas import Schema, schema_at

LAG = 1.1  # seconds: time for an index to catch up, and for a clock that counts whole seconds to move on


@dataclass
class Listing:
    prober: Prober
    rows: Rows
    pager: Pager
    actor: str
    where: JsonPath
    key: str = ""  # the field that tells entries apart
    entry: dict[str, Any] = field(default_factory=dict)  # a sample, ours if possible
    own: list[Row] = field(default_factory=list)
    shows_own: bool = False  # our rows are in it, though perhaps on a later page
    hides_own: bool = True  # they are known not to be, so making more would show nothing

    @property
    def recipe(self) -> Recipe:
        return self.rows.lister

    @property
    def operation(self) -> Operation:
        return self.recipe.operation

    @property
    def label(self) -> str:
        return self.rows.resource.label if self.rows.resource else "entry"

    @property
    def parameters(self) -> list[Parameter]:
        return [parameter for parameter in self.operation.parameters if parameter.location == "query"]

    def schema_at(self, path: JsonPath) -> Schema:
        """What the description says of a part of the response."""
        return schema_at(self.operation.success_schema or {}, path)

    def choices_of(self, name: str) -> list[Any]:
        """The values that a field of an entry is declared to take, if they are few."""
        written = self.rows.inputs.get(name)
        return list(
            self.schema_at((*self.where, 0, name)).get("enum") or (written and written.schema.get("enum")) or ()
        )

    def request(self, step_id: str, query: Mapping[str, Any] | None = None) -> Step:
        """A request for the first page, as long as it is sure to be granted unless `query` says otherwise."""
        whole = {**self.recipe.step.query, **self.pager.opening(), **(query or {})}
        return step_of(self.recipe, step_id, actor=self.actor, query=whole, control=True)

    def entries(self, step_id: str) -> str:
        return step_id + (subscripts(self.where) or ".json()")

    def keys(self, step_id: str) -> str:
        return f"[str(entry[{self.key!r}]) for entry in {self.entries(step_id)}]"

    def key_of(self, row: Row) -> str:
        return f"str({row.read(self.key) if self.key in row.sample else row.key})"

    def is_full(self, step_id: str) -> str:
        """Whatever is missing from a full page may be on the next."""
        return f"len({self.entries(step_id)}) >= {self.pager.longest}"

    def shows(self, step_id: str, row: Row) -> str:
        return f"{self.key_of(row)} in {self.keys(step_id)} or {self.is_full(step_id)}"

    def entries_in(self, answer: Response | None) -> list[dict[str, Any]]:
        found = value_at(answer.data, self.where) if answer and answer.is_success else None
        return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []

    def keys_in(self, answer: Response | None) -> list[str]:
        return [str(entry.get(self.key)) for entry in self.entries_in(answer)]

    def entry_of(self, row: Row, answer: Response | None) -> dict[str, Any] | None:
        wanted = self.rows.shared and self.rows.shared.scope.evaluate(self.key_of(row))
        return next((entry for entry in self.entries_in(answer) if str(entry.get(self.key)) == wanted), None)

    def scenario(
        self,
        rule: str,
        steps: Sequence[Step],
        expect: Sequence[Expectation] = (),
        rows: Iterable[Row] = (),
        setup: Iterable[Step] = (),
    ) -> Scenario:
        """Several reads are compared, so they run alone unless the list belongs to a parent of our own."""
        needed = [*self.rows.parents, *(step for row in rows for step in row.setup), *setup]
        parent = self.recipe.target
        return Scenario(
            title=f"{self.operation.key} must {rule}"[:300],
            setup=list({step.id: step for step in needed}.values()),
            steps=list(steps),
            expect=list(expect),
            exclusive=len(steps) > 1 and not (parent and not parent.is_borrowed),
        )

    async def look(self, *steps: Step) -> list[Response | None]:
        """Read without claiming anything."""
        scenario = self.scenario("answer", [step.changed(control=False) for step in steps], rows=self.own)
        outcome = await self.prober.examiner.run(scenario, self.rows.shared)
        return [answer_to(outcome, step.id) for step in steps]

    async def holds(self, scenario: Scenario, fault: str, cause: str, patient: Scenario | None = None) -> bool:
        """Judge a claim. `patient` is the same claim with pauses, which has the last word on a violation."""
        asked = dict.fromkeys(name for step in scenario.steps for name in step.query)
        situation = f"a valid {' and '.join(f'`{name}`' for name in asked) or 'request'}"
        probe = Probe(self.operation, "list", scenario, f"{self.operation.key} {fault}", situation, f"list {cause}")
        outcome = await self.prober.examiner.run(scenario, self.rows.shared)
        if patient and outcome.run.verdict is Verdict.VIOLATED:
            probe, outcome = replace(probe, scenario=patient), await self.prober.run(patient)
        await self.prober.conclude(probe, outcome)
        return outcome.run.verdict is Verdict.HELD


def after_pause(scenario: Scenario) -> Scenario:
    first, *rest = scenario.steps
    return scenario.changed(steps=[first.changed(wait=LAG), *rest])


async def open_listing(prober: Prober, rows: Rows) -> Listing | None:
    """Make a first row and learn how the list shows it. None where its entries cannot be told apart."""
    recipe, resource = rows.lister, rows.resource
    if not await rows.prepare(rows.parents):
        return None
    is_restricted = not resource or resource.owner in recipe.refused or recipe.actor in prober.admins
    actor = resource.owner if resource and not is_restricted else recipe.actor
    listing = Listing(prober, rows, pager_of(recipe.operation), actor, recipe.entries_path)
    row = await _first_row(listing)
    (answer,) = await listing.look(listing.request("listing"))
    listing.entry = next(iter(listing.entries_in(answer)), row.sample if row else {})
    key, entries = entry_key(recipe, listing.entry), listing.entries_in(answer)
    if key and len({str(entry.get(key)) for entry in entries}) == len(entries):
        listing.key = key
    if row and (listing.key in row.sample or row.key):
        listing.own.append(row)
    return listing if listing.key else None


async def _first_row(listing: Listing) -> Row | None:
    """It has a value for each optional field that the list can filter by, if the API takes them."""
    rows, filtered = listing.rows, {spelling(parameter.name) for parameter in listing.parameters}
    known = rows.resource.record if rows.resource else {}
    blank = [f for name, f in rows.inputs.items() if spelling(name) in filtered and known.get(name, "") is None]
    needs = [use for f in blank if f.source for use in f.source.needs]
    filled = await rows.add("first", {f.name: f.value for f in blank}, needs) if blank else None
    return filled or await rows.add("first")
