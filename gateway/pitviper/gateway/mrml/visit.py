"""One message's session and transaction: the requests that change them, and the log entries that carry them.

The session is read once, so a step runs as its own message configured it, whatever another does meanwhile.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from pitviper.errors import InvalidRequest, NotFound
from pitviper.gateway.accounts.credentials import person_called
from pitviper.gateway.accounts.viewer import LOCAL, Viewer
from pitviper.gateway.backend import Backend
from pitviper.gateway.log.entries import Entry, Mark
from pitviper.gateway.mrml import replies
from pitviper.gateway.mrml.attributes import name_in
from pitviper.gateway.records.sessions import Credentials, Session, unknown_session
from pitviper.gateway.records.settings import Settings
from pitviper.mrml.reader import Element

_NO_SESSION = Session("", "", "", Settings())


class Visit:
    def __init__(self, backend: Backend, root: Element, address: str) -> None:
        self._records = backend.records
        self._sessions = backend.records.sessions
        self._access = backend.access
        self._root, self._address = root, address
        self.last_viewer = self._access.anonymous()
        self._session: Session | None = None
        self._transaction: str | None = None
        self.session_id = root.get("session-id", "")

    def open_session(self, request: Element) -> bytes:
        credentials, name = self._credentials(request), name_in(request, "session-name")
        try:
            session = self._sessions.resume(request.get("session-id", ""), credentials)
        except NotFound:  # Most clients send a placeholder, or none.
            session = self._sessions.open(credentials, name)
        self._session, self.session_id, self._transaction = session, session.id, None
        return replies.acknowledgement(
            session.id, {"session-name": session.name, "user-name": session.user_name}
        )

    def rename_session(self, request: Element) -> bytes:
        session_id = self._to_change(request)
        self._sessions.rename(session_id, name_in(request, "session-name"))
        return replies.acknowledgement(session_id)

    def close_session(self, request: Element) -> bytes:
        session_id = self._to_change(request)
        self._sessions.close(session_id)
        return replies.acknowledgement(session_id)

    def delete_session(self, request: Element) -> bytes:
        session_id = self._to_change(request)
        self._sessions.delete(session_id)
        return replies.acknowledgement(session_id)

    def get_sessions(self, request: Element) -> bytes:
        credentials = self._credentials(request)
        names = self._sessions.owned_by(credentials)
        with suppress(NotFound):
            # The client has this id already, so it needs no password.
            if (own := self.current()).id and credentials.user_name in ("", own.user_name):
                names.setdefault(own.id, own.name)
        return replies.session_list(names)

    def begin_transaction(self, request: Element) -> bytes:
        self._enter(name_in(request, "transaction-id") or name_in(self._root, "transaction-id"))
        self.log("begin-transaction", {})
        return b""

    def end_transaction(self, request: Element) -> bytes:
        self._transaction = name_in(request, "transaction-id") or self._transaction
        self.log("end-transaction", {})
        self._enter("")
        return b""

    def user_data(self, request: Element) -> bytes:
        # Only these two: any other attribute could hold a password.
        self.log(
            "user-data", {name: text for name in ("command", "steps") if (text := name_in(request, name))}
        )
        return b""

    def current(self) -> Session:
        if not self.session_id:
            return _NO_SESSION
        if self._session is None:
            session = self._sessions.get(self.session_id)
            self._holder_of(session)
            self._session = session
        return self._session

    def viewer(self) -> Viewer:
        """Anonymous under a session that is unknown: clients list collections under placeholders."""
        self.last_viewer = self._access.anonymous()
        if self.session_id and (self._access.has_accounts or self._session):
            with suppress(NotFound):
                self.last_viewer = self._holder_of(self.current())
        return self.last_viewer

    def change(self, change: Callable[[Settings], Settings]) -> None:
        self._session = self._sessions.change(self.current(), change)

    def keep_browsing(self, trail: bytes) -> None:
        self._session = self._sessions.keep_browsing(self.current(), trail)

    def target(self, request: Element) -> str:
        if session_id := request.get("session-id") or self.session_id:
            return session_id
        raise InvalidRequest(f"{request.tag!s} needs a session-id: send open-session first")

    def _to_change(self, request: Element) -> str:
        session_id, own = self.target(request), _NO_SESSION
        if session_id != self.session_id:
            with suppress(NotFound):
                own = self.current()
        if own.id:
            self._sessions.check_reach(own, session_id)
        self._session = None
        return session_id

    def _holder_of(self, session: Session) -> Viewer:
        if not session.credential:
            if not session.user_name:
                return self._access.anonymous()
            proof = session.owner[:16].hex() if session.owner else LOCAL
            return self._access.anonymous()._replace(claim=person_called(session.user_name, proof))
        # It may have been opened in the very moment of a revocation, which then could not delete it.
        if not (holder := self._access.holder_of(session.credential)):
            raise unknown_session(session.id)
        return holder

    def _credentials(self, request: Element) -> Credentials:
        # GIFT's Perl client says `user-id`.
        name, password = name_in(request, "user-name", "user-id"), name_in(request, "password")
        viewer = self._access.sign_in(name, password, self._address)
        # With accounts, a name that was not checked is dropped, or anyone could write the log under it.
        if self._access.has_accounts:
            return Credentials(viewer.name, credential=viewer.credential)
        return Credentials(name, password)

    def _enter(self, transaction: str) -> None:
        if self.session_id:
            self.change(lambda settings: settings.model_copy(update={"transaction": transaction}))
        self._transaction = transaction

    def log(self, kind: str, details: Mapping[str, str], marks: Sequence[Mark] = ()) -> None:
        session = self.current()
        transaction = (
            self._transaction or name_in(self._root, "transaction-id") or session.settings.transaction
        )
        who = session.user_name, session.id, transaction
        self._records.log(Entry(time.time(), kind, *who, details, marks, self._holder_of(session).proof))
