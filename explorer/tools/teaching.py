"""The model's edits to the map. A request is tried before it is kept, and a promise must name what exists."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from functools import cached_property, partial
from typing import Any, Protocol

from pydantic import ValidationError

from explorer.apimap.document import OperationEntry
from explorer.apimap.overlay import FILE
from explorer.apimap.paths import operation_in
from explorer.apimap.promises import KINDS, OfOperation, Promise
from explorer.apimap.taught import write_taught
from explorer.client.context import Context
from explorer.core.errors import ScenarioError
from explorer.core.text import counted, one_line, problems, suggestion
from explorer.records.model import Finding
from explorer.scenario.fixture import Fixture
from explorer.scenario.model import Scenario, Step
from explorer.spec.outline import outline
from explorer.store.docs import Docs, plain_words, quoted_words
from explorer.tools import inputs
from explorer.tools.steering import Steering

# Not `does`: whether a write is safe to send is for a person to say.
_RECIPE_KEYS = {"as", "given", "request", "let", "query", "headers", "cookies", "body", "form", "files", "text"}
_INPUT_KEYS = ("input", "low", "high", "inputs")


class Probes(Protocol):
    """The probes that work beside the model."""

    is_done: bool

    async def draft(self) -> None: ...
    async def release(self) -> None: ...
    async def finish(self) -> None: ...
    async def extend(self, fixture: Fixture) -> str | None: ...
    async def run(self, job: Callable[[], Awaitable[str | None]]) -> str | None: ...
    async def try_recipe(self, operation: str, entry: OperationEntry) -> str: ...
    async def heed_lesson(self) -> None: ...


class Teacher:
    def __init__(self, context: Context, docs: Docs, steering: Steering) -> None:
        self._context = context
        self._map = context.api_map
        self._docs = docs
        self._steering = steering
        self._has_changed = False

    async def teach(self, lesson: inputs.Teach, probes: Probes) -> str:
        await probes.draft()
        said = await probes.run(partial(self._take, lesson, probes))
        return said or "The probes are busy. They take this up next, and you will hear how that went."

    def promises_behind(self, finding: Finding) -> list[Promise]:
        reasons = {expectation.because for expectation in finding.scenario.expect} if finding.origin == "probe" else ()
        alike = [promise for promise in self._map.promises.taught if promise.because in reasons]
        return [
            each
            for each in alike
            if not isinstance(each, OfOperation) or operation_in(each.operation) == finding.operation
        ]

    def retract(self, promises: list[Promise]) -> None:
        for promise in promises:
            self._map.promises.retract(promise)
            self._has_changed = True

    def note_opened(self) -> None:
        """A fixture of the model's has become a recipe."""
        self._has_changed = True

    def save(self) -> None:
        if self._has_changed:
            path = write_taught(self._map, self._context.secrets.mask)
            advice = "for later audits" if path == FILE else f"as {FILE} has been edited: copy what you want into that"
            self._context.journal.notice("info", f"What the model taught is in {path}, {advice}.")
            self._has_changed = False

    async def _take(self, lesson: inputs.Teach, probes: Probes) -> str:
        faults, kept = [], 0
        for operation, request in lesson.recipes.items():
            if fault := await self._try_recipe(operation, request, probes):
                faults.append(f"Not kept: {one_line(operation, 80)}: {one_line(fault, 400)}")
        for data in lesson.promises:
            try:
                for promise in list(self._promises_in(data)):
                    self._map.promises.teach(promise)
                    kept += 1
            except ScenarioError as fault:
                faults.append(f"Not kept: {one_line(str(data.get('because') or data), 60)}: {fault}")
        self._has_changed |= len(faults) < len(lesson.recipes) + len(lesson.promises)
        await probes.heed_lesson()
        reached = f"{len(self._map.recipes)} of {counted(len(self._map.operations), 'operation')}"
        return "\n".join([f"The map took {counted(kept, 'promise')}, and reaches {reached}.", *faults])

    async def _try_recipe(self, operation: str, request: dict[str, Any], probes: Probes) -> str:
        keys = [each.key for each in self._map.operations]
        if operation not in keys:
            return f"there is no such operation.{suggestion(operation, keys)}"
        if unknown := request.keys() - _RECIPE_KEYS:
            return f"a recipe has no `{min(unknown)}`. It takes {', '.join(sorted(_RECIPE_KEYS))}."
        try:
            entry = OperationEntry.model_validate(request)
            await self._steering.require_approval(self._as_scenario(operation, entry))
        except ValidationError as error:
            return problems(error, _RECIPE_KEYS)
        except ScenarioError as error:
            return str(error)
        return await probes.try_recipe(operation, entry)

    def _as_scenario(self, operation: str, entry: OperationEntry) -> Scenario:
        parts = {"id": "recipe", "as": self._context.config.default_actor, "request": operation}
        step = Step.model_validate(parts | entry.step_parts())
        return Scenario(title=f"A request for {operation}", setup=self._map.setup(entry.given), steps=[step])

    def _promises_in(self, data: dict[str, Any]) -> Iterator[Promise]:
        """One for each operation, where it gives a list of them."""
        fields = dict(data)
        section, because = str(fields.pop("kind", "")), str(fields.get("because", ""))
        if section not in KINDS:
            raise ScenarioError(f"`kind` must be one of {', '.join(KINDS)}.")
        if not because:
            raise ScenarioError("`because` must quote the words that it rests on, or give your reason.")
        fields |= {"source": "model", "assumed": not self._is_quoted(because)}
        operations = fields.get("operation")
        for own in [{"operation": each} for each in operations] if isinstance(operations, list) else [{}]:
            try:
                promise = KINDS[section].model_validate(fields | own)
            except ValidationError as error:
                raise ScenarioError(problems(error, KINDS[section].written_keys())) from None
            self._require_known_names(promise)
            yield promise

    def _require_known_names(self, promise: Promise) -> None:
        named, api_map = dict(promise), self._map
        operations = [*(operation.key for operation in api_map.operations), *api_map.moves]
        for key in filter(None, [named.get("operation"), named.get("taken_by"), *named.get("returned_by", ())]):
            _require(key, operations, "operation")
        for name in filter(None, [named.get("resource"), named.get("other")]):
            _require(name, list(api_map.resources), "resource")
        if recipe := api_map.recipe(named.get("operation", "")):
            labels = [field.label for form in (recipe, *recipe.variants) for field in form.fields]
            for value in filter(None, map(named.get, _INPUT_KEYS)):
                for label in value if isinstance(value, list) else [value]:
                    _require(label, labels, "input")

    def _is_quoted(self, words: str) -> bool:
        quote = quoted_words(words)
        return bool(quote and (quote in self._described or self._docs.source_of(words)))

    @cached_property
    def _described(self) -> str:
        return plain_words(f"{self._context.description.about}\n{outline(self._map.operations)}")


def _require(name: str, known: list[str], what: str) -> None:
    if name not in known:
        hint = suggestion(name, known) or f" There are: {one_line(', '.join(known), 300)}"
        raise ScenarioError(f"the map has no {what} `{name}`.{hint}")
