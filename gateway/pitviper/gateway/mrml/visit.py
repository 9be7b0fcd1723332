"""One message's session and transaction: the requests that change them, and the log entries that carry them.

The session is read once, so a step runs as its own message configured it, whatever another does meanwhile.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from pitviper.errors import InvalidRequest, NotFound
from pitviper.gateway.log.entries import Entry, Mark
from pitviper.gateway.mrml import replies
from pitviper.gateway.mrml.attributes import name_in
from pitviper.gateway.mrml.framing import Element
from pitviper.gateway.records import Records
from pitviper.gateway.sessions import Credentials, Session
from pitviper.gateway.settings import Settings

_NO_SESSION = Session("", "", "", Settings())


class Visit:
    def __init__(self, records: Records, root: Element) -> None:
        self._records, self._sessions, self._root = records, records.sessions, root
        self._session: Session | None = None
        self._transaction: str | None = None
        self.session_id = root.get("session-id", "")

    def open_session(self, request: Element) -> bytes:
        credentials, name = _credentials(request), name_in(request, "session-name")
        try:
            session = self._sessions.resume(request.get("session-id", ""), credentials)
        except NotFound:  # Most clients send a placeholder, or none.
            session = self._sessions.open(credentials, name)
        self._session, self.session_id, self._transaction = session, session.id, None
        return replies.acknowledgement(
            session.id, {"session-name": session.name, "user-name": session.user_name}
        )

    def rename_session(self, request: Element) -> bytes:
        session_id, self._session = self.target(request), None
        self._sessions.rename(session_id, name_in(request, "session-name"))
        return replies.acknowledgement(session_id)

    def close_session(self, request: Element) -> bytes:
        session_id, self._session = self.target(request), None
        self._sessions.close(session_id)
        return replies.acknowledgement(session_id)

    def delete_session(self, request: Element) -> bytes:
        session_id, self._session = self.target(request), None
        self._sessions.delete(session_id)
        return replies.acknowledgement(session_id)

    def get_sessions(self, request: Element) -> bytes:
        credentials = _credentials(request)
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
            self._session = self._sessions.get(self.session_id)
        return self._session

    def change(self, change: Callable[[Settings], Settings]) -> None:
        self._session = self._sessions.change(self.current(), change)

    def target(self, request: Element) -> str:
        if session_id := request.get("session-id") or self.session_id:
            return session_id
        raise InvalidRequest(f"{request.tag!s} needs a session-id: send open-session first")

    def _enter(self, transaction: str) -> None:
        if self.session_id:
            self.change(lambda settings: settings.model_copy(update={"transaction": transaction}))
        self._transaction = transaction

    def log(self, kind: str, details: Mapping[str, str], marks: Sequence[Mark] = ()) -> None:
        session = self.current()
        transaction = (
            self._transaction or name_in(self._root, "transaction-id") or session.settings.transaction
        )
        entry = Entry(time.time(), kind, session.user_name, session.id, transaction, details, marks)
        self._records.log(entry)


def _credentials(request: Element) -> Credentials:
    # GIFT's Perl client says `user-id`.
    return Credentials(name_in(request, "user-name", "user-id"), name_in(request, "password"))
