"""Builds a reply from the chunks of a chat completions stream, in each of the ways that servers send them."""

from __future__ import annotations

import json
import secrets
from dataclasses import dataclass
from typing import Any

from explorer.core.usage import Usage
from explorer.llm.conversation import Reply, Stop, ToolCall, encodable
from explorer.llm.retries import TransientError
from explorer.llm.streams import malformed_stream, no_tool_named, parsed_input, replayed_arguments, stop_for

STOPS: dict[str, Stop] = {
    "tool_calls": "tools",
    "function_call": "tools",
    "stop": "done",
    "length": "cut_off",
    "content_filter": "refused",
    "refusal": "refused",
}
# DeepSeek and vLLM end a reply like this when the fault is their own.
INTERRUPTIONS = ("insufficient_system_resource", "abort", "error")
REASONING_FIELDS = ("reasoning_content", "reasoning")


@dataclass
class _Call:
    index: int | None
    id: str
    name: str = ""
    arguments: str = ""
    extra_content: object = None  # where Gemini puts the signature of its thinking


class StreamedCompletion:
    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._texts: dict[str, str] = {}
        self._calls: list[_Call] = []
        self._details: list[dict[str, Any]] = []
        self._usage = Usage()
        self._reason: object = None
        self._has_begun = False
        self._told = 0

    def take(self, chunk: dict[str, Any]) -> list[str]:
        """Returns the remarks that this chunk completes."""
        try:
            self._take(chunk)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise malformed_stream() from None
        # Nothing marks the end of a text but the start of what follows it.
        remarks = self._remarks()
        ended = remarks if self._calls or self._reason else remarks[:-1]
        news, self._told = ended[self._told :], max(self._told, len(ended))
        return news

    def finish(self) -> Reply:
        if self._reason in INTERRUPTIONS:
            raise TransientError("the server broke off its reply")
        stop, usage = stop_for(self._reason, STOPS, has_begun=self._has_begun), self._usage
        if stop == "refused" or self._texts.get("refusal"):
            return Reply(stop="refused", detail=self._texts.get("refusal") or "content filter", usage=usage)
        if self._calls and self._limit and usage.output >= self._limit:
            stop = "cut_off"  # vLLM says `tool_calls` once a call has begun, even if the limit then cut it
        elif self._calls and stop == "done":
            stop = "tools"  # Ollama says `stop` after its calls
        text = "\n\n".join(self._remarks())
        try:
            calls = self._finished_calls() if stop == "tools" else []
        except (TypeError, ValueError):
            raise malformed_stream() from None
        if stop == "tools" and not (calls and all(call.name for call in calls)):
            return no_tool_named(text, usage)
        return Reply(text=text, calls=calls, stop=stop, usage=usage, blocks=[self._message(calls)])

    def _take(self, chunk: dict[str, Any]) -> None:
        if chunk.get("usage"):
            self._usage = _usage(chunk["usage"])
        for choice in chunk.get("choices") or []:
            self._has_begun = True
            delta = choice.get("delta") or {}
            for field in (*REASONING_FIELDS, "content", "refusal"):
                if delta.get(field) is not None:
                    self._texts[field] = self._texts.get(field, "") + delta[field]
            for piece in delta.get("tool_calls") or []:
                self._extend(piece)
            for piece in delta.get("reasoning_details") or []:
                self._extend_details(piece)
            self._reason = choice.get("finish_reason") or self._reason

    def _extend(self, piece: dict[str, Any]) -> None:
        index, call_id, function = piece.get("index"), piece.get("id") or "", piece.get("function") or {}
        call = next((call for call in reversed(self._calls) if call.index == index), None)
        # Some versions of Ollama give every call the index 0, so a new id starts a new call too.
        if call is None or (function.get("name") and call_id not in ("", call.id)):
            call = _Call(index, call_id)
            self._calls.append(call)
        call.name = function.get("name") or call.name
        arguments = function.get("arguments") or ""
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.extra_content = piece.get("extra_content") or call.extra_content

    def _extend_details(self, piece: dict[str, Any]) -> None:
        """OpenRouter streams a block of reasoning in pieces, and wants it back whole with its signature."""
        last = self._details[-1] if self._details else {}
        is_same_block = (last.get("type"), last.get("index")) == (piece["type"], piece.get("index"))
        if not is_same_block or last.get("signature") or piece["type"] == "reasoning.encrypted":
            self._details.append(dict(piece))
            return
        for field, value in piece.items():
            if value:
                last[field] = (last.get(field) or "") + value if field in ("text", "summary") else value

    def _finished_calls(self) -> list[ToolCall]:
        calls: dict[str, ToolCall] = {}
        for call in self._calls:
            # Results are matched by id, so each call needs one of its own.
            call_id = call.id if call.id and call.id not in calls else f"call_{secrets.token_hex(8)}"
            value = parsed_input(call.arguments) if call.arguments.strip() else {}
            calls[call_id] = ToolCall(id=call_id, name=call.name, input=value)
        return list(calls.values())

    def _remarks(self) -> list[str]:
        reasoning = next(filter(None, map(self._texts.get, REASONING_FIELDS)), "")
        return [encodable(text.strip()) for text in (reasoning, self._texts.get("content", "")) if text.strip()]

    def _message(self, calls: list[ToolCall]) -> dict[str, Any]:
        """Reasoning goes back under the name it came by: DeepSeek refuses a history without it."""
        message: dict[str, Any] = {"role": "assistant", "content": self._texts.get("content", "")}
        message |= {field: self._texts[field] for field in REASONING_FIELDS if field in self._texts}
        if self._details:
            message["reasoning_details"] = self._details
        if calls:
            message["tool_calls"] = list(map(_replayed, calls, self._calls))
        return message


def _replayed(call: ToolCall, streamed: _Call) -> dict[str, Any]:
    function = {"name": call.name, "arguments": replayed_arguments(call)}
    replayed: dict[str, Any] = {"id": call.id, "type": "function", "function": function}
    if streamed.extra_content:
        replayed["extra_content"] = streamed.extra_content
    return replayed


def _usage(counts: dict[str, Any]) -> Usage:
    """Here the prompt's count includes its cached tokens."""
    details = counts.get("prompt_tokens_details") or {}
    read = details.get("cached_tokens") or counts.get("prompt_cache_hit_tokens") or 0
    written = details.get("cache_write_tokens") or 0
    fresh = max(0, (counts.get("prompt_tokens") or 0) - read - written)
    return Usage(input=fresh, output=counts.get("completion_tokens") or 0, cache_write=written, cache_read=read)
