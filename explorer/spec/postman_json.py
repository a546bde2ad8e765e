"""Reading the JSON of a Postman body, which may hold variables, comments and trailing commas."""

import json
import re
from typing import Any

from explorer.spec.traffic import json_or_none

VARIABLE = re.compile(r"\{\{\$?([^{}]+)\}\}")

_TEXT = r'"(?:[^"\\]|\\.)*"'
_TEXT_OR_COMMENT = re.compile(rf"({_TEXT})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TEXT_OR_LAST_COMMA = re.compile(rf"({_TEXT})|,(?=\s*[\]}}])")
_TEXT_OR_VARIABLE = re.compile(rf"({_TEXT})|{VARIABLE.pattern}")

# A value of the kind that each dynamic variable gives. The others give text.
_UUID = "00000000-0000-4000-8000-000000000000"
_DYNAMIC: dict[str, Any] = {
    "guid": _UUID,
    "randomUUID": _UUID,
    "randomEmail": "sample@example.com",
    "randomExampleEmail": "sample@example.com",
    "isoTimestamp": "2030-01-01T00:00:00Z",
    "timestamp": 1,
    "randomInt": 1,
    "randomBoolean": True,
    "randomPrice": 1.5,
    "randomLatitude": 1.5,
    "randomLongitude": 1.5,
}


def read_example(raw: str, variables: dict[str, str]) -> Any:
    """The body with the variables that are known. Any other is null, or stays as it is inside a text."""
    return _read(raw, variables, with_stand_ins=False)


def read_shape(raw: str, variables: dict[str, str]) -> Any:
    """The body with a stand-in of the likely type for each variable that is not known."""
    return _read(raw, variables, with_stand_ins=True)


def _read(raw: str, variables: dict[str, str], with_stand_ins: bool) -> Any:
    def inside_text(found: re.Match[str]) -> str:
        name = found[1]
        if name in variables:
            return json.dumps(variables[name])[1:-1]
        return str(_DYNAMIC.get(name, found[0])) if with_stand_ins else found[0]

    def fill(found: re.Match[str]) -> str:
        text, name = found.groups()
        if text:
            return VARIABLE.sub(inside_text, text)
        if name in variables:
            value = variables[name]
            return value if value == "null" or json_or_none(value) is not None else json.dumps(value)
        if not with_stand_ins:
            return "null"
        # Text would need quotes, so a variable without them is most often a number.
        return json.dumps(_DYNAMIC.get(name, "text") if found[0].startswith("{{$") else 1)

    for noise in (_TEXT_OR_COMMENT, _TEXT_OR_LAST_COMMA):
        raw = noise.sub(lambda found: found[1] or "", raw)
    return json_or_none(_TEXT_OR_VARIABLE.sub(fill, raw))
