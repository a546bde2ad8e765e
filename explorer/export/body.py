"""The statements of an exported test: the runner's stages, written as plain httpx calls."""

from __future__ import annotations

import ast
from typing import Any

from explorer.export.syntax import INDENT, call, literal, name
from explorer.export.values import Values
from explorer.scenario import expressions, templates
from explorer.scenario.encoding import JSON, MULTIPART
from explorer.scenario.model import COPY_INDEX, Scenario, Step, Undo, Upload

_SHORTCUTS_WITH_BODY = frozenset({"POST", "PUT", "PATCH"})
_SHORTCUTS = _SHORTCUTS_WITH_BODY | {"GET", "HEAD", "OPTIONS", "DELETE"}


def body_lines(scenario: Scenario, values: Values, given: int = 0) -> list[str]:
    """The test's statements, after its first `given` set-up steps, which are fixtures."""
    return _Body(scenario, values).write_test(given)


def fixture_lines(scenario: Scenario, values: Values, step: Step) -> list[str]:
    return _Body(scenario, values).write_fixture(step)


class _Body:
    def __init__(self, scenario: Scenario, values: Values) -> None:
        self.scenario = scenario
        self.values = values
        self.lines: list[str] = []
        self.read = {variable for source in scenario.sources() for variable in expressions.names_in(source)}

    def write_test(self, given: int) -> list[str]:
        self._state_outcomes()
        for group, due in list(self.scenario.stages())[given:]:
            if self.lines and self.lines[-1] and group[0] is self.scenario.steps[0]:
                self.lines.append("")
            self._send(group)
            self._require(group)
            for expectation in due:
                message = ast.Constant(expectation.says) if expectation.says else None
                self.lines.append(INDENT + ast.unparse(ast.Assert(self.values.expression(expectation.holds), message)))
        return self.lines

    def write_fixture(self, step: Step) -> list[str]:
        """`setup_fixture` requires the success."""
        self._state_outcomes()
        if not step.undo:
            self._prepare([step])
            return [*self.lines, f"{INDENT}return {ast.unparse(self._sent(step))}"]
        self._send([step])
        return [*self.lines, f"{INDENT}return {self.values.variable(step.id)}"]

    def _state_outcomes(self) -> None:
        if self.scenario.succeeds:
            rule = expressions.plain(self.scenario.succeeds, {"response": expressions.Kind.RESPONSE})
            self._add(call("succeeds_if", _lambda(rule, "response")))
        if self.scenario.judges:
            self._add(call("judges", *map(ast.Constant, self.scenario.judges)))

    def _add(self, value: ast.expr, target: str = "") -> None:
        self.lines.append(f"{INDENT}{target and f'{target} = '}{ast.unparse(value)}")

    def _prepare(self, group: list[Step]) -> None:
        for step in group:
            for variable, value in step.let.items():
                self._add(self.values.value(value), self.values.variable(variable) if variable in self.read else "_")
            if step.most_copies == 1 and COPY_INDEX in step.reads():
                self._add(ast.Constant(0), COPY_INDEX)
        if wait := max(step.wait for step in group):
            self._add(call("sleep", ast.Constant(wait)))

    def _send(self, group: list[Step]) -> None:
        self._prepare(group)
        targets = [self.values.variable(step.id) if self._is_needed(step) else "" for step in group]
        if group[0].together:
            unpacked = ", ".join(target or "_" for target in targets)
            target = f"[{unpacked}]" if len(group) == 1 else unpacked
            self._add(call("together", *map(self._held, group)), target if any(targets) else "")
        else:
            self._add(self._sent(group[0]), targets[0] or ("_" if group[0].most_copies > 1 else ""))
        for step in group:
            if step.undo:
                self._add(self._undo(step, step.undo))

    def _require(self, group: list[Step]) -> None:
        if required := [self._responses(step) for step in group if self.scenario.must_succeed(step)]:
            self._add(call("require_success", *required))

    def _is_needed(self, step: Step) -> bool:
        return step.id in self.read or step.undo is not None or self.scenario.must_succeed(step)

    def _responses(self, step: Step) -> ast.expr:
        variable = name(self.values.variable(step.id))
        return ast.Starred(variable, ast.Load()) if step.is_repeated else variable

    def _sent(self, step: Step) -> ast.expr:
        if step.follow:
            return self._pages(step, step.follow)
        request = self._request(step)
        if step.until:
            is_ready = _lambda(self.values.expression(step.until), self.values.variable(step.id))
            return call("until", self._deferred(request), is_ready)
        return self._copies(step, request)

    def _pages(self, step: Step, follow: str) -> ast.expr:
        find_next = _lambda(self.values.expression(follow), self.values.variable(step.id))
        path = self.values.path(step.path, step.actors[0])
        pages = call("follow_pages", self._client(step), ast.Constant(step.method), path, find_next)
        pages.keywords = [ast.keyword(part, value) for part, value in self._options(step).items()]
        return pages

    def _copies(self, step: Step, request: ast.expr) -> ast.expr:
        if step.each:
            indexes = call("each_index", self.values.expression(step.each))
        elif step.times > 1:
            indexes = call("range", ast.Constant(step.times))
        else:
            return request
        index = COPY_INDEX if step.varies_by_copy or len(step.actors) > 1 else "_"
        return ast.ListComp(request, [ast.comprehension(name(index), indexes, [], 0)])

    def _held(self, step: Step) -> ast.expr:
        """The step's requests, rendered but not yet sent."""
        return self._copies(step, self._deferred(self._request(step)))

    def _deferred(self, request: ast.Call) -> ast.Call:
        deferred = call("partial", request.func, *request.args)
        deferred.keywords = request.keywords
        return deferred

    def _request(self, step: Step) -> ast.Call:
        parts = {"path": self.values.path(step.path, step.actors[0])} | self._options(step)
        if step.times > 1 and not step.varies_by_copy:
            query = [step.query_from, step.query]
            templates_of = {"path": step.path, "params": query, "headers": step.headers, "cookies": step.cookies}
            for part, value in parts.items():
                if _changes(templates_of.get(part, [step.body, step.form, step.payload["files"], step.text])):
                    shared = self.values.new_name(f"{self.values.variable(step.id)}_{part}")
                    self._add(value, shared)
                    parts[part] = name(shared)
        if step.has_variable_method:
            method = call("checked_method", self.values.value(step.method))
            return _http_call(self._client(step), method, parts)
        return _http_call(self._client(step), step.method, parts)

    def _options(self, step: Step) -> dict[str, ast.expr]:
        options: dict[str, ast.expr] = {}
        encoding = step.encoding
        if step.query or step.query_from is not None:
            options["params"] = self._query(step)
        if headers := _implied_headers(step) | step.headers:
            options["headers"] = self._table(headers, encoding.headers)
        if step.cookies:
            options["cookies"] = self._table(step.cookies, encoding.cookies)
        if step.text is not None:
            options["content"] = self.values.text(step.text)
        elif step.body is not None:
            options["json"] = self.values.value(step.body)
        else:
            if step.form:
                options["data"] = self._table(step.form, encoding.form)
            if step.files or encoding.content_type == MULTIPART:
                options["files"] = self._files(step)
        return options

    def _query(self, step: Step) -> ast.expr:
        styles = step.encoding.query
        if step.query_from is None:
            return self._table(step.query, styles)
        whole = call("whole_query", self.values.value(step.query_from))
        if styles:
            whole.args.append(literal(styles))
        return ast.BinOp(whole, ast.BitOr(), self._table(step.query, styles)) if step.query else whole

    def _table(self, table: dict[str, Any], styles: dict[str, str]) -> ast.expr:
        items = {}
        for key, template in table.items():
            value = self.values.value(template)
            items[key] = call("styled", value, ast.Constant(styles[key])) if key in styles else value
        return _dict(items)

    def _files(self, step: Step) -> ast.expr:
        items = {}
        for field, uploads in step.uploads.items():
            files = [self._file(upload, step.encoding.type_of_file(field, upload.type)) for upload in uploads]
            items[field] = files[0] if len(files) == 1 else ast.List(files, ast.Load())
        return _dict(items)

    def _file(self, upload: Upload, media_type: str) -> ast.expr:
        if upload.base64 is None:
            content = self.values.text(upload.content)
        else:
            content = call("b64decode", self.values.text(upload.base64))
        if upload.size is not None:
            content = call("of_size", content, self.values.value(upload.size))
        # Only the upload's own type is a template. One from the description is plain text.
        kind = self.values.text(media_type) if media_type == upload.type else ast.Constant(media_type)
        return ast.Tuple([self.values.text(upload.name), content, kind], ast.Load())

    def _client(self, step: Step) -> ast.expr:
        clients: list[ast.expr] = [name(self.values.clients[actor]) for actor in step.actors[: step.most_copies]]
        if len(clients) == 1:
            return clients[0]
        turn: ast.expr = name(COPY_INDEX)
        if step.most_copies > len(clients):
            turn = ast.BinOp(turn, ast.Mod(), ast.Constant(len(clients)))
        return ast.Subscript(ast.List(clients, ast.Load()), turn, ast.Load())

    def _undo(self, step: Step, undo: Undo) -> ast.expr:
        method, _, path = undo.request.partition(" ")
        parts = {"path": self.values.path(path, step.actors[0])}
        if undo.query:
            parts["params"] = self.values.value(undo.query)
        if undo.headers:
            parts["headers"] = _dict({key: self.values.text(str(value)) for key, value in undo.headers.items()})
        if undo.body is not None:
            parts["json"] = self.values.value(undo.body)
        request = _http_call(name(self.values.clients[undo.actor]) if undo.actor else self._client(step), method, parts)
        made = name(self.values.variable(step.id))
        if step.is_repeated:
            return call("undo_each", made, _lambda(request, COPY_INDEX))
        return call("undo", made, _lambda(request))


def _implied_headers(step: Step) -> dict[str, str]:
    """Those that the step does not state and httpx would not add, as templates of plain text."""
    implied = {} if step.text is None else {"Content-Type": JSON}
    implied |= step.encoding.implied_headers
    stated = {header.lower() for header in step.headers}
    return {header: templates.escape(value) for header, value in implied.items() if header.lower() not in stated}


def _changes(value: object) -> bool:
    """Whether rendering `value` twice may give two results."""
    sources = templates.sources_in(value)
    return any(expressions.functions_in(source) & expressions.CHANGING_FUNCTIONS for source in sources)


def _http_call(client: ast.expr, method: str | ast.expr, parts: dict[str, ast.expr]) -> ast.Call:
    keywords = [ast.keyword(part, value) for part, value in parts.items() if part != "path"]
    has_body = bool(parts.keys() - {"path", "params", "headers", "cookies"})
    if isinstance(method, str) and method in (_SHORTCUTS_WITH_BODY if has_body else _SHORTCUTS):
        return ast.Call(ast.Attribute(client, method.lower(), ast.Load()), [parts["path"]], keywords)
    verb = ast.Constant(method) if isinstance(method, str) else method
    return ast.Call(ast.Attribute(client, "request", ast.Load()), [verb, parts["path"]], keywords)


def _dict(items: dict[str, ast.expr]) -> ast.expr:
    return ast.Dict([ast.Constant(key) for key in items], list(items.values()))


def _lambda(body: ast.expr, *parameters: str) -> ast.expr:
    return ast.Lambda(ast.arguments([], [ast.arg(parameter) for parameter in parameters], None, [], [], None, []), body)
