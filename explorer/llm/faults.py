"""What a failed model call means: try again, start afresh, or tell the user what to correct."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from explorer.core.errors import ExplorerError, InputError, ModelError
from explorer.llm.connection import Target
from explorer.llm.conversation import Reply, encodable
from explorer.llm.retries import TransientError

# As Anthropic, Bedrock, llama.cpp, OpenAI, DeepSeek and vLLM put it.
PROMPT_TOO_LONG = re.compile(
    r"(prompt|input) is too long|exceed_context_size_error|context size has been exceeded|context_length_exceeded"
    r"|maximum (context|model) length",
    re.I,
)
OUT_OF_CREDIT = re.compile(r"spend_limit|insufficient_quota|credit balance is too low")
# OpenAI and Azure refuse some prompts with an error of such a code.
REFUSAL_CODE = re.compile(r"content_filter|invalid_prompt|(bio|cyber)_policy|\w+_policy_violation")
NEEDS_WORKSPACE = re.compile(r"workspace.id", re.I)
NEEDS_RESPONSES = re.compile(r"v1/responses|responses api|tools with reasoning_effort", re.I)
SIGNED_TOKEN = re.compile(r"(?<=security-token:)\S+", re.I)  # AWS quotes a request whose signature it rejects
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


class RejectedError(Exception):
    """Carries a rejection out of a stream, to the endpoint that decides what it means."""

    def __init__(self, rejection: Rejection) -> None:
        self.rejection = rejection


@dataclass
class Faults:
    """Explains the failures of one model's server. `key_source` is what to check when it refuses access."""

    target: Target
    key: str | None = field(repr=False)
    key_source: str
    has_answered: bool = False

    def timed_out(self) -> TransientError:
        return TransientError("timed out", advice=CHECK_NETWORK)

    def disconnected(self, error: Exception) -> ExplorerError:
        url = self.target.url
        if url and not self.has_answered:
            cause = self._masked(str(error.__cause__ or "")) or "connection lost"
            return InputError(f"No model answers at {url} ({cause}). Start its server, or correct the URL.")
        return TransientError("connection lost", advice=CHECK_NETWORK)

    def unusable_credentials(self, error: Exception) -> InputError:
        """Only the kind of error is named, as its text may quote them."""
        kind = type(error).__name__
        return InputError(
            f"No usable credentials for {self.target.place} were found ({kind}). Check {self.key_source}."
        )

    def reply_or_raise(self, rejection: Rejection) -> Reply:
        """A prompt that is too long or refused costs one conversation. The rest are errors."""
        self.has_answered = True
        if rejection.is_too_long:
            return Reply(stop="context_full", detail=self._quote(rejection))
        if REFUSAL_CODE.fullmatch(rejection.code or ""):
            return Reply(stop="refused", detail=self._quote(rejection))
        raise self._error(rejection) from None

    def _error(self, rejection: Rejection) -> ExplorerError:
        target, status, said = self.target, rejection.status, self._quote(rejection)
        where = target.place
        if status == 402 or OUT_OF_CREDIT.search(f"{rejection.code} {said}"):
            return ModelError(f"The model's account cannot spend more ({said}). Raise its limit or add credit.")
        if target.api == "messages" and not target.url and NEEDS_WORKSPACE.search(said):
            return InputError(f"{where} needs a workspace for this key ({said}). Check ANTHROPIC_WORKSPACE_ID.")
        if target.api == "chat" and NEEDS_RESPONSES.search(said):
            return InputError(f'{where} rejected the request ({said}). Give it api = "responses" under [models].')
        if status in (401, 403):
            return InputError(f"{where} refused access to {target.model} ({said}). Check {self.key_source}.")
        if status in (404, 405, 501) or status < 400:
            check = f"Check --model. {CHECK_URL}" if target.url else "Check --model."
            return InputError(f"{where} does not serve a model {target.model} ({said}). {check}")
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
        clean = SIGNED_TOKEN.sub("***", encodable(text))
        return clean.replace(self.key, "***") if self.key else clean


def checked_the_caller(status: int, target: Target) -> bool:
    """Whether only a server with the route would answer so. A stand-in may take any request for a bad message."""
    return status in (401, 402, 403) or (status == 400 and not target.url)
