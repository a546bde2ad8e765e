"""A scenario's expressions and templates as Python, under names that collide with nothing."""

from __future__ import annotations

import ast
import itertools
import keyword
from collections.abc import Collection
from typing import Any

from explorer.config.settings import Config
from explorer.config.variables import VARIABLE
from explorer.core.errors import ScenarioError
from explorer.core.text import words
from explorer.export.syntax import call, interpolation, literal, name
from explorer.scenario import expressions, templates
from explorer.scenario.model import COPY_INDEX, Scenario

CORE_HELPERS = frozenset({
    "api_test", "client_fixture", "exclusive", "repeated", "require_success", "secret", "segment", "setup_fixture",
    "together", "undo", "undo_each", "until", "xfail",
})  # fmt: skip
EXTRA_HELPERS = frozenset({
    "checked_method", "each_index", "follow_pages", "judges", "of_size", "path_of_link", "styled", "succeeds_if",
    "whole_query",
})  # fmt: skip

_IMPORTS = frozenset({"b64decode", "partial", "sleep", "sys"})
# Names that mean something to pytest, and fixtures of pytest and pytest-django that a record of that name would hide.
_SPECIAL_TO_PYTEST = frozenset({
    "request", "pytest_plugins", "pytestmark", "setup_function", "setup_module", "teardown_function",
    "teardown_module", "tmp_path_factory", "cache", "client", "db", "settings",
})  # fmt: skip
_BUILT_IN = CORE_HELPERS | EXTRA_HELPERS | _IMPORTS | _SPECIAL_TO_PYTEST | expressions.FUNCTIONS
_RESERVED = _BUILT_IN | {*keyword.kwlist, COPY_INDEX, "l"}


class Values(ast.NodeTransformer):
    """Translates for one test or fixture."""

    def __init__(self, scenario: Scenario, config: Config, foreign: Collection[str] = ()) -> None:
        """`foreign` are the names of the project's own fixtures."""
        self.clients: dict[str, str] = {}
        self._kinds = scenario.kinds
        self._config = config
        self._taken = {*_RESERVED, *foreign}
        self._variables = {COPY_INDEX: COPY_INDEX, "_": "_"}
        for step in scenario.all_steps:
            undoers = [step.undo.actor] if step.undo and step.undo.actor else []
            for actor in [*step.actors[: step.most_copies], *undoers]:
                self.clients[actor] = self.clients.get(actor) or self.new_name(actor)

    def new_name(self, wanted: str, avoiding: Collection[str] = ()) -> str:
        stem = wanted if wanted.islower() and wanted.isascii() else "_".join(["", *words(wanted)]).lstrip("_0123456789")
        candidate, numbers = stem or "value", itertools.count(2)
        while candidate in self._taken or candidate in avoiding:
            candidate = f"{stem or 'value'}_{next(numbers)}"
        self._taken.add(candidate)
        return candidate

    def rename(self, original: str, variable: str) -> None:
        self._variables[original] = variable
        self._taken.add(variable)

    def is_free(self, variable: str) -> bool:
        return variable not in self._taken

    def variable(self, original: str) -> str:
        if original not in self._variables:
            self._variables[original] = self.new_name(original)
        return self._variables[original]

    def expression(self, source: str) -> ast.expr:
        tree: ast.expr = self.visit(expressions.plain(source, self._kinds))
        return tree

    def value(self, value: Any) -> ast.expr:
        """A JSON value with slots. A lone slot keeps its type."""
        return literal(value, self._template)

    def text(self, template: str) -> ast.expr:
        """A template whose result is text, whatever its slots yield."""
        match templates.split(template):
            case (templates.Slot(source),):
                return call("str", self.expression(source))
        return self._template(template)

    def path(self, template: str, actor: str) -> ast.expr:
        """A link is held against the base URL of the actor's client."""
        parts = [part if isinstance(part, str) else self._segment(part.source) for part in templates.split(template)]
        if template.startswith("/"):
            return interpolation(parts)
        base_url = ast.Attribute(name(self.clients[actor]), "base_url", ast.Load())
        return call("path_of_link", _joined(parts), base_url)

    def _segment(self, source: str) -> ast.expr:
        match self.expression(source):
            case ast.Call(ast.Name("unique" | "uuid")) as never_empty:
                return never_empty
            case value:
                return call("segment", value)

    def _template(self, template: str) -> ast.expr:
        return _joined([p if isinstance(p, str) else self.expression(p.source) for p in templates.split(template)])

    def _setting(self, text: str) -> ast.expr:
        # With one group in the pattern, every second piece is a variable's name.
        pieces = enumerate(VARIABLE.split(text))
        return _joined([call("secret", ast.Constant(p)) if i % 2 else p for i, p in pieces if p])

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return name(self.variable(node.id))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not (found := expressions.actor_field(node)):
            return self.generic_visit(node)
        actor, field = found
        fields = {"name": actor} | self._config.actors[actor].fields if actor in self._config.actors else {}
        if field not in fields:
            raise ScenarioError(f"The scenario reads actor.{actor}.{field}, which the config lacks. Add it.")
        value = literal(fields[field], self._setting)
        return ast.Call(name("int"), [value], []) if field in self._config.actors[actor].numbers else value

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("set"), [ast.ListComp(element, loops)], []):
                return self.generic_visit(ast.SetComp(element, loops))
            case ast.Call(ast.Name("isinstance"), [subject, types]):
                node.args = [self.visit(subject), self._types(types)]
            case ast.Call(ast.Name(), arguments, keywords):
                node.args = [self.visit(argument) for argument in arguments]
                node.keywords = [self.visit(argument) for argument in keywords]
            case _:
                self.generic_visit(node)
        return node

    def _types(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Name(type_name) if type_name in expressions.TYPES:
                return node
            case ast.Tuple(items):
                return ast.Tuple([self._types(item) for item in items], ast.Load())
            case ast.BinOp(left, operator, right):
                return ast.BinOp(self._types(left), operator, self._types(right))
        other: ast.expr = self.visit(node)
        return other


def _joined(parts: list[str | ast.expr]) -> ast.expr:
    return parts[0] if len(parts) == 1 and isinstance(parts[0], ast.expr) else interpolation(parts)
