"""Who an HTTP request is from, and what its failure tells them."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from pitviper.errors import Denied, InvalidRequest, NotFound, PitviperError, Throttled
from pitviper.gateway.accounts.access import Access
from pitviper.gateway.accounts.guard import told_to
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.backend import Backend
from pitviper.gateway.locations import ticket_at
from pitviper.gateway.origins import Origins
from pitviper.gateway.queries import Indexed
from pitviper.gateway.service import SearchService
from pitviper.gateway.turns import party_at
from pitviper.telemetry.metrics import REFUSALS


def own_hosts_only(app: ASGIApp, origins: Origins) -> ASGIApp:
    """Otherwise any web page could read the pictures, by pointing its own name at this machine."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if origins.is_own_host(Headers(scope=scope).get("host", "")):
            await app(scope, receive, send)
        else:
            REFUSALS.labels("host").inc()
            refusal = {"error": "the server does not go by this host name, which --public-url could give it"}
            await JSONResponse(refusal, 400)(scope, receive, send)

    return checked


def viewer_of(request: Request, access: Access) -> Viewer:
    # Any other scheme is meant for a proxy on the way.
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    viewer = access.bearer_of(token) if scheme.lower() == "bearer" else access.anonymous()
    request.state.viewer = viewer
    return viewer


def viewer_of_image(request: Request, access: Access, image: Indexed) -> Viewer:
    """A ticket lends its holder's rights, for this image alone."""
    viewer = viewer_of(request, access)
    if viewer.may_see(image.collection) or not (ticket := ticket_at(raw_path(request))):
        return viewer
    credential = access.signatures.credential_of(ticket, image)
    if credential and (holder := access.holder_of(credential)):
        return holder._replace(is_admin=False)
    REFUSALS.labels("signature").inc()
    raise Denied("the URL has expired, or is not one that a search gave: search again")


@contextmanager
def turn_of(request: Request, backend: Backend, viewer: Viewer) -> Iterator[SearchService]:
    address = party_at(request.client.host if request.client else "")
    with backend.picture_turns.taken_by(viewer.name or address):
        yield backend.service.seen_by(viewer)


def raw_path(request: Request) -> str:
    """The decoded one has lost any bytes that are not UTF-8."""
    return str(request.scope["raw_path"].decode(errors="replace"))


def explained(request: Request, access: Access, error: PitviperError) -> Response:
    viewer: Viewer = getattr(request.state, "viewer", access.anonymous())
    body = {"error": told_to(viewer, error)}
    if isinstance(error, NotFound | InvalidRequest):
        return JSONResponse(body, 404 if isinstance(error, NotFound) else 400)
    if isinstance(error, Throttled):
        return JSONResponse(body, 429)
    if isinstance(error, Denied):
        return JSONResponse(body, 403 if viewer.name else 401, {"WWW-Authenticate": "Bearer"})
    return JSONResponse(body, 503, {"Retry-After": "1"})
