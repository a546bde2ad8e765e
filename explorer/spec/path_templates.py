"""Path templates whose placeholders say more than a name: `{name=shelves/*}`, `{path+}` and `{*path}`."""

import re

_PLACEHOLDER = re.compile(r"\{(?P<before>[+*]*)(?P<name>[^{}/=]+?)(?P<after>[+*]?)(?:=(?P<glob>[^{}]+))?\}")
_ANY_PATH = ".+"
_WILDCARDS = {"*": "[^/]+", "**": _ANY_PATH}


def plain(template: str) -> str:
    """The template with only a name in each placeholder."""
    return _PLACEHOLDER.sub(r"{\g<name>}", template)


def plain_name(name: str) -> str:
    """A parameter may be declared with the marks of its placeholder."""
    return plain(f"{{{name}}}")[1:-1]


def patterns_in(template: str) -> dict[str, str]:
    """The pattern that each marked placeholder stands for."""
    patterns = {}
    for found in _PLACEHOLDER.finditer(template):
        if found["glob"]:
            segments = [_WILDCARDS.get(part) or _literal(part) for part in found["glob"].split("/")]
            patterns[found["name"]] = f"^{'/'.join(segments)}$"
        elif found["before"] or found["after"]:
            patterns[found["name"]] = f"^{_ANY_PATH}$"
    return patterns


def _literal(text: str) -> str:
    return re.sub(r"[\\^$.*+?()\[\]|]", r"\\\g<0>", text)
