"""A conversation as the body of a chat completions request, in the form that every such server accepts."""

from __future__ import annotations

from typing import Any

from explorer.llm.conversation import Answer, Conversation, Prompt, Reply, ToolResult, ToolSpec, Turn

Message = dict[str, Any]


def request_body(conversation: Conversation, model: str) -> dict[str, Any]:
    system = [{"role": "system", "content": conversation.system}] if conversation.system.strip() else []
    messages = system + _messages(conversation.turns)
    if model.startswith("anthropic/"):  # OpenRouter's name for Claude, which caches only what is marked
        messages = _with_cache_marks(messages)
    body: dict[str, Any] = {"messages": messages}
    if conversation.tools:
        body["tools"] = [_tool(tool, model) for tool in conversation.tools]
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
    return {"role": "tool", "tool_call_id": result.call_id, "content": result.shown_with_error}


def _with_cache_marks(messages: list[Message]) -> list[Message]:
    """The points that a Messages request marks: its start, the end of the previous request and its own end."""
    before_replies = [index - 1 for index, message in enumerate(messages) if message["role"] == "assistant"]
    marked = list(messages)
    for index in {0, *before_replies[-1:], len(messages) - 1}:
        part = {"type": "text", "text": messages[index]["content"], "cache_control": {"type": "ephemeral"}}
        marked[index] = messages[index] | {"content": [part]}
    return marked


def _tool(tool: ToolSpec, model: str) -> dict[str, Any]:
    schema = _with_typed_items(tool.input_schema) if "gemini" in model.lower() else tool.input_schema
    return {"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": schema}}


def _with_typed_items(schema: dict[str, Any]) -> dict[str, Any]:
    """Gemini refuses an array whose items may be anything. Those of our tools are objects or texts."""
    typed = dict(schema)
    if "properties" in schema:
        typed["properties"] = {name: _with_typed_items(inner) for name, inner in schema["properties"].items()}
    if "items" in schema:
        typed["items"] = _with_typed_items(schema["items"]) or {"anyOf": [{"type": "object"}, {"type": "string"}]}
    return typed
