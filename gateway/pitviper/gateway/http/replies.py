"""JSON replies, and the one shape of every error."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from pitviper import documents
from pitviper.errors import (
    Conflict,
    Denied,
    InvalidRequest,
    NotFound,
    Outdated,
    Overloaded,
    PitviperError,
    Throttled,
    Unavailable,
)
from pitviper.gateway.accounts.guard import told_to
from pitviper.printable import printable

_STATUSES = {Conflict: 409, InvalidRequest: 400, NotFound: 404, Outdated: 409, Throttled: 429, Denied: 401}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Json(Response):
    """A route that returns one is spared FastAPI's walk over the content."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return orjson.dumps(content)


def refusal(error: PitviperError, status: int, headers: Mapping[str, str] | None = None) -> Response:
    document: documents.Error = {"error": printable(str(error)), "kind": type(error).__name__}
    return Json(document, status, headers)


def invalid(problems: Sequence[Mapping[str, Any]]) -> InvalidRequest:
    """From pydantic's list. The value is left out, as it may be a password or a whole picture."""
    place = ".".join(str(part)[:100] for part in problems[0]["loc"]).removeprefix("body.") or "the request"
    reason = problems[0]["msg"].removeprefix("Value error, ")
    return InvalidRequest(f"{place}: {reason[0].lower()}{reason[1:]}")


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(PitviperError)
    async def explain(request: Request, error: PitviperError) -> Response:
        viewer = getattr(request.state, "viewer", None) or app.state.backend.access.anonymous()
        if (cause := told_to(viewer, error)) != str(error):
            error = Unavailable(cause)
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
        return refusal(error, 403 if status == 401 and viewer.name else status, _HEADERS.get(status))

    @app.exception_handler(RequestValidationError)
    async def explain_input(_: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):
            return refusal(InvalidRequest("the body must come with Content-Type: application/json"), 400)
        return refusal(invalid(error.errors()), 400)

    @app.exception_handler(HTTPException)
    async def explain_routing(request: Request, error: HTTPException) -> Response:
        if error.status_code in (404, 405):
            cause = (
                f"there is no {request.method} {request.scope['path'][:200]}: /openapi.json lists the routes"
            )
            return refusal(NotFound(cause), error.status_code, error.headers)
        if error.status_code == 503:
            return refusal(Overloaded(error.detail), 503, _HEADERS[503])
        return refusal(InvalidRequest(error.detail), error.status_code, error.headers)

    # The page gives up a search as soon as it has a newer one, and that is no fault to log.
    @app.exception_handler(ClientDisconnect)
    async def explain_absence(_: Request, __: ClientDisconnect) -> Response:
        return refusal(InvalidRequest("the request ended early"), 400)

    @app.exception_handler(Exception)
    async def explain_fault(_: Request, __: Exception) -> Response:
        return refusal(PitviperError("the server failed: its log has the cause"), 500)
