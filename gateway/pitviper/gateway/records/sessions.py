"""Search sessions. The database is their only home, so any gateway serves any of them.

Whoever has a session's id may use it, so an id is given only to the client that opened the session, or
to one with the same password or token: no credential leads to a session that would outlive it. Every
change is committed before it is acknowledged. Only the time of last use is written later.
"""

import hashlib
import itertools
import re
import secrets
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from pitviper.errors import InvalidRequest, NotFound
from pitviper.gateway.accounts.credentials import PLACEHOLDERS, user_name_of
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.schema import sessions
from pitviper.gateway.records.settings import Settings, decode_settings, encode_settings

MAX_SESSIONS = 100_000
MAX_LISTED = 1000
IDLE_SECONDS = 30 * 86_400

# All have 19 digits, by which the log knows them. One client casts them to a signed 64-bit integer.
_IDS = range(10**18, 2**63)
_ID = re.compile("[0-9]{19}")
_STALE_SECONDS = 60
_NEW_SETTINGS = encode_settings(Settings())
_INSERT = insert(sessions)


class Credentials(NamedTuple):
    user_name: str = ""
    password: str = ""
    """Where there are no accounts to check it against."""
    credential: str = ""
    """The id of an account's password or token, which has been checked."""


class Session(NamedTuple):
    id: str
    user_name: str
    name: str
    settings: Settings
    credential: str = ""
    owner: bytes | None = None
    browsing: bytes | None = None
    """Its trail, still encoded: few steps need it."""


class Sessions:
    def __init__(
        self, database: Database, limit: int = MAX_SESSIONS, clock: Callable[[], float] = time.time
    ) -> None:
        self._database, self._limit, self._clock = database, limit, clock
        self._row_of = database.look_up(sessions)
        self._opened = itertools.count()
        self._lock = threading.Lock()
        self._unwritten_uses: dict[int, float] = {}

    def open(self, credentials: Credentials, name: str) -> Session:
        number = _IDS.start + secrets.randbelow(_IDS.stop - _IDS.start)
        owner = self._owner(credentials)
        row = {"id": number, "user_name": credentials.user_name, "owner": owner}
        row |= {"name": name, "settings": _NEW_SETTINGS, "in_use": False, "closed": False}
        row["credential"] = credentials.credential
        # Counting takes longer than opening, so the limit may be passed by a thousandth.
        if is_due := next(self._opened) % (1 + self._limit // 1000) == 0:
            self.write_uses()
        with self._database.writing() as connection:
            connection.execute(_INSERT, row | {"last_used": self._clock()})
            if is_due:
                self._make_room(connection)
        return Session(str(number), credentials.user_name, name, Settings(), credentials.credential, owner)

    def resume(self, session_id: str, credentials: Credentials) -> Session:
        row = self._row(session_id)
        is_owner = credentials.user_name == row["user_name"] and self._owner(credentials) == row["owner"]
        if (any(credentials) or row["credential"]) and not is_owner:
            raise InvalidRequest("that session was opened with another user name or password")
        self._update(row["id"], closed=False, in_use=True)
        return _session(row)

    def get(self, session_id: str) -> Session:
        """This counts as a use."""
        row = self._row(session_id)
        if row["closed"]:
            raise NotFound(f"session {session_id} is closed: resume it with open-session and its session-id")
        now = self._clock()
        if not row["in_use"] or now - row["last_used"] > _STALE_SECONDS:
            with self._lock:
                self._unwritten_uses[row["id"]] = now
        return _session(row)

    def check_reach(self, own: Session, session_id: str) -> None:
        """From within one session, another account's does not exist."""
        if self._row(session_id)["credential"] not in ("", own.credential):
            raise unknown_session(session_id)

    def owned_by(self, credentials: Credentials) -> dict[str, str]:
        """Their names by their ids, the last used first."""
        if (owner := self._owner(credentials)) is None:
            return {}
        query = select(sessions.c.id, sessions.c.name).order_by(sessions.c.last_used.desc()).limit(MAX_LISTED)
        live = sessions.c.last_used >= self._clock() - IDLE_SECONDS
        return {
            str(r["id"]): r["name"] for r in self._database.read(query.where(sessions.c.owner == owner, live))
        }

    def change(self, session: Session, change: Callable[[Settings], Settings]) -> Session:
        # One client configures before every query.
        if encode_settings(change(session.settings)) == encode_settings(session.settings):
            return session
        this = sessions.c.id == int(session.id)
        with self._database.writing() as connection:
            # Read again, so that a change made meanwhile on another connection is kept.
            stored = connection.scalar(select(sessions.c.settings).where(this).with_for_update())
            if stored is None:
                raise unknown_session(session.id)
            settings = change(decode_settings(stored))
            connection.execute(update(sessions).where(this).values(settings=encode_settings(settings)))
        return session._replace(settings=settings)

    def keep_browsing(self, session: Session, trail: bytes) -> Session:
        self._update(int(session.id), browsing=trail)
        return session._replace(browsing=trail)

    def rename(self, session_id: str, name: str) -> None:
        self._update(self._row(session_id)["id"], name=name)

    def close(self, session_id: str) -> None:
        """It can still be listed and resumed, but it gives way as an unused one does."""
        self._update(self._row(session_id)["id"], closed=True, in_use=False)

    def delete(self, session_id: str) -> None:
        number = self._row(session_id)["id"]
        with self._database.writing() as connection:
            connection.execute(delete(sessions).where(sessions.c.id == number))

    def expire(self) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(sessions).where(sessions.c.last_used < self._clock() - IDLE_SECONDS))

    def write_uses(self) -> None:
        """If this fails, the next use of each session notes it again."""
        with self._lock:
            uses, self._unwritten_uses = self._unwritten_uses, {}
        if uses:
            used = update(sessions).where(sessions.c.id == bindparam("number"), ~sessions.c.closed)
            # In order, so that two gateways cannot each wait for a row that the other holds.
            rows = [{"number": n, "last_used": when, "in_use": True} for n, when in sorted(uses.items())]
            with self._database.writing() as connection:
                connection.execute(used, rows)

    def _row(self, session_id: str) -> dict[str, Any]:
        is_id = _ID.fullmatch(session_id) and int(session_id) in _IDS
        row = self._row_of(int(session_id)) if is_id else None
        if row is None or self._clock() - row["last_used"] > IDLE_SECONDS:
            raise unknown_session(session_id)
        return row

    def _update(self, number: int, **values: object) -> None:
        with self._database.writing() as connection:
            this = update(sessions).where(sessions.c.id == number)
            connection.execute(this.values(last_used=self._clock(), **values))

    def _owner(self, credentials: Credentials) -> bytes | None:
        """None where anyone could give the same credentials."""
        user_name, password, credential = credentials
        if credential:
            return credential.encode()
        if not password or user_name_of(user_name) in PLACEHOLDERS:
            return None
        # Few rounds for a password, because some clients open a session for every page view.
        return hashlib.pbkdf2_hmac(
            "sha256", password.encode(), self._database.secret + user_name.encode(), 5000
        )

    def _make_room(self, connection: Connection) -> None:
        count = select(func.count()).select_from(sessions)
        if (excess := connection.execute(count).scalar_one() - self._limit) <= 0:
            return
        # The newest unused ones stay, or none would last until its first query on a full server.
        spare = connection.execute(count.where(~sessions.c.in_use)).scalar_one() - 1 - self._limit // 10
        unused = max(0, min(excess, spare))
        for in_use, number in ((False, unused), (True, excess - unused)):
            oldest = select(sessions.c.id).where(sessions.c.in_use == in_use).order_by(sessions.c.last_used)
            connection.execute(delete(sessions).where(sessions.c.id.in_(oldest.limit(number))))


def _session(row: dict[str, Any]) -> Session:
    return Session(
        str(row["id"]),
        row["user_name"],
        row["name"],
        decode_settings(row["settings"]),
        row["credential"],
        row["owner"],
        row["browsing"],
    )


def unknown_session(session_id: str) -> NotFound:
    return NotFound(f"unknown session {session_id[:100]!r}: send open-session for a new one")
