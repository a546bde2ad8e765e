"""Filling in from the description what a step leaves unsaid about how it is sent."""

from collections.abc import Iterable, Mapping
from typing import Any

from explorer.scenario import templates
from explorer.scenario.encoding import JSON, MULTIPART
from explorer.scenario.model import PLAIN_TEXT, Encoding, Step, is_media_type
from explorer.scenario.styles import STYLES
from explorer.spec.media import concrete, preferred
from explorer.spec.model import Body, Operation
from explorer.spec.parts import FORM, kind_of


def with_encoding(step: Step, operation: Operation | None, common_headers: Iterable[str]) -> Step:
    """The step with whatever its operation asks beyond the defaults. The step and the config have the last word."""
    if operation is None:
        return step
    stated, body = step.encoding, operation.body
    headers = {name.lower() for name in (*step.headers, *common_headers)}
    content_type = _content_type(step, body) if body else ""
    if "content-type" in headers and content_type != MULTIPART:
        content_type = ""
    encoding = Encoding(
        query=_parameter_styles(_possible_query(step, operation), operation, "query") | stated.query,
        headers=_parameter_styles(step.headers, operation, "header") | stated.headers,
        cookies=_parameter_styles(step.cookies, operation, "cookie") | stated.cookies,
        form=(_field_styles(step, body) | _file_types(step, body) if body else {}) | stated.form,
        content_type=stated.content_type or content_type,
        accept=stated.accept or ("" if "accept" in headers else _accept(operation)),
    )
    return step if encoding == stated else step.model_copy(update={"encoding": encoding})


def _possible_query(step: Step, operation: Operation) -> Mapping[str, Any]:
    """A whole query from an expression may hold a list under any name."""
    if step.query_from is None:
        return step.query
    return {parameter.name: [] for parameter in operation.parameters} | step.query


def _parameter_styles(values: Mapping[str, Any], operation: Operation, location: str) -> dict[str, str]:
    fold = str.lower if location == "header" else str
    described = {fold(each.name): each.style for each in operation.parameters if each.location == location}
    styles = {}
    for name, value in values.items():
        style = described.get(fold(name), "")
        if (style in STYLES or is_media_type(style)) and _may_be_nested(value):
            styles[name] = style
    return styles


def _field_styles(step: Step, body: Body) -> dict[str, str]:
    styles = {}
    for name, value in (step.form or {}).items():
        part_type = _one_of(body.part_types.get(name, ""))
        if name in body.styles:
            if _may_be_nested(value):
                styles[name] = body.styles[name]
        elif part_type and (body.kind == "multipart" or _may_be_nested(value)):
            styles[name] = part_type
    return styles


def _file_types(step: Step, body: Body) -> dict[str, str]:
    types = {}
    for name, uploads in step.uploads.items():
        part_type = _one_of(body.part_types.get(name, ""))
        plain = [upload for upload in uploads if upload.type == PLAIN_TEXT]
        if plain and part_type not in ("", PLAIN_TEXT):
            # Defaults are not stored, so plain text that was asked for has to be noted here.
            is_stated = any("type" in upload.model_fields_set for upload in plain)
            types[name] = PLAIN_TEXT if is_stated else part_type
    return types


def _content_type(step: Step, body: Body) -> str:
    """Empty where the step would be sent as the right type anyway, or where the operation takes nothing like it."""
    offered = [body.media_type, *map(concrete, body.other_media_types)]
    kinds: tuple[str, ...]
    if step.text is not None:
        kinds, default = ("json", "form", "text"), JSON
    elif step.body is not None:
        kinds, default = ("json",), JSON
    elif step.form is not None and not step.files:
        kinds, default = ("form", "multipart"), FORM if step.form else ""
    else:
        return ""
    chosen = next((media_type for media_type in offered if kind_of(media_type) in kinds), "")
    if kind_of(chosen) == "multipart":
        return MULTIPART
    if "*" in chosen:
        return PLAIN_TEXT if chosen.startswith("text/") else "application/octet-stream"
    return chosen if chosen != default and is_media_type(chosen) else ""


def _accept(operation: Operation) -> str:
    """Empty where plain JSON is among the successes, or none names a media type."""
    chosen = preferred(response.media_type for response in operation.successes if response.media_type)
    return f"{chosen}, */*;q=0.8" if chosen != JSON and is_media_type(chosen) else ""


def _one_of(media_types: str) -> str:
    """The first of a list that is not a range such as `image/*`."""
    names = (name.strip() for name in media_types.split(","))
    return next((name for name in names if is_media_type(name) and "*" not in name), "")


def _may_be_nested(value: Any) -> bool:
    """A style changes only lists and objects. A lone slot may yield one."""
    if not isinstance(value, str):
        return isinstance(value, dict | list | tuple)
    parts = templates.split(value)
    return len(parts) == 1 and isinstance(parts[0], templates.Slot)
