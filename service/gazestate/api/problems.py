"""Every error is {"detail": "cause and remedy"}."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from gazestate.live.layouts import TooOftenError
from gazestate.schemas import Problem
from gazestate_drivers.column_map.roles import ColumnError
from gazestate_drivers.errors import GazestateError

RESPONSES: dict[int | str, dict[str, Any]] = {
    422: {"model": Problem, "description": "The request is malformed."},
    "4XX": {"model": Problem, "description": "Refused; 409 if it cannot be done at present."},
}
STATUSES: dict[type[GazestateError], int] = {ColumnError: 422, TooOftenError: 429}


def explain(errors: Sequence[Mapping[str, Any]]) -> str:
    """The first few of pydantic's errors, in one line."""
    if errors[0]["loc"] == ("body",) and isinstance(errors[0].get("input"), bytes):
        return "The body must be JSON, sent with `Content-Type: application/json`."
    lines = []
    for error in errors[:3]:
        place = ".".join(str(part)[:50] for part in error["loc"])
        cause = error["msg"].removeprefix("Value error, ")[:200]
        lines.append(f"{place}: {cause}" if place else cause)
    return "; ".join(lines) + "."


def add_handlers(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        return _problem(422, explain(error.errors()))

    @app.exception_handler(GazestateError)
    async def impossible(_: Request, error: GazestateError) -> JSONResponse:
        fitting = (status for kind, status in STATUSES.items() if isinstance(error, kind))
        return _problem(next(fitting, 409), str(error))


def _problem(status: int, detail: str) -> JSONResponse:
    # It may quote the request, and JSON can carry text that UTF-8 cannot.
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
