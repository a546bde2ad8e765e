"""A conversation as the body of a Responses API request."""

from __future__ import annotations

from typing import Any

from explorer.llm.conversation import Answer, Conversation, Prompt, Reply, ToolResult, ToolSpec, Turn

Item = dict[str, Any]


def request_body(conversation: Conversation) -> dict[str, Any]:
    body: dict[str, Any] = {"input": [item for turn in conversation.turns for item in _items(turn)]}
    if conversation.system.strip():
        body["instructions"] = conversation.system
    if conversation.tools:
        body["tools"] = [_tool(tool) for tool in conversation.tools]
    return body


def _items(turn: Turn) -> list[Item]:
    match turn:
        case Prompt():
            return [{"role": "user", "content": turn.text}]
        case Reply():
            return turn.blocks
        case Answer():
            return [_result(result) for result in turn.results]


def _result(result: ToolResult) -> Item:
    return {"type": "function_call_output", "call_id": result.call_id, "output": result.shown_with_error}


def _tool(tool: ToolSpec) -> dict[str, Any]:
    """Tools are strict here unless they say otherwise, and a strict schema cannot hold a free-form body."""
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.input_schema,
        "strict": False,
    }
