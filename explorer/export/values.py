"""A scenario's expressions and templates as Python, under names that collide with nothing."""

from __future__ import annotations

import ast
import keyword
from collections.abc import Callable
from typing import Any

from explorer.config.settings import Config
from explorer.config.variables import VARIABLE
from explorer.core.errors import ScenarioError
from explorer.core.text import words
from explorer.export.layout import call, interpolation, name
from explorer.scenario import expressions, templates
from explorer.scenario.model import COPY_INDEX, Scenario

HELPERS = frozenset({
    "checked_method", "client_fixture", "each_index", "exclusive", "follow_pages", "judges", "of_size", "path_of_link",
    "repeated", "require_success", "secret", "segment", "styled", "succeeds_if", "together", "undo", "undo_each",
    "until", "whole_query", "xfail",
})  # fmt: skip

_IMPORTS = frozenset({"b64decode", "partial", "sleep", "sys"})
_SPECIAL_TO_PYTEST = frozenset({
    "request", "pytest_plugins", "pytestmark", "setup_function", "setup_module", "teardown_function",
    "teardown_module", "tmp_path_factory",
})  # fmt: skip
_RESERVED = HELPERS | _IMPORTS | _SPECIAL_TO_PYTEST | expressions.FUNCTIONS | {*keyword.kwlist, COPY_INDEX, "l"}


def literal(value: Any, text: Callable[[str], ast.expr] = ast.Constant) -> ast.expr:
    """A JSON value as Python. `text` translates its strings, other than keys."""
    if isinstance(value, str):
        return text(value)
    if isinstance(value, dict):
        return ast.Dict([ast.Constant(key) for key in value], [literal(item, text) for item in value.values()])
    if isinstance(value, list | tuple):
        return ast.List([literal(item, text) for item in value], ast.Load())
    return ast.Constant(value if isinstance(value, int | float | None) else str(value))


class Values(ast.NodeTransformer):
    """Translates for one test, and remembers which actors and helpers that test has come to need."""

    def __init__(self, scenario: Scenario, config: Config) -> None:
        self.used: set[str] = set()
        self.clients: dict[str, str] = {}
        self._kinds = scenario.kinds
        self._config = config
        self._taken = set(_RESERVED)
        self._variables = {COPY_INDEX: COPY_INDEX, "_": "_"}
        for step in scenario.all_steps:
            undoers = [step.undo.actor] if step.undo and step.undo.actor else []
            for actor in [*step.actors[: step.most_copies], *undoers]:
                self.clients[actor] = self.clients.get(actor) or self.new_name(actor)

    def new_name(self, wanted: str) -> str:
        stem = wanted if wanted.islower() and wanted.isascii() else "_".join(["", *words(wanted)]).lstrip("_0123456789")
        candidate = stem or "value"
        while candidate in self._taken:
            candidate += "_"
        self._taken.add(candidate)
        return candidate

    def variable(self, original: str) -> str:
        if original not in self._variables:
            self._variables[original] = self.new_name(original)
        return self._variables[original]

    def helper(self, function: str, *arguments: ast.expr) -> ast.Call:
        self.used.add(function)
        return call(function, *arguments)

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
        return self.helper("path_of_link", _joined(parts), base_url)

    def _segment(self, source: str) -> ast.expr:
        match self.expression(source):
            case ast.Call(ast.Name("unique" | "uuid")) as never_empty:
                return never_empty
            case value:
                return self.helper("segment", value)

    def _template(self, template: str) -> ast.expr:
        return _joined([p if isinstance(p, str) else self.expression(p.source) for p in templates.split(template)])

    def _setting(self, text: str) -> ast.expr:
        # With one group in the pattern, every second piece is a variable's name.
        pieces = enumerate(VARIABLE.split(text))
        return _joined([self.helper("secret", ast.Constant(p)) if i % 2 else p for i, p in pieces if p])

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
            case ast.Call(ast.Name(function), arguments, keywords):
                self.used.add(function)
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
