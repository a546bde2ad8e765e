"""How the library says no, and how its description says so."""

from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

_MEANINGS = {
    400: "The body cannot be read",
    401: "The token is missing or unknown",
    403: "The caller may not do this",
    404: "Something that the request names does not exist",
    409: "The request conflicts with the library's records",
}


class Problem(BaseModel):
    detail: str


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


def invalid(field: str, message: str) -> RequestValidationError:
    return RequestValidationError([{"loc": ("body", field), "msg": message, "type": "value_error"}])


async def answer_invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own 422 echoes the input, and crashes on one that JSON cannot hold, such as NaN."""
    faults = [fault for fault in error.errors() if fault["type"] != "default_factory_not_called"]
    return JSONResponse({"detail": [{key: fault[key] for key in ("loc", "msg", "type")} for fault in faults]}, 422)
