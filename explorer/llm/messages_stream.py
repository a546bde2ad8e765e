"""Builds a reply from the events of a Messages API stream.

The SDK's own accumulator completes unfinished JSON, which turns half a tool call into a different,
valid-looking one, and it raises on malformed JSON that the model could be asked to correct.
"""

from __future__ import annotations

from typing import Any

from explorer.core.usage import Usage
from explorer.llm.conversation import Reply, Stop, ToolCall, encodable
from explorer.llm.streams import malformed_stream, no_tool_named, parsed_input, stop_for, without_trailing

STOPS: dict[str, Stop] = {
    "tool_use": "tools",
    "end_turn": "done",
    "stop_sequence": "done",
    "pause_turn": "paused",
    "max_tokens": "cut_off",
    "schema_enforcement_failed": "invalid",
    "refusal": "refused",
    "model_context_window_exceeded": "context_full",
}
USAGE_FIELDS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_creation_input_tokens": "cache_write",
    "cache_read_input_tokens": "cache_read",
}


class StreamedReply:
    def __init__(self) -> None:
        self._blocks: dict[int, dict[str, Any]] = {}
        self._inputs: dict[int, str] = {}
        self._counts: dict[str, int] = {}
        self._ending: dict[str, Any] = {}

    def take(self, event: dict[str, Any]) -> str:
        """Returns the remark that this event completes, if any."""
        try:
            return self._take(event)
        except (KeyError, TypeError, AttributeError):
            raise malformed_stream() from None

    def finish(self) -> Reply:
        stop = stop_for(self._ending.get("stop_reason"), STOPS, has_begun=bool(self._blocks or self._counts))
        try:
            return self._reply(stop)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise malformed_stream() from None

    def _take(self, event: dict[str, Any]) -> str:
        match event["type"]:
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
            case "content_block_stop":
                return _remark(self._blocks[event["index"]])
            case "message_delta":
                self._count(event.get("usage"))
                if event["delta"].get("stop_reason"):
                    self._ending = event["delta"]
        return ""

    def _count(self, usage: dict[str, int | None] | None) -> None:
        """Counts are running totals, and a later event may leave some out."""
        for field, count in (usage or {}).items():
            if field in USAGE_FIELDS and count is not None:
                self._counts[USAGE_FIELDS[field]] = count

    def _extend(self, index: int, delta: dict[str, str]) -> None:
        block = self._blocks[index]
        match delta["type"]:
            case "input_json_delta":
                self._inputs[index] = self._inputs.get(index, "") + delta["partial_json"]
            case "text_delta" | "thinking_delta" | "signature_delta":
                field = delta["type"].removesuffix("_delta")
                block[field] = (block.get(field) or "") + delta[field]

    def _reply(self, stop: Stop) -> Reply:
        usage = Usage(**self._counts)
        if stop == "refused":
            details = self._ending.get("stop_details") or {}
            reasons = filter(None, (details.get("category"), details.get("explanation")))
            return Reply(stop=stop, detail=": ".join(reasons) or "no reason given", usage=usage)
        blocks, calls = [], []
        for index, block in self._blocks.items():
            if block["type"] != "tool_use":
                # The API sends text that is empty or only white space, but will not take it back.
                blocks += [block] if block["type"] != "text" or _remark(block) else []
            elif stop == "tools":
                written = self._inputs.get(index, "")
                value = parsed_input(written) if written.strip() else block.get("input", {})
                calls.append(ToolCall(id=block["id"], name=block["name"], input=value))
                blocks.append(block | {"input": value if isinstance(value, dict) else {}})
        text = "\n\n".join(filter(None, map(_remark, blocks)))
        if stop == "tools" and not calls:
            return no_tool_named(text, usage)
        # Nor does it take back a message that ends in thinking.
        blocks = without_trailing(blocks, "thinking", "redacted_thinking")
        return Reply(text=text, calls=calls, stop=stop, usage=usage, blocks=blocks)


def _remark(block: dict[str, Any]) -> str:
    """Some models put their remarks between tool calls in thinking blocks."""
    text: str = encodable(block.get("text") or block.get("thinking") or "")
    return text.strip()
