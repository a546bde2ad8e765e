"""Operations as text for a language model: every rule, in few tokens."""

import re
from collections import Counter
from collections.abc import Iterable
from http import HTTPStatus

from explorer.scenario.encoding import JSON
from explorer.spec.model import DocumentedResponse, Operation, Parameter
from explorer.spec.notation import Notation, comment, unwrapped

# Characters for the named schemas that operations reach only through other named schemas.
_NESTED_TYPES_BUDGET = 12_000
_NESTED_TYPES_BUDGET_PER_OPERATION = 1_000
_MAX_INDEX_SUMMARY = 100
_SECURITY_MARKS = {"public": " [public]", "optional": " [auth optional]"}
_FILLER = frozenset({
    "a", "an", "the", "is", "was", "error", "response", "operation", "request", "resource", "default",
    "ok", "success", "successful", "successfully", "unexpected", "client", "invalid", "validation", "input",
})  # fmt: skip


def index(operations: Iterable[Operation]) -> str:
    """One line for each operation."""
    lines = []
    for operation in operations:
        summary = unwrapped(operation.summary or _plain(operation.description)).partition(". ")[0]
        if len(summary) > _MAX_INDEX_SUMMARY:
            summary = summary[:_MAX_INDEX_SUMMARY].rpartition(" ")[0] + "..."
        lines.append(_heading(operation, summary))
    return "\n".join(lines)


def outline(operations: Iterable[Operation]) -> str:
    """The operations in full, followed by the named schemas that they use."""
    chosen = list(operations)
    writer = _Writer(_shared_errors(chosen))
    blocks = [writer.operation(operation) for operation in chosen]
    if writer.shared_errors:
        meanings = (f"{status}{comment(text)}" for status, text in sorted(writer.shared_errors.items()))
        blocks.append(f"Errors, unless noted: {', '.join(meanings)}")
    budget = _NESTED_TYPES_BUDGET + _NESTED_TYPES_BUDGET_PER_OPERATION * len(chosen)
    return writer.notation.without_repeats("\n".join(blocks + writer.notation.definitions(budget)))


class _Writer:
    def __init__(self, shared_errors: dict[str, str]) -> None:
        self.shared_errors = shared_errors
        self.notation = Notation()
        self._latest_parameters: dict[tuple[str, str], str] = {}

    def operation(self, operation: Operation) -> str:
        lines: list[str] = []
        if operation.description != operation.summary:
            lines += filter(None, map(str.rstrip, _plain(operation.description).splitlines()))
        for location in ("path", "query", "header", "cookie"):
            if parameters := [each for each in operation.parameters if each.location == location]:
                lines.append(f"{location} {', '.join(map(self._parameter, parameters))}")
        if body := operation.body:
            label = f"body{'' if body.required else '?'}{_media_type(body.media_type)}"
            lines.append(f"{label}: {self.notation.write(body.schema)}")
        errors = _errors(operation)
        lines += [self._success(*entry) for entry in operation.responses.items() if entry[0] not in errors]
        if errors:
            lines.append(f"errors {' '.join(self._error(*entry) for entry in errors.items())}")
        return "\n ".join([_heading(operation, unwrapped(operation.summary)), *lines])

    def _parameter(self, parameter: Parameter) -> str:
        label = parameter.name + ("" if parameter.required else "?")
        text = self.notation.write(parameter.schema, parameter.description)
        key = (parameter.location, parameter.name)
        repeated = self._latest_parameters.get(key) == text and len(text) > len("string uuid")
        self._latest_parameters[key] = text
        return f"{label}: as above" if repeated else f"{label}: {text}"

    def _success(self, status: str, response: DocumentedResponse) -> str:
        text = status + _media_type(response.media_type)
        if response.schema is not None:
            text += f": {self.notation.write(response.schema)}"
        if not _is_generic(status, response.description):
            text += comment(response.description)
        if response.headers:
            text += f" headers {', '.join(map(self._parameter, response.headers.values()))}"
        return text

    def _error(self, status: str, description: str) -> str:
        if status in self.shared_errors:
            return status + ("" if description == self.shared_errors[status] else comment(description))
        return status + ("" if _is_generic(status, description) else comment(description))


def _heading(operation: Operation, summary: str) -> str:
    marks = _SECURITY_MARKS.get(operation.security, "") + (" [deprecated]" if operation.deprecated else "")
    return f"{unwrapped(operation.key)}{marks} {summary}".rstrip()


def _errors(operation: Operation) -> dict[str, str]:
    """Descriptions by status. `default` is an error only where some success is listed."""
    has_success = any(status[0] in "23" for status in operation.responses)
    return {
        status: response.description
        for status, response in operation.responses.items()
        if status[0] in "45" or (status == "default" and has_success)
    }


def _shared_errors(operations: list[Operation]) -> dict[str, str]:
    """For each status, the description that most operations give it, if that is worth saying once."""
    counts = Counter(entry for operation in operations for entry in _errors(operation).items())
    commonest: dict[str, str] = {}
    for (status, description), count in counts.most_common():
        if count > 1:
            commonest.setdefault(status, description)
    return {status: text for status, text in commonest.items() if not _is_generic(status, text)}


def _is_generic(status: str, description: str) -> bool:
    phrase = next((known.phrase for known in HTTPStatus if str(known.value) == status), "")
    return set(re.findall(r"\w+", description.lower())) <= _FILLER | {status, *phrase.lower().split()}


def _media_type(media_type: str) -> str:
    return "" if media_type in ("", JSON) else f" ({media_type})"


def _plain(text: str) -> str:
    return re.sub(r"</?(p|code|strong|em|a)( href=[^<>]*)?>", "", text)
