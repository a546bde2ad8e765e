"""One list under test: how to ask for a page, and the expressions that read it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from explorer.apimap.listing import Listing, Row
from explorer.apimap.model import Recipe
from explorer.apimap.steps import Changes, changed, joined, sent_in
from explorer.core.json_paths import body_expression, subscripts
from explorer.probes.experiment import Experiment, Premise, Rule
from explorer.scenario.model import Step


@dataclass(frozen=True)
class Pages:
    recipe: Recipe
    listing: Listing

    def request(self, step_id: str, inputs: Changes | None = None) -> Step:
        """For the first page, as long as it is sure to be granted unless `inputs` say otherwise."""
        paging = self.listing.paging
        whole = {**paging.sized(paging.longest), **paging.numbered(0), **(inputs or {})}
        return changed(self.recipe, whole, step_id).changed(actor=self.listing.actor, control=True)

    def entries(self, step_id: str) -> str:
        path = self.recipe.entries_path
        if path and self.listing.may_omit_entries:
            holder = "".join(f".get({key!r}, {{}})" for key in path[:-1])
            return f"{step_id}.json(){holder}.get({path[-1]!r}, [])"
        return body_expression(step_id, path)

    def keys(self, step_id: str) -> str:
        return f"[str(entry{subscripts(self.listing.key)}) for entry in {self.entries(step_id)}]"

    def is_full(self, step_id: str) -> str:
        """Whatever is missing from a full page may be on the next."""
        length, longest = f"len({self.entries(step_id)})", self.listing.paging.longest
        caps = list(self.listing.paging.caps)
        return f"({length} >= {longest} or {length} in {caps})" if caps else f"{length} >= {longest}"

    def shows(self, step_id: str, row: Row) -> str:
        return f"{row.key} in {self.keys(step_id)} or {self.is_full(step_id)}"

    def is_quiet(self, first: str, again: str) -> Premise:
        """Two reads of one page, around those that are compared, show whether anyone else wrote meanwhile."""
        same = f"{self.keys(first)} == {self.keys(again)}"
        if total := self.listing.paging.total:
            same += f" and {total.read(first)} == {total.read(again)}"
        return Premise(same, "someone else changed the list meanwhile")

    def cause(self, what: str) -> str:
        return f"list {self.recipe.operation.key} {what}"

    def experiment(
        self,
        must: str,
        steps: Sequence[Step],
        rules: Sequence[Rule],
        rows: Iterable[Row] | None = None,
        *,
        setup: Iterable[Step] = (),
        after: Sequence[Experiment] = (),
    ) -> Experiment:
        """Several reads are compared, so they run alone unless the list belongs to a parent of our own."""
        listing, plain = self.listing, self.request(steps[0].id)
        asked = [f.label for f in self.recipe.fields if f.path[1:] == () and sent_in(steps[0], f) != sent_in(plain, f)]
        made = [row.setup for row in (listing.rows if rows is None else rows)]
        parent = self.recipe.target
        return Experiment(
            self.recipe,
            must,
            f"a valid {' and '.join(f'`{name}`' for name in asked) or 'request'}",
            joined(listing.parents, *made, setup),
            [steps[0].changed(wait=listing.lag), *steps[1:]],
            rules,
            asked,
            plain=plain if asked else None,
            exclusive=len(steps) > 1 and not (parent and not parent.is_borrowed),
            after=after,
        )
