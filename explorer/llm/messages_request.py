"""A conversation as the body of a Messages API request, in the form that every such server accepts."""

from __future__ import annotations

from typing import Any

from explorer.llm.conversation import Answer, Conversation, Prompt, Reply, ToolResult, Turn

Block = dict[str, Any]


def request_body(conversation: Conversation) -> dict[str, Any]:
    body: dict[str, Any] = {"messages": _messages(conversation.turns)}
    if conversation.system.strip():
        body["system"] = [_cached({"type": "text", "text": conversation.system})]
    if conversation.tools:
        body["tools"] = [tool.model_dump() for tool in conversation.tools]
    return body


def _messages(turns: tuple[Turn, ...]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for turn in turns:
        if isinstance(turn, Reply) and not turn.blocks:
            continue  # it was only thinking
        role = "assistant" if isinstance(turn, Reply) else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += _blocks(turn)
    # A cache lookup reaches back only 20 blocks, which one turn of many calls exceeds.
    # So the end of the previous request is marked as well as the end of this one.
    for content in [message["content"] for message in messages if message["role"] == "user"][-2:]:
        content[-1] = _cached(content[-1])
    return messages


def _blocks(turn: Turn) -> list[Block]:
    match turn:
        case Prompt():
            return [{"type": "text", "text": turn.text}]
        case Reply():
            return turn.blocks
        case Answer():
            return [_result(result) for result in turn.results]


def _result(result: ToolResult) -> Block:
    block: Block = {"type": "tool_result", "tool_use_id": result.call_id, "content": result.shown}
    return block | {"is_error": True} if result.is_error else block


def _cached(block: Block) -> Block:
    return block | {"cache_control": {"type": "ephemeral"}}
