"""Builds a reply from the events of a Responses API stream. Each item is sent again whole, so deltas are not read."""

from __future__ import annotations

from typing import Any

from explorer.core.usage import Usage
from explorer.llm.conversation import Reply, Stop, ToolCall, encodable
from explorer.llm.faults import RejectedError
from explorer.llm.openai_client import rejection_in_stream
from explorer.llm.streams import malformed_stream, parsed_input, replayed_arguments, stop_for, without_trailing

Item = dict[str, Any]

STOPS: dict[str, Stop] = {
    "completed": "done",
    "max_output_tokens": "cut_off",
    "max_messages": "cut_off",
    "reasoning_deadline_exceeded": "cut_off",
    "content_filter": "refused",
}


class StreamedResponse:
    def __init__(self) -> None:
        self._items: list[Item] = []
        self._usage = Usage()
        self._reason: object = None
        self._has_begun = False

    def take(self, event: dict[str, Any]) -> str:
        """Returns the remark that this event completes, if any."""
        try:
            return self._take(event)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise malformed_stream() from None

    def finish(self) -> Reply:
        stop = stop_for(self._reason, STOPS, has_begun=self._has_begun)
        try:
            return self._reply(stop)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise malformed_stream() from None

    def _take(self, event: dict[str, Any]) -> str:
        self._has_begun = True
        match event["type"]:
            case "response.output_item.done":
                self._items.append(event["item"])
                return _remark(event["item"])
            case "response.completed":
                self._end("completed", event["response"])
            case "response.incomplete":
                self._end(event["response"]["incomplete_details"]["reason"], event["response"])
            case "response.failed":
                raise _failure(event["response"].get("error") or {})
            case "error":
                raise _failure(event)
        return ""

    def _end(self, reason: str, response: dict[str, Any]) -> None:
        self._reason = reason
        self._items = response.get("output") or self._items
        self._usage = _usage(response.get("usage") or {})

    def _reply(self, stop: Stop) -> Reply:
        refusals = [part["refusal"] for item in self._items for part in _parts(item) if part.get("refusal")]
        if refusals or stop == "refused":
            return Reply(stop="refused", detail=" ".join(refusals) or "content filter", usage=self._usage)
        text = "\n\n".join(filter(None, map(_remark, self._items)))
        if stop != "done":
            return Reply(text=text, stop=stop, usage=self._usage)
        blocks, calls = [], []
        for item in self._items:
            if item["type"] == "function_call":
                value = parsed_input(item["arguments"]) if item["arguments"].strip() else {}
                calls.append(ToolCall(id=item["call_id"], name=item["name"], input=value))
                blocks.append(item | {"arguments": replayed_arguments(calls[-1])})
            else:
                blocks.append(item)
        # The API refuses reasoning that comes back without the item that it led to.
        blocks = without_trailing(blocks, "reasoning")
        return Reply(text=text, calls=calls, stop="tools" if calls else "done", usage=self._usage, blocks=blocks)


def _failure(error: dict[str, Any]) -> RejectedError:
    return RejectedError(rejection_in_stream(error.get("code"), error.get("message"), error))


def _parts(item: Item) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = item.get("summary") or item.get("content") or []
    return parts


def _remark(item: Item) -> str:
    text: str = encodable("\n\n".join(part["text"] for part in _parts(item) if part.get("text")))
    return text.strip()


def _usage(counts: dict[str, Any]) -> Usage:
    """Here the input's count includes its cached tokens."""
    details = counts.get("input_tokens_details") or {}
    read = details.get("cached_tokens") or 0
    written = details.get("cache_write_tokens") or 0
    fresh = max(0, (counts.get("input_tokens") or 0) - read - written)
    return Usage(input=fresh, output=counts.get("output_tokens") or 0, cache_write=written, cache_read=read)
