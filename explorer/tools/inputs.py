"""What each tool takes. The docstrings and descriptions here are what the model reads."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from explorer.scenario.fixture import Use
from explorer.scenario.model import Basis, Severity

MAX_CASES = 100
MAX_PROMISES = 200


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _explained(what: str) -> WithJsonSchema:
    # The guide explains these once, which costs fewer tokens than a schema in every tool.
    return WithJsonSchema({"type": "array", "items": {}, "description": f"{what}, as in the guide"})


Given = Annotated[list[Use], BeforeValidator(_listed), _explained("Fixtures")]
Steps = Annotated[list[dict[str, Any]], BeforeValidator(_listed), _explained("Steps")]
Expect = Annotated[list[dict[str, Any] | str], BeforeValidator(_listed), _explained("Expectations")]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", populate_by_name=True)


class Describe(Input):
    """Show operations in full, with what is already covered. With no operations, list them all."""

    operations: Annotated[list[str], BeforeValidator(_listed)] = Field(
        [], description="Such as 'POST /things', or a part of a path such as '/things'"
    )
    search: str = Field("", description="Words to look up in the team's docs, if there are any")


class Staged(Input):
    actor: str | None = Field(None, alias="as", description="The actor of steps that name none")
    given: Given = []


class DefineFixture(Staged):
    """Define named set-up for `given`, run it once and show the responses. The step with the fixture's name as
    its id, or else the last, stands for it. Defining a name again replaces it."""

    name: str
    steps: Steps = Field(min_length=1)


class Send(Staged):
    """Send requests and show the responses, making no claim. Or `show` the responses behind claims and findings."""

    steps: Steps = []
    show: Annotated[list[str], BeforeValidator(_listed)] = Field([], description="Such as C7 or F-3")


class Claiming(Staged):
    item: int | None = Field(None, description="The number of the checklist item that this tests")
    severity: Severity = Field("medium", description="If violated")
    operation: str = Field("", description="The one at fault if violated, unless that is the last write")
    basis: Basis | None = Field(None, description="By default, checklist with an `item` and assumption without")
    because: str = Field("", description="The words of the description or the docs that it rests on")
    setup: Steps = []


class CheckCase(Input):
    title: str = Field(description="This case's rule, with 'must'")
    let: dict[str, Any]
    expect: Expect = []


class CheckScenario(Claiming):
    """Run a scenario. A violated one is replayed on fresh data and filed as a finding by itself."""

    title: str = Field(description="The rule, with 'must': 'A closed ticket must not be reopened by its reporter'")
    steps: Steps = Field(min_length=1)
    expect: Expect = []
    exclusive: bool = Field(False, description="Other scenarios would disturb it (totals, paging)")
    cases: list[CheckCase] = Field(
        [],
        max_length=MAX_CASES,
        description="Run it once for each case. Its variables work in templates, `as` and `status`, not as names",
    )


class Variation(Input):
    title: str = Field(description="The rule, with 'must'")
    set: dict[str, Any] = Field({}, description="Merged into the body, at any depth")
    unset: Annotated[list[str], BeforeValidator(_listed)] = Field([], description="Body fields to drop; a.b nests")
    query: dict[str, Any] = Field({}, description="Merged; null drops one")
    headers: dict[str, Any] = {}
    cookies: dict[str, Any] = {}
    actor: str | None = Field(None, alias="as")
    request: str | None = None
    body: Any = Field(None, description="Replaces the body")
    text: str | None = None
    files: dict[str, Any] = {}
    status: Annotated[Any, WithJsonSchema({"description": "As for a step. '4xx' if nothing else is expected"})] = None
    holds: str | None = Field(None, description="An expression about the response, which is called r")
    expect: Expect = []
    item: int | None = None
    severity: Severity | None = None


class Vary(Claiming):
    """Take one valid request as the control, and try changes to it. Each case is its own claim, on fresh data."""

    step: dict[str, Any] = Field(description="The valid request, as a step")
    unchanged: str | None = Field(None, description="'GET /path' to read before and after each refused case")
    expect: Annotated[Expect, _explained("Expectations of every case")] = []
    cases: list[Variation] = Field(min_length=1, max_length=MAX_CASES)


class Teach(Input):
    """Add to the map, as your first message explains. The probes test each promise in many ways, at no cost to you."""

    promises: list[dict[str, Any]] = Field([], max_length=MAX_PROMISES)
    recipes: dict[str, dict[str, Any]] = Field({}, description="For each unreached operation, a step with `given`")


class Resend(Input):
    """Make an earlier claim again with some keys of its call replaced. It takes that claim's place, and its finding's:
    use it to mend a blocked claim, or to narrow a finding."""

    claim: str = Field(description="Such as C7")
    changes: dict[str, Any] = {}


class Amend(Input):
    """Retitle your own finding, or correct its operation or severity. Or dispute anyone's, for the person to judge."""

    finding: str
    title: str = ""
    operation: str = ""
    severity: Severity | None = None
    doubt: str = Field("", description="Why it may be no bug")
    blames_description: bool = Field(False, description="The API is right, and its description wrong")


class Withdraw(Input):
    """Retract your own findings or claims: the expectation was wrong, or another finding has the same cause.
    A finding that rests on a promise of yours takes that promise with it, unless it is a duplicate."""

    findings: Annotated[list[str], BeforeValidator(_listed)] = Field(description="Such as F-3 or C7")
    reason: str
    same_as: str | None = Field(None, description="For duplicates: the finding that stays. Items then stay violated")


class Skip(Input):
    """Record what you could not test: a checklist item, a `part` of one, or with no item any rule."""

    item: int | None = None
    part: str = ""
    operation: str = ""
    reason: str


class Ask(Input):
    """Ask the person who is watching to allow a write that the guard refuses."""

    operation: str
    why: str


def schema_of(tool: type[Input]) -> dict[str, Any]:
    """A JSON Schema without what costs tokens and tells the model nothing."""
    schema = tool.model_json_schema()
    definitions = schema.pop("$defs", {})
    schema.pop("description", None)

    def trimmed(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = definitions[node["$ref"].rpartition("/")[2]]
        if "anyOf" in node:
            node = node["anyOf"][0] | {key: value for key, value in node.items() if key != "anyOf"}
        noise = ("title", "default", "additionalProperties", "maxItems", "minItems")
        node = {key: value for key, value in node.items() if key not in noise}
        if "properties" in node:
            node["properties"] = {name: trimmed(inner) for name, inner in node["properties"].items()}
        return node | ({"items": trimmed(node["items"])} if "items" in node else {})

    return trimmed(schema)
