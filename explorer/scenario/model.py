"""A scenario states what a correct API does. Probes, the model and people all write this one form."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from explorer.core.errors import ScenarioError
from explorer.scenario import expressions, templates
from explorer.scenario.encoding import MULTIPART
from explorer.scenario.expressions import Kind
from explorer.scenario.request_parts import MAX_FILE_BYTES, MAX_TIMES
from explorer.scenario.styles import STYLES

ANONYMOUS = "anonymous"
INVALID = "invalid"
COPY_INDEX = "n"
READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "QUERY"})
DROPPED = 599  # the status given to a connection that closed without an answer
THROTTLED = 429
GATEWAY_STATUSES = (502, 503, 504)
WaitedOut = Literal[429, 502, 503, 504]
PLAIN_TEXT = "text/plain"

MAX_STEPS = 100
UNTIL_SECONDS = 10
UNTIL_INTERVAL = 0.25

Basis = Literal["spec", "docs", "checklist", "http", "consistency", "assumption"]
Severity = Literal["high", "medium", "low"]


def _checked_request(request: str) -> str:
    """The method may be a slot. A target that starts with a slot is a link."""
    line = request.strip()
    method = templates.leading_slot(line) if line.startswith("${") else line.partition(" ")[0]
    target = re.fullmatch(r" +((?:/|\$\{).*)", line[len(method) :])
    is_plain = method.isascii() and method.isalpha()
    if not (target and (is_plain or method.startswith("${"))):
        raise ScenarioError(f"`{request}` is not a method and a path, like `GET /books` or `GET ${{page['next']}}`.")
    return f"{method.upper() if is_plain else method} {target[1]}"


def _checked_undo(request: str) -> str:
    if request.startswith("${"):
        raise ScenarioError(f"The undo `{request}` must name its method.")
    return request


def _checked_size(size: int | str) -> int | str:
    if not ("${" in size if isinstance(size, str) else 0 <= size <= MAX_FILE_BYTES):
        raise ScenarioError(f"A file's size is a number of bytes up to {MAX_FILE_BYTES}, or a ${{...}}.")
    return size


def is_media_type(text: str) -> bool:
    """Whether it looks like one, and is safe in a header."""
    return "/" in text and text.isascii() and text.isprintable()


def _checked_style(style: str) -> str:
    if style not in STYLES and not is_media_type(style):
        raise ScenarioError(f"`{style}` is not a style. Use {', '.join(STYLES)} or a media type.")
    return style


def _checked_rule(source: str) -> str:
    if expressions.names_in(source) != {"response"}:
        raise ScenarioError("It must be an expression about `response`, like response['code'] == 0.")
    return source


SuccessRule = Annotated[str, AfterValidator(_checked_rule)]
RequestLine = Annotated[str, AfterValidator(_checked_request)]
Style = Annotated[str, AfterValidator(_checked_style)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, serialize_by_alias=True)

    def as_data(self) -> dict[str, Any]:
        """The form that is stored and shown: no field at its default."""
        return self.model_dump(exclude_defaults=True)

    @classmethod
    def written_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]


class Undo(Part):
    """Removes what a step made. Sent after the scenario, last first, for each copy that succeeded."""

    request: Annotated[RequestLine, AfterValidator(_checked_undo)]
    actor: str | None = Field(None, alias="as")
    query: dict[str, Any] = {}
    headers: dict[str, Any] = {}
    body: Any = None

    @model_validator(mode="before")
    @classmethod
    def _from_request_line(cls, data: Any) -> Any:
        return {"request": data} if isinstance(data, str) else data


class Upload(Part):
    name: str = "sample.txt"
    content: str = "sample"
    type: str = PLAIN_TEXT
    base64: str | None = None  # bytes, sent instead of `content`
    size: Annotated[int | str, AfterValidator(_checked_size)] | None = None  # the content is cut or padded to it


class Encoding(Part):
    """How a step's values are written, where not in the default way. The runner fills it in from the description."""

    query: dict[str, Style] = {}
    headers: dict[str, Style] = {}
    cookies: dict[str, Style] = {}
    form: dict[str, Style] = {}  # for a file, its media type
    content_type: str = ""
    accept: str = ""

    @property
    def implied_headers(self) -> dict[str, str]:
        """Multipart is left to httpx, which knows the boundary."""
        content_type = "" if self.content_type == MULTIPART else self.content_type
        headers = {"Content-Type": content_type, "Accept": self.accept}
        return {name: value for name, value in headers.items() if value}

    def type_of_file(self, field: str, own_type: str) -> str:
        return self.form.get(field, own_type) if own_type == PLAIN_TEXT else own_type


class Step(Part):
    id: str
    actor: str | list[str] = Field(ANONYMOUS, alias="as", min_length=1)  # a list takes turns over the copies
    request: RequestLine
    let: dict[str, Any] = {}  # variables, bound once before the step is sent
    query: dict[str, Any] = {}
    query_from: str | None = None  # a template that gives a whole query, which `query` is laid over
    headers: dict[str, Any] = {}
    cookies: dict[str, Any] = {}
    body: Any = None
    form: dict[str, Any] | None = None
    files: dict[str, Upload | list[Upload]] | None = None  # multipart, with `form` as its plain fields
    text: str | None = None
    encoding: Encoding = Encoding()
    times: int = Field(1, ge=1, le=MAX_TIMES)
    each: str | None = None  # an expression that gives a list: a copy is sent for each index
    follow: str | None = None  # an expression that gives the way to the next page
    until: str | None = None
    wait: float = Field(0, ge=0, le=60)
    together: bool = False
    control: bool = False  # must succeed, like a set-up step
    undo: Undo | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if sum(part is not None for part in (self.body, self.text, self.form or self.files)) > 1:
            raise ScenarioError(f"Step `{self.id}` may have only one of body, form or files, and text.")
        if self.until and (self.is_repeated or self.together or not self.is_read):
            raise ScenarioError(f"Step `{self.id}`: `until` repeats a single read, without times or together.")
        if self.each and self.times > 1:
            raise ScenarioError(f"Step `{self.id}` may have only one of `each` and `times`.")
        if self.follow:
            self._check_follow(self.follow)
        return self

    def _check_follow(self, follow: str) -> None:
        if self.times > 1 or self.each or self.together or self.undo or not self.is_read:
            raise ScenarioError(f"Step `{self.id}`: `follow` repeats a single read, without times, each or together.")
        if re.search(rf"(?<![\w.'\"]){re.escape(self.id)}(\.|\[['\"])", follow):
            raise ScenarioError(f"In `follow`, `{self.id}` lists the pages so far. The latest is {self.id}[-1].")

    @property
    def method(self) -> str:
        """A template, if it is variable."""
        return templates.leading_slot(self.request) if self.request[0] == "$" else self.request.partition(" ")[0]

    @property
    def path(self) -> str:
        return self.request[len(self.method) + 1 :] if self.request[0] == "$" else self.request.partition(" ")[2]

    @property
    def has_variable_method(self) -> bool:
        return self.request[0] == "$"

    @property
    def is_link(self) -> bool:
        return self.path[0] == "$"

    @property
    def names_its_operation(self) -> bool:
        """If not, only a run shows what it calls."""
        return not (self.has_variable_method or self.is_link)

    @property
    def is_repeated(self) -> bool:
        """Whether its id names a list of responses."""
        return self.times > 1 or bool(self.each or self.follow)

    @property
    def most_copies(self) -> int:
        return MAX_TIMES if self.each else self.times

    @property
    def kind(self) -> Kind:
        return Kind.RESPONSES if self.is_repeated else Kind.RESPONSE

    @property
    def is_read(self) -> bool:
        """A variable method counts as a write."""
        return self.method in READ_METHODS

    @property
    def actors(self) -> list[str]:
        return [self.actor] if isinstance(self.actor, str) else self.actor

    @property
    def data(self) -> Any:
        """The body or the form, whichever it sends."""
        return self.body if self.form is None else self.form

    def with_data(self, data: Any) -> Step:
        return self.changed(**{"body" if self.form is None else "form": data})

    @property
    def uploads(self) -> dict[str, list[Upload]]:
        """`files`, with a list for every field."""
        return {field: given if isinstance(given, list) else [given] for field, given in (self.files or {}).items()}

    @property
    def payload(self) -> dict[str, Any]:
        """The parts of the request, other than its path, that may hold templates."""
        files = {}
        for field, uploads in self.uploads.items():
            files[field] = [upload.model_dump(exclude_none=True) for upload in uploads]
        parts: dict[str, Any] = {"query": self.query, "headers": self.headers, "cookies": self.cookies}
        if self.query_from is not None:
            parts["query_from"] = self.query_from
        return parts | {"form": self.form, "files": files or None, "body": self.body, "text": self.text}

    @property
    def varies_by_copy(self) -> bool:
        """Copies share one rendering, fresh values included, unless the step uses the index or `each`."""
        if self.each:
            return True
        sources = templates.sources_in([self.request, self.payload])
        return any(COPY_INDEX in expressions.names_in(source) for source in sources)

    @property
    def binds(self) -> list[str]:
        return [*self.let, self.id]

    def sources(self) -> list[str]:
        return list(self._sources)

    @cached_property
    def _sources(self) -> list[str]:
        undo = [self.undo.as_data()] if self.undo else []
        found = list(templates.sources_in([self.let, self.request, self.payload, undo]))
        return [*found, *filter(None, (self.each, self.follow, self.until))]

    def reads(self) -> set[str]:
        return {name for source in self.sources() for name in expressions.names_in(source)}

    def __copy__(self) -> Self:
        """`model_copy` may change a field, so what was worked out from the fields is not copied."""
        copied = super().__copy__()
        copied.__dict__.pop("_sources", None)
        return copied

    def changed(self, **changes: Any) -> Step:
        """A validated copy. Fields go by their Python names."""
        return Step.model_validate(dict(self) | changes)

    def renamed(self, names: Mapping[str, str]) -> Step:
        apart = {"let", "each", "follow", "until", "encoding"}
        data = templates.rename(self.model_dump(exclude=apart, exclude_unset=True), names)
        return Step.model_validate(
            data
            | {
                "id": names.get(self.id, self.id),
                "let": {names.get(name, name): templates.rename(value, names) for name, value in self.let.items()},
                "encoding": self.encoding,
                "each": self.each and expressions.rename(self.each, names),
                "follow": self.follow and expressions.rename(self.follow, names),
                "until": self.until and expressions.rename(self.until, names),
            }
        )


class Expectation(Part):
    says: str
    holds: str
    basis: Basis = "assumption"
    because: str = ""  # the words of the description or the docs that it rests on


class Scenario(Part):
    title: str = Field(min_length=1, max_length=300)
    setup: list[Step] = Field([], max_length=MAX_STEPS)
    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)
    expect: list[Expectation] = []
    exclusive: bool = False
    succeeds: SuccessRule | None = None  # true of a 2xx that is no refusal, where the status does not tell
    judges: list[WaitedOut] = []  # statuses that are judged like any other, not waited out

    @model_validator(mode="after")
    def _names_are_bound_before_use(self) -> Self:
        bound: set[str] = set()
        for group in groups_of(self.all_steps):
            for step in group:
                for name, value in step.let.items():
                    _require(list(templates.sources_in(value)), bound, f"`let` of step `{step.id}`")
                    _bind(name, bound)
                if step.each:
                    _require([step.each], bound, f"`each` of step `{step.id}`")
                sent = templates.sources_in([step.request, step.payload])
                _require(list(sent), bound | {COPY_INDEX}, f"Step `{step.id}`")
            for step in group:
                _bind(step.id, bound)
                if step.follow:
                    _require([step.follow], bound, f"`follow` of step `{step.id}`")
                _require(step.sources(), bound | {COPY_INDEX}, f"Step `{step.id}`")
        _require([expectation.holds for expectation in self.expect], bound, "An expectation")
        for expectation in self.expect:
            if not expressions.names_in(expectation.holds):
                raise ScenarioError(f"`{expectation.holds}` reads no step, so it says nothing about the API.")
        if hidden := bound & {name for source in self.sources() for name in expressions.functions_in(source)}:
            raise ScenarioError(f"The name `{min(hidden)}` hides a function that is used. Choose another.")
        return self

    @property
    def all_steps(self) -> list[Step]:
        return [*self.setup, *self.steps]

    @property
    def is_race(self) -> bool:
        return any(step.together for step in self.steps)

    @property
    def kinds(self) -> dict[str, Kind]:
        return {step.id: step.kind for step in self.all_steps}

    def sources(self) -> list[str]:
        return [s for step in self.all_steps for s in step.sources()] + [e.holds for e in self.expect]

    def must_succeed(self, step: Step) -> bool:
        return step.control or any(step.id == other.id for other in self.setup)

    def changed(self, **changes: Any) -> Scenario:
        """A validated copy."""
        return Scenario.model_validate(dict(self) | changes)

    def stages(self) -> Iterator[tuple[list[Step], list[Expectation]]]:
        """Each group of steps sent at once, with the expectations that are judged right after it.

        An expectation is judged as soon as all it reads exists, but never before set-up is over. So a fault
        is reported as itself, even when it breaks a later step.
        """
        bound: set[str] = set()
        waiting = list(self.expect)
        for group in groups_of(self.setup):
            bound.update(name for step in group for name in step.binds)
            yield group, []
        for group in groups_of(self.steps):
            bound.update(name for step in group for name in step.binds)
            due = [e for e in waiting if expressions.names_in(e.holds) <= bound]
            waiting = [e for e in waiting if e not in due]
            yield group, due


def inputs_of(step: Step) -> dict[str, Any]:
    """What a step sends, by the place where it goes."""
    return {"body": step.data, "query": step.query, "header": step.headers, "cookie": step.cookies}


def groups_of(steps: Sequence[Step]) -> list[list[Step]]:
    """Consecutive `together` steps form one group; any other step is a group of its own."""
    groups: list[list[Step]] = []
    for step in steps:
        if step.together and groups and groups[-1][-1].together:
            groups[-1].append(step)
        else:
            groups.append([step])
    return groups


def _bind(name: str, bound: set[str]) -> None:
    reserved = keyword.iskeyword(name) or name in (COPY_INDEX, "actor", "true", "false", "null")
    if reserved or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ScenarioError(f"`{name}` cannot name a step or variable. Use a plain identifier, not a keyword.")
    if name in bound:
        raise ScenarioError(f"The name `{name}` is used twice. Give each step and variable its own.")
    bound.add(name)


def _require(sources: list[str], bound: set[str], where: str) -> None:
    for source in sources:
        if unknown := expressions.names_in(source) - bound:
            known = ", ".join(sorted(bound)) or "none"
            raise ScenarioError(f"{where} reads `{min(unknown)}`, which is not defined by then (known: {known}).")
