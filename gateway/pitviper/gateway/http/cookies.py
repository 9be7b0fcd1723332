"""The cookie of a browser that has signed in. It names a session, so signing out ends it at every gateway.

It is sealed because an MRML session's id, which old clients put in their URLs, must not pass for one:
over HTTP, an admin may change collections.
"""

import hmac
from contextlib import suppress
from typing import Any

from fastapi import Request, Response

from pitviper.errors import NotFound
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.backend import Backend
from pitviper.gateway.records.sessions import IDLE_SECONDS, Credentials


class Cookie:
    def __init__(self, request: Request, backend: Backend) -> None:
        self._request, self._access, self._sessions = request, backend.access, backend.records.sessions
        self._seal = backend.access.signatures.seal
        # Browsers do not tell ports apart, so two servers on one machine would sign each other out.
        self._name = f"pitviper-{self._seal('name')[:8]}"

    def holder(self) -> Viewer | None:
        with suppress(NotFound):
            if session_id := self._session_id():
                return self._access.holder_of(self._sessions.get(session_id).credential)
        return None

    def give(self, viewer: Viewer, response: Response) -> None:
        self._end_session()
        session = self._sessions.open(Credentials(viewer.name, credential=viewer.credential), "web page")
        value = f"{session.id}.{self._seal(session.id)}"
        response.set_cookie(self._name, value, max_age=IDLE_SECONDS, **self._attributes())

    def take_back(self, response: Response) -> None:
        self._end_session()
        response.delete_cookie(self._name, **self._attributes())

    def _session_id(self) -> str | None:
        session_id, _, seal = self._request.cookies.get(self._name, "").partition(".")
        return session_id if hmac.compare_digest(seal.encode(), self._seal(session_id).encode()) else None

    def _end_session(self) -> None:
        with suppress(NotFound):
            if session_id := self._session_id():
                self._sessions.delete(session_id)

    def _attributes(self) -> dict[str, Any]:
        # Behind a proxy that ends TLS, only the browser knows its scheme.
        page = self._request.headers.get("Origin") or str(self._request.url)
        return {"httponly": True, "samesite": "strict", "secure": page.startswith("https:")}
