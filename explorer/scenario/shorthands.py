"""Turning what a model or a person wrote, shorthands and all, into steps and expectations that can be stored."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from explorer.core.errors import ScenarioError
from explorer.core.text import problems
from explorer.scenario import expressions, templates
from explorer.scenario.model import COPY_INDEX, GATEWAY_STATUSES, THROTTLED, Basis, Expectation, Step

STEP_KEYS = (*Step.written_keys(), "status")

_CLASSES = {"2xx": "is_success", "3xx": "is_redirect", "4xx": "is_client_error"}
_WAITED_OUT = (THROTTLED, *GATEWAY_STATUSES)
_UNORDERED = (ast.Call, ast.Set, ast.SetComp)  # such as `.keys()`, which takes no index


@dataclass
class StepList:
    steps: list[Step] = field(default_factory=list)
    statuses: dict[str, Any] = field(default_factory=dict)  # by step
    last_let: dict[str, Any] = field(default_factory=dict)  # variables that no request follows


def read_steps(raw: list[dict[str, Any]], actor: str, prefix: str, earlier_let: dict[str, Any]) -> StepList:
    """A `let` with no request goes to the next step."""
    read = StepList(last_let=earlier_let)
    for number, written in enumerate(raw, 1):
        fields: dict[str, Any] = {"id": f"{prefix}{number}", "as": actor} | written
        if isinstance(fields.get("let", {}), dict):
            fields["let"] = joined_lets(read.last_let, fields.get("let", {}))
            if "let" in written and fields.keys() == {"id", "as", "let"}:
                read.last_let = fields["let"]
                continue
        step = _step(fields)
        read.steps.append(step)
        read.last_let = {}
        if "status" in fields:
            read.statuses[step.id] = fields["status"]
    return read


def joined_lets(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    if twice := first.keys() & second.keys():
        raise ScenarioError(f"The name `{min(twice)}` is used twice. Give each step and variable its own.")
    return first | second


def with_variables_inlined(source: str, variables: dict[str, Any]) -> str:
    """An expression that needs no `let`. A variable may read those before it."""
    for name, value in reversed(variables.items()):
        source = expressions.substitute(source, {name: templates.as_expression(value)})
    return source


def read_expectation(entry: dict[str, Any] | str, says: str, basis: Basis) -> Expectation:
    fields = {"holds": entry} if isinstance(entry, str) else entry
    return Expectation.model_validate({"says": says, "basis": basis} | fields)


def inlined(expectations: list[Expectation], variables: dict[str, Any]) -> list[Expectation]:
    return [each.model_copy(update={"holds": with_variables_inlined(each.holds, variables)}) for each in expectations]


def judged_statuses(statuses: list[Any], stated: list[Expectation]) -> list[int]:
    """The expected statuses that would otherwise be waited out. An expression names a 503 mostly to rule it out."""
    named = {str(code) for status in statuses for code in codes_of(status)}
    for expectation in stated:
        nodes = ast.walk(expressions.parse(expectation.holds)) if ".status_code" in expectation.holds else ()
        if any(isinstance(node, ast.Constant) and node.value == THROTTLED for node in nodes):
            named.add(str(THROTTLED))
    return [code for code in _WAITED_OUT if str(code) in named]


def codes_of(status: Any) -> list[Any]:
    return status if isinstance(status, list) and status else [status]


def status_expectation(step: Step, status: Any, basis: Basis) -> Expectation:
    codes = [str(code).lower() for code in codes_of(status)]
    if not all(code in _CLASSES or re.fullmatch(r"[1-5]\d\d", code) for code in codes):
        raise ScenarioError("`status` is a code, a list of codes, '2xx' or '4xx'.")
    name = "each" if step.is_repeated else step.id
    numbers = [code for code in codes if code not in _CLASSES]
    tests = [f"{name}.{_CLASSES[code]}" for code in codes if code in _CLASSES]
    if numbers:
        tests.append(f"{name}.status_code " + (f"in ({', '.join(numbers)})" if numbers[1:] else f"== {numbers[0]}"))
    holds = " or ".join(tests)
    method = "…" if step.has_variable_method else step.method
    return Expectation(
        says=f"{method} {re.sub(r'[$]{[^/]*}', '…', step.path)} answers {' or '.join(codes)}",
        holds=f"all([{holds} for each in {step.id}])" if step.is_repeated else holds,
        basis=basis,
    )


def require_clear_copies(step: Step) -> None:
    """Writers differ on whether copies share a fresh value, and a wrong guess makes a false finding."""
    if step.times == 1 or step.varies_by_copy:
        return
    if fresh := _fresh_functions([step.request, step.payload]):
        raise ScenarioError(
            f"Step `{step.id}` does not say whether its copies share the value of {min(fresh)}(). For one value in all,"
            f' bind it with `let`. For a new one in each, write "each": "range({step.times})" instead of `times`.'
        )


def _step(fields: dict[str, Any]) -> Step:
    data = {("body" if key == "json" else key): value for key, value in fields.items() if key != "status"}
    if isinstance(data.get("query"), str):
        data["query_from"] = data.pop("query")
    if isinstance(data.get("follow"), str):
        data["follow"] = _expression(data["follow"])
    if data.get("each") is not None:
        data = _with_each_as_index(data)
    try:
        return Step.model_validate(data)
    except ValidationError as error:
        raise ScenarioError(f"Step `{data['id']}`: {problems(error, STEP_KEYS)}") from None


def _with_each_as_index(data: dict[str, Any]) -> dict[str, Any]:
    """`"each": {"book": list}` becomes `each: list`, with `list[n]` wherever the step reads `book`."""
    each = data["each"]
    if isinstance(each, str):
        return data | {"each": _expression(each)}
    if not (isinstance(each, dict) and len(each) == 1):
        raise ScenarioError(f'Step `{data["id"]}`: `each` names one item and its list, as in {{"id": "${{ids}}"}}.')
    [(name, items)] = each.items()
    source = _expression(items) if isinstance(items, str) else templates.as_expression(items)
    if isinstance(expressions.parse(source), _UNORDERED):
        source = f"list({source})"
    let = data.get("let", {})
    if name in templates.names_read(let):
        raise ScenarioError(f"Step `{data['id']}`: `let` is bound once, before the copies, so it cannot read `{name}`.")
    if expressions.functions_in(source) & expressions.CHANGING_FUNCTIONS and isinstance(let, dict):
        variable = f"{data['id']}_items"  # worked out once, or the undo would get other values than the request
        let, source = joined_lets(let, {variable: f"${{{source}}}"}), variable
    item = {name: f"({source})[{COPY_INDEX}]"}
    indexed = templates.map_slots(data, lambda slot: expressions.substitute(slot, item))
    return dict(indexed) | {"let": let, "each": source}


def _expression(text: str) -> str:
    """With or without `${...}` around it."""
    match templates.split(text):
        case (templates.Slot(source),):
            return source
    return templates.as_expression(text) if "${" in text else text


def _fresh_functions(value: Any) -> set[str]:
    used = {name for source in templates.sources_in(value) for name in expressions.functions_in(source)}
    return used & expressions.FRESH_FUNCTIONS
