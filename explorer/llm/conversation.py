"""A conversation in no provider's terms."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from explorer.core.usage import Usage

Stop = Literal["tools", "done", "paused", "cut_off", "invalid", "refused", "context_full"]


def encodable(value: Any) -> Any:
    """A copy in which lone surrogates, which UTF-8 cannot hold, are spelled out as escapes."""
    match value:
        case str():
            return value.encode(errors="backslashreplace").decode()
        case list():
            return [encodable(item) for item in value]
        case dict():
            return {encodable(key): encodable(item) for key, item in value.items()}
    return value


Text = Annotated[str, BeforeValidator(encodable)]
Json = Annotated[dict[str, Any], BeforeValidator(encodable)]


class ToolSpec(BaseModel, frozen=True):
    name: str
    description: Text
    input_schema: Json


class ToolCall(BaseModel, frozen=True):
    """`input` is unchecked. Where the model wrote something other than JSON, it is that text."""

    id: Text
    name: Text
    input: Annotated[Any, BeforeValidator(encodable)]


class ToolResult(BaseModel, frozen=True):
    call_id: Text
    text: Text
    is_error: bool = False

    @property
    def shown(self) -> str:
        """Servers refuse an empty result."""
        return self.text if self.text.strip() else "(no output)"

    @property
    def shown_with_error(self) -> str:
        """For a protocol that has no flag for a failed call."""
        return f"Error: {self.shown}" if self.is_error else self.shown


class Prompt(BaseModel, frozen=True):
    kind: Literal["prompt"] = "prompt"
    text: Text


class Answer(BaseModel, frozen=True):
    kind: Literal["answer"] = "answer"
    results: list[ToolResult]


class Reply(BaseModel, frozen=True):
    """One model call. `text` holds its remarks, `blocks` what the provider needs to see again."""

    kind: Literal["reply"] = "reply"
    text: Text = ""
    calls: list[ToolCall] = []
    stop: Stop
    detail: Text = ""
    usage: Usage = Usage()
    blocks: list[Json] = []

    @model_validator(mode="after")
    def _only_finished_calls(self) -> Self:
        if bool(self.calls) != (self.stop == "tools"):
            raise ValueError("a reply has calls if, and only if, it stopped for tools")
        return self


Turn = Annotated[Prompt | Reply | Answer, Field(discriminator="kind")]


class Conversation(BaseModel):
    """Append-only, because providers sign their replies over everything that came before."""

    system: Text = Field(frozen=True)
    tools: tuple[ToolSpec, ...] = Field(default=(), frozen=True)
    turns: tuple[Turn, ...] = ()

    @property
    def unanswered(self) -> list[ToolCall]:
        """The calls that need results before anything else can be added."""
        last = self.turns[-1] if self.turns else None
        return last.calls if isinstance(last, Reply) else []

    def say(self, text: str) -> None:
        if not text.strip():
            raise ValueError("a prompt cannot be empty")
        self._append(Prompt(text=text))

    def accept(self, reply: Reply) -> None:
        """Takes any reply, and keeps it unless it is empty, unfinished, invalid or a refusal."""
        if reply.stop in ("tools", "done", "paused") and (reply.calls or reply.text.strip()):
            self._append(reply)

    def answer(self, results: Iterable[ToolResult]) -> None:
        """Takes one result for each call of the last reply, including calls that were not run."""
        answer = Answer(results=list(results))
        expected = sorted(call.id for call in self.unanswered)
        if not expected or sorted(result.call_id for result in answer.results) != expected:
            raise ValueError(f"expected one result for each of the calls {expected}")
        self.turns += (answer,)

    def _append(self, turn: Prompt | Reply) -> None:
        if self.unanswered:
            raise ValueError("the last reply's calls must be answered first")
        self.turns += (turn,)
