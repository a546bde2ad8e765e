"""The one exception tree. Every message names the cause and, where there is one, the next step."""


class ExplorerError(Exception):
    """A fault that is shown as one message, never as a traceback."""


class InputError(ExplorerError):
    """Something the user gave us cannot be used: a flag, a file, a URL or a key."""


class WrongBaseError(InputError):
    """The API is at `url` instead."""

    def __init__(self, message: str, url: str) -> None:
        super().__init__(message)
        self.url = url


class ScenarioError(ExplorerError, ValueError):
    """A scenario or one of its expressions is malformed, or could not be evaluated."""


class BlockedError(ExplorerError):
    """A request was not sent, or got no answer that says anything about the API."""


class UnknownWriteError(BlockedError):
    """A write names nothing of the audit's, and nobody has allowed it."""


class TakenError(BlockedError):
    """A creation chose a key that an existing record has. Another try may choose a free one."""


class UnavailableError(BlockedError):
    """The API is down, or asks us to slow down."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class NotSentError(UnavailableError):
    """No connection could be made, so the API never saw the request."""


class StalledError(BlockedError):
    """A request got no complete answer in time."""


class InUseError(InputError):
    """Another process is at work on the session."""


class ApiDownError(ExplorerError):
    """The API stayed unavailable for too long to go on."""


class BudgetSpentError(ExplorerError):
    """A limit on turns, cost, requests or time has been reached."""


class ModelError(ExplorerError):
    """The model could not be used, even after retries."""


class RefusalError(ModelError):
    """The model refused to go on with one conversation."""


class StoreError(ExplorerError):
    """The database could not be opened or written."""
