"""Reading a Gherkin feature: one item for each scenario or example row, with its background."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gherkin.errors import ParserError
from gherkin.parser import Parser
from gherkin.pickles.compiler import Compiler

from explorer.core.errors import InputError
from explorer.core.text import one_line
from explorer.planning.checklists.model import Checklist

Node = dict[str, Any]


def parse_feature(text: str, path: Path) -> Checklist:
    try:
        document: Any = Parser().parse(text)
    except ParserError as error:
        fault = one_line(str(error).removeprefix("Parser errors:"), 300)
        raise InputError(f"The checklist {path} is not valid Gherkin, at (line:column) {fault}") from None
    feature, checklist = document.get("feature", {}), Checklist()
    nodes, scenarios = dict(_by_id(feature)), list(_scenarios(feature, []))
    cases: list[Any] = Compiler().compile(document | {"uri": path.name})
    for scenario, headings in scenarios:
        own = [case for case in cases if case["astNodeIds"][0] == scenario["id"]]
        if not own:
            checklist.left_out.append(f"the outline {one_line(scenario['name'], 60)}, whose examples have no rows")
        for case in own:
            steps = [line for step in case["steps"] for line in _step_lines(step, nodes)]
            notes = [*_prose(scenario), *_about_examples(case, scenario), *steps, *_tags(case)]
            checklist.add(_title(case, scenario), notes, headings)
    return checklist


def _scenarios(parent: Node, above: list[str]) -> Iterator[tuple[Node, list[str]]]:
    headings = [*above, *_name_and_prose(parent)]
    for child in parent.get("children", ()):
        if "background" in child:
            headings += _name_and_prose(child["background"])
        elif "scenario" in child:
            yield child["scenario"], headings
        elif "rule" in child:
            yield from _scenarios(child["rule"], headings)


def _by_id(node: object) -> Iterator[tuple[str, Node]]:
    if isinstance(node, dict) and "id" in node:
        yield node["id"], node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _by_id(child)


def _prose(node: Node) -> list[str]:
    return [prose] if (prose := " ".join(node.get("description", "").split())) else []


def _name_and_prose(node: Node) -> list[str]:
    return [*filter(None, [node.get("name")]), *_prose(node)]


def _about_examples(case: Node, scenario: Node) -> list[str]:
    return [line for examples, _ in _example_rows(case, scenario) for line in _name_and_prose(examples)]


def _tags(case: Node) -> list[str]:
    tags = " ".join(tag["name"] for tag in case["tags"])
    return [f"Tags: {tags}"] if tags else []


def _example_rows(case: Node, scenario: Node) -> Iterator[tuple[Node, Node]]:
    """The row that a case of an outline comes from, with its block of examples."""
    for examples in scenario["examples"]:
        yield from ((examples, row) for row in examples["tableBody"] if row["id"] in case["astNodeIds"])


def _title(case: Node, scenario: Node) -> str:
    """An example row is told from the others by its values."""
    title = case["name"] or "".join(step["text"] for step in case["steps"][-1:]) or scenario["keyword"]
    for examples, row in _example_rows(case, scenario):
        pairs = zip(examples["tableHeader"]["cells"], row["cells"], strict=True)
        title += f" ({', '.join(name['value'] + ' = ' + cell['value'] for name, cell in pairs)})"
    return str(title)


def _step_lines(step: Node, nodes: dict[str, Node]) -> Iterator[str]:
    yield nodes[step["astNodeIds"][0]]["keyword"] + step["text"]
    argument = step.get("argument", {})
    if "docString" in argument:
        yield " ".join(argument["docString"]["content"].split())
    for row in argument.get("dataTable", {}).get("rows", ()):
        yield " | ".join(cell["value"] for cell in row["cells"])
