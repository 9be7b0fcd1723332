"""Check passwords, a few at a time. Neither the answer nor its delay tells whether a name exists."""

import hmac
import secrets
import threading

from cachetools import TTLCache

from pitviper.errors import Denied, Throttled
from pitviper.gateway.accounts.credentials import is_password
from pitviper.gateway.accounts.directory import Credential
from pitviper.gateway.accounts.guesses import Guesses
from pitviper.gateway.admission.turns import Turns
from pitviper.gateway.database.connection import Database
from pitviper.telemetry.metrics import REFUSALS, Stage

_AT_ONCE = 2
_MOST_REMEMBERED, _REMEMBERED_SECONDS = 10_000, 300


class Passwords:
    def __init__(self, database: Database) -> None:
        self._guesses, self._turns = Guesses(database), Turns(_AT_ONCE)
        # Some clients sign in again for every page view.
        self._verified: TTLCache[bytes, None] = TTLCache(_MOST_REMEMBERED, _REMEMBERED_SECONDS)
        self._key, self._lock = secrets.token_bytes(32), threading.Lock()

    def check(self, name: str, password: str, stored: Credential | None, address: str) -> Credential:
        # All of it is one turn, so guesses that come at once cannot all pass before the first is counted.
        with self._turns.taken_by(address), Stage("sign-in"):
            try:
                # Before the memory, which would otherwise answer guesses without limit.
                self._guesses.check(name, address)
            except Throttled:
                REFUSALS.labels("throttled").inc()
                raise
            attempt = hmac.digest(
                self._key, ascii((stored and stored.id, address, password)).encode(), "sha256"
            )
            with self._lock:
                if stored and attempt in self._verified:
                    return stored
            is_right = is_password(password, stored.hash if stored else None)
            self._guesses.note(name, address, succeeded=is_right)
            if not (stored and is_right):
                REFUSALS.labels("password").inc()
                raise Denied("the user name or the password is wrong")
            with self._lock:
                self._verified[attempt] = None
            return stored
