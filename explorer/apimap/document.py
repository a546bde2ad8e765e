"""The map as data: what `explorer map` prints, a session stores, and explorer-map.yaml holds parts of."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from explorer.apimap.model import Origin, Role
from explorer.apimap.outline import Effect
from explorer.apimap.promises import Promises
from explorer.core.json_paths import parse_path
from explorer.records.model import Gap
from explorer.scenario.fixture import Use
from explorer.scenario.model import Part, RequestLine, Step, SuccessRule, Undo

_STEP_PARTS = {"actor", "request", "let", "query", "headers", "cookies", "body", "form", "files", "text"}


def _checked_path(text: str) -> str:
    parse_path(text)
    return text


PathText = Annotated[str, AfterValidator(_checked_path)]


class OperationEntry(Part):
    """What an operation does, and a request that it accepts."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")] | None = None  # of its fixture
    does: Role | None = None
    source: Origin | None = None
    actor: str | None = Field(None, alias="as")
    given: list[Use] = []
    request: RequestLine | None = None
    let: dict[str, Any] = {}
    query: dict[str, Any] = {}
    headers: dict[str, Any] = {}
    cookies: dict[str, Any] = {}
    body: Any = None
    form: dict[str, Any] | None = None
    files: dict[str, Any] | None = None
    text: str | None = None
    waits: bool = False
    record: PathText | None = None
    entries: PathText | None = None
    refused: list[str] = []
    reserved: str = ""
    left_out: list[str] = []
    paging: dict[str, str | int] = {}
    filters: dict[str, str] = {}
    sorts: list[str] = []
    changes: dict[str, str] = {}

    @classmethod
    def of_step(cls, step: Step, given: list[Use], **facts: Any) -> OperationEntry:
        parts = step.model_dump(include=_STEP_PARTS, exclude_defaults=True) | {"as": step.actors[0]}
        return cls.model_validate(parts | {"given": given} | facts)

    def step_parts(self) -> dict[str, Any]:
        return self.model_dump(include=_STEP_PARTS, exclude_defaults=True)

    @property
    def effect(self) -> Effect | None:
        if self.does in ("read", "list"):
            return "read"
        return None if self.does is None else "create" if self.does == "create" else "action"


class ResourceEntry(Part):
    """A kind of record. The paths are into the answer of the operation that makes it, or lists it."""

    made_by: str | None = None
    listed_by: str | None = None
    read_by: str | None = None
    record: PathText | None = None
    key: str | None = None  # a path, or else an expression
    source: Origin | None = None
    remove: Undo | None = None
    catalogue: bool = False
    lag: float = 0
    volatile: list[str] = []
    state: str | None = None
    states: list[str] = []


class MapDocument(Part):
    succeeds: SuccessRule | None = None
    succeeds_source: Origin | None = None
    crashes: SuccessRule | None = None
    lag: float = 0
    resources: dict[str, ResourceEntry] = {}
    operations: dict[str, OperationEntry] = {}  # a move is under its operation and its value
    promises: Promises = Promises()
    questions: list[Gap] = []

    def as_data(self) -> dict[str, Any]:
        """With each plain fixture given by its name alone."""
        data = super().as_data()
        for entry in data.get("operations", {}).values():
            if "given" in entry:
                entry["given"] = [use["use"] if len(use) == 1 else use for use in entry["given"]]
        return data


class StoredMap(BaseModel):
    """The digests tell a later audit what has changed."""

    document: MapDocument
    digests: dict[str, str]
    settings: str
    is_complete: bool
