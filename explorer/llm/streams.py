"""What reading a streamed reply involves in any protocol."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from explorer.core.errors import ModelError
from explorer.core.usage import Usage
from explorer.llm.conversation import Reply, Stop, ToolCall
from explorer.llm.faults import CHECK_URL
from explorer.llm.retries import TransientError


def stop_for(reason: object, stops: Mapping[str, Stop], *, has_begun: bool) -> Stop:
    """A stream can close cleanly at any point, so only its stated reason shows that it is whole."""
    if reason is None:
        if has_begun:
            raise TransientError("the reply ended early")
        raise TransientError("the answer held no reply", advice=CHECK_URL)
    if str(reason) not in stops:
        raise ModelError(
            f"The model stopped for an unknown reason, {reason!r}. "
            "Upgrade explorer, or choose another model with --model."
        )
    return stops[str(reason)]


def parsed_input(text: str) -> Any:
    """The text itself where it is not JSON, so that the model can be asked to correct it."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)  # NaN and 1e999 parse, but could never be sent back
    except (ValueError, RecursionError):
        return text
    return value


def replayed_arguments(call: ToolCall) -> str:
    """Servers parse earlier arguments to fill their chat template, and fail on anything but an object."""
    return json.dumps(call.input if isinstance(call.input, dict) else {}, ensure_ascii=False)


def without_trailing(blocks: list[dict[str, Any]], *kinds: str) -> list[dict[str, Any]]:
    kept = list(blocks)
    while kept and kept[-1]["type"] in kinds:
        kept.pop()
    return kept


def no_tool_named(text: str, usage: Usage) -> Reply:
    return Reply(text=text, stop="invalid", detail="it stopped for a tool but named none", usage=usage)


def malformed_stream() -> TransientError:
    return TransientError("the reply was malformed", advice=CHECK_URL)
