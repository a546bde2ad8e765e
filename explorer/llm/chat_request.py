"""A conversation as the body of a chat completions request, in the form that every such server accepts."""

from __future__ import annotations

from typing import Any

from explorer.llm.conversation import Answer, Conversation, Prompt, Reply, ToolResult, ToolSpec, Turn

Message = dict[str, Any]


def request_body(conversation: Conversation) -> dict[str, Any]:
    system = [{"role": "system", "content": conversation.system}] if conversation.system.strip() else []
    body: dict[str, Any] = {"messages": system + _messages(conversation.turns)}
    if conversation.tools:
        body["tools"] = [_tool(tool) for tool in conversation.tools]
    return body


def _messages(turns: tuple[Turn, ...]) -> list[Message]:
    messages: list[Message] = []
    for turn in turns:
        match turn:
            case Prompt() if messages and messages[-1]["role"] == "user":
                # Some chat templates refuse two messages in a row from one side.
                messages[-1]["content"] += f"\n\n{turn.text}"
            case Prompt():
                messages.append({"role": "user", "content": turn.text})
            case Reply():
                messages += turn.blocks
            case Answer():
                messages += map(_result, turn.results)
    return messages


def _result(result: ToolResult) -> Message:
    """The protocol has no flag for a failed call, so the text says it."""
    text = f"Error: {result.shown}" if result.is_error else result.shown
    return {"role": "tool", "tool_call_id": result.call_id, "content": text}


def _tool(tool: ToolSpec) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", "function": function}
