"""Who an HTTP request is from. A route reaches the search service only through its caller."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated

from fastapi import Depends, Request

from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.admission.turns import Turns, party_at
from pitviper.gateway.backend import Backend
from pitviper.gateway.http.cookies import Cookie
from pitviper.gateway.pictures.locations import UrlsOf
from pitviper.gateway.service import SearchService


class Caller:
    """Its viewer may need the database, and its turn may wait, so it is for use in a thread."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.backend: Backend = request.app.state.backend
        self.address = party_at(request.client.host if request.client else "")

    @cached_property
    def viewer(self) -> Viewer:
        access, headers = self.backend.access, self.request.headers
        # Any other scheme is meant for a proxy on the way.
        scheme, _, token = headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            viewer = access.bearer_of(token)
        elif access.has_accounts and "Cookie" in headers:
            viewer = Cookie(self.request, self.backend).holder() or access.anonymous()
        else:
            viewer = access.anonymous()
        self.request.state.viewer = viewer
        return viewer

    @contextmanager
    def turn(self, turns: Turns | None = None) -> Iterator[SearchService]:
        """Among the quick ones, unless others are given. The service sees only what the viewer may."""
        with (turns or self.backend.quick_turns).taken_by(self.viewer.name or self.address):
            yield self.backend.service.seen_by(self.viewer)

    def urls_in(self, collection: str) -> UrlsOf:
        """Relative to the page, so that they hold under any of the gateway's names and behind any proxy."""
        return self.backend.urls_for(self.viewer, collection, ".")


async def _caller_of(request: Request) -> Caller:
    return Caller(request)


Calling = Annotated[Caller, Depends(_caller_of)]
"""The type of a route's parameter that is to be its caller."""
