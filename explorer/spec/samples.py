"""Learning from sample values: their schema, and what in them must not be kept."""

import re
from collections.abc import Iterable
from typing import Any

from explorer.spec.schemas import Schema, json_type

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

_MIN_SECRET = 4
_SECRET_NAME = re.compile(
    r"pass(word|wd|phrase|code)|token|secret|credential|authori[sz]ation|cookie|session|signature|csrf|xsrf"
    r"|(api|access|private)_?key|(^|_)(pass|pwd|pin|otp|auth|key|jwt|sid|sig|cvv|cvc)$"
)
# A long unbroken run with a digit, a JWT, an authorization header, or a URL with a login or a query.
_SECRET_TEXT = re.compile(
    r"(?<![\w+=-])(?=[\w+=-]*\d)[\w+=-]{20,}|\beyJ[\w.-]+|\b(Bearer|Basic|Token) (?=\S*[\d=_.-]\w?)\S{8,}"
    r"|://[^/\s]*@|(?<=\w)\?\w+=\S+"
)
_FORMATS = {
    "uuid": UUID,
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "date-time": re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)"),
    "email": re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+"),
}


def may_be_secret(name: str) -> bool:
    """Wider than `is_secret_name`: a sample that is dropped by mistake costs little."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower().strip("_")
    return bool(_SECRET_NAME.search(words))


class Scrubber:
    """Removes credentials, knowing them by their name, their look, or from having seen them used."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = {secret for secret in secrets if len(secret) >= _MIN_SECRET}

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return _SECRET_TEXT.sub("***", text)

    def value(self, value: Any) -> Any:
        """A copy without credentials or unfilled {{variables}}; None if the value itself is one."""
        if isinstance(value, dict):
            kept = {name: self.value(item) for name, item in value.items() if self._is_plain(name, value)}
            return {name: item for name, item in kept.items() if item is not None}
        if isinstance(value, list):
            return [item for item in map(self.value, value) if item is not None]
        if isinstance(value, str) and ("{{" in value or self.text(value) != value):
            return None
        return value

    def _is_plain(self, name: str, owner: dict[str, Any]) -> bool:
        if name == "value" and any(may_be_secret(str(owner.get(key))) for key in ("name", "key", "type")):
            return False
        return not may_be_secret(name) and not _is_data_key(name)


def secrets_in(value: Any, is_secret: bool = False) -> list[str]:
    """The texts that a value holds under the names of credentials."""
    if isinstance(value, dict):
        return [secret for name, item in value.items() for secret in secrets_in(item, may_be_secret(name))]
    if isinstance(value, list):
        return [secret for item in value for secret in secrets_in(item, is_secret)]
    return [value] if is_secret and isinstance(value, str) else []


def infer(values: list[Any]) -> Schema:
    """The types that samples show. They cannot show that anything is required or limited."""
    types = {json_type(value) for value in values}
    if not types - {"null"}:
        return {}
    if "number" in types:
        types.discard("integer")
    schema: Schema = {"type": sorted(types) if len(types) > 1 else min(types)}
    fields: dict[str, list[Any]] = {}
    for value in values:
        for name, item in value.items() if isinstance(value, dict) else ():
            if not _is_data_key(name):
                fields.setdefault(name, []).append(item)
    if fields:
        schema["properties"] = {name: infer(items) for name, items in fields.items()}
    if "array" in types:
        schema["items"] = infer([item for value in values if isinstance(value, list) for item in value])
    texts = [value for value in values if isinstance(value, str)]
    for name, pattern in _FORMATS.items():
        if texts and all(map(pattern.fullmatch, texts)):
            schema["format"] = name
    return schema


def _is_data_key(name: str) -> bool:
    """Whether a key is an id or a token, where others are the names of fields."""
    return name.isdigit() or (bool(_SECRET_TEXT.search(name)) and sum(map(str.isdigit, name)) > 3)
