"""What a failed model call means: try again, start afresh, or tell the user what to correct."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from explorer.core.errors import ExplorerError, InputError, ModelError
from explorer.llm.conversation import Reply, encodable
from explorer.llm.retries import TransientError

# As Anthropic, llama.cpp, OpenAI, DeepSeek and vLLM put it.
PROMPT_TOO_LONG = re.compile(
    r"prompt is too long|exceed_context_size_error|context size has been exceeded|context_length_exceeded"
    r"|maximum (context|model) length",
    re.I,
)
OUT_OF_CREDIT = re.compile(r"spend_limit|insufficient_quota")
CHECK_URL = "Check the model's URL, and that `api` under [models] names the protocol served there."
CHECK_NETWORK = "Check the network and the model's server."
LONGEST_QUOTE = 300


@dataclass(frozen=True)
class Rejection:
    """An error from the server. For one inside a stream, `status` is what it would have had on its own."""

    status: int
    message: str | None
    body: object
    code: str | None = None
    in_stream: bool = False
    request_id: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_too_long(self) -> bool:
        return self.status == 413 or bool(PROMPT_TOO_LONG.search(json.dumps(self.body)))

    @property
    def may_pass(self) -> bool:
        return (self.status in (408, 409, 429) or self.status >= 500) and self.headers.get("x-should-retry") != "false"

    @property
    def retry_after(self) -> float:
        """Zero when the header is missing or a date, which leaves the wait to the usual backoff."""
        value = self.headers.get("retry-after", "")
        return float(value) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value) else 0


@dataclass
class Faults:
    """Explains the failures of one model's server, which is the `vendor`'s own unless there is a `url`."""

    vendor: str
    model: str
    url: str | None
    key: str | None = field(repr=False)
    has_answered: bool = False

    def timed_out(self) -> TransientError:
        return TransientError("timed out", advice=CHECK_NETWORK)

    def disconnected(self, error: Exception) -> ExplorerError:
        if self.url and not self.has_answered:
            cause = self._masked(str(error.__cause__ or "")) or "connection lost"
            return InputError(f"No model answers at {self.url} ({cause}). Start its server, or correct the URL.")
        return TransientError("connection lost", advice=CHECK_NETWORK)

    def overflow_or_raise(self, rejection: Rejection) -> Reply:
        """A prompt that is too long is an outcome that the caller can mend. The rest are errors."""
        self.has_answered = True
        if rejection.is_too_long:
            return Reply(stop="context_full", detail=self._quote(rejection))
        raise self._error(rejection) from None

    def _error(self, rejection: Rejection) -> ExplorerError:
        status, where, said = rejection.status, self.url or self.vendor, self._quote(rejection)
        if status == 402 or OUT_OF_CREDIT.search(rejection.code or ""):
            return ModelError(f"The model's account cannot spend more ({said}). Raise its limit or add credit.")
        if status in (401, 403):
            key = "model_key" if self.url else f"{self.vendor.upper()}_API_KEY"
            return InputError(f"{where} refused access to {self.model} ({said}). Check {key}, or `key` under [models].")
        if status in (404, 405, 501) or status < 400:
            check = f"Check --model. {CHECK_URL}" if self.url else "Check --model."
            return InputError(f"{where} does not serve a model {self.model} ({said}). {check}")
        if rejection.may_pass:
            cause = {429: "rate limited", 529: "overloaded"}.get(status, f"server error {status}")
            advice = f"The server said: {said}. Try again later."
            return TransientError(cause, advice=advice, retry_after=rejection.retry_after)
        return ModelError(f"{where} rejected the request ({said}). Correct what it names, or choose another --model.")

    def _quote(self, rejection: Rejection) -> str:
        text = self._masked(str(rejection.message or rejection.body or "no explanation"))
        parts = [] if rejection.in_stream else [f"HTTP {rejection.status}"]
        parts.append(" ".join(text.split())[:LONGEST_QUOTE].rstrip("."))
        parts += [f"request {rejection.request_id}"] if rejection.request_id else []
        return ", ".join(parts)

    def _masked(self, text: str) -> str:
        """Some servers quote the key that they reject."""
        clean: str = encodable(text)
        return clean.replace(self.key, "***") if self.key else clean
