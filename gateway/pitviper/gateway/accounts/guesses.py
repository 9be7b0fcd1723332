"""Limit wrong passwords, in the database, so that all gateways count together.

A name is counted whether or not it exists. One address cannot use up a name's allowance, and many cannot
shut a user out of an address where they have signed in before. An attempt that is refused is not counted.
"""

import hmac
import math
import time
from collections.abc import Callable

from sqlalchemy import Connection, delete, insert, select

from pitviper.errors import Throttled
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.schema import sign_ins

WINDOW_SECONDS = 15 * 60
MOST_FOR_NAME_AT_ADDRESS, MOST_FOR_NAME, MOST_FOR_ADDRESS = 10, 30, 100
_FAMILIAR_SECONDS = 90 * 86_400


class Guesses:
    def __init__(self, database: Database, clock: Callable[[], float] = time.time) -> None:
        self._database, self._clock = database, clock

    def check(self, name: str, address: str) -> None:
        """Raises Throttled if no password may be tried now."""
        who, where, now = self._hashed(name), self._hashed(address), self._clock()
        by_name = sign_ins.c.name == who
        by_address = sign_ins.c.address == where
        failed = ~sign_ins.c.succeeded
        relevant = (by_name & failed) | (by_address & failed) | (by_name & by_address)
        rows = self._database.read(select(sign_ins).where(relevant, sign_ins.c.expires > now))
        failures = sorted((row for row in rows if not row["succeeded"]), key=lambda row: -row["expires"])
        here = [row for row in failures if row["address"] == where]
        counted = [
            (here, MOST_FOR_ADDRESS),
            ([row for row in here if row["name"] == who], MOST_FOR_NAME_AT_ADDRESS),
        ]
        if not any(row["succeeded"] for row in rows):
            counted.append(([row for row in failures if row["name"] == who], MOST_FOR_NAME))
        if waits := [found[most - 1]["expires"] - now for found, most in counted if len(found) >= most]:
            raise Throttled(f"too many wrong passwords: try again in {math.ceil(max(waits) / 60)} min")

    def note(self, name: str, address: str, *, succeeded: bool) -> None:
        who, where = self._hashed(name), self._hashed(address)
        expires = self._clock() + (_FAMILIAR_SECONDS if succeeded else WINDOW_SECONDS)
        with self._database.writing() as connection:
            if succeeded:
                connection.execute(
                    delete(sign_ins).where(sign_ins.c.name == who, sign_ins.c.address == where)
                )
            row = {"name": who, "address": where, "succeeded": succeeded, "expires": expires}
            connection.execute(insert(sign_ins), row)

    def forget(self, connection: Connection, name: str) -> None:
        connection.execute(delete(sign_ins).where(sign_ins.c.name == self._hashed(name)))

    def expire(self) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(sign_ins).where(sign_ins.c.expires <= self._clock()))

    def _hashed(self, text: str) -> bytes:
        return hmac.digest(self._database.secret, f"sign-in {text}".encode(), "sha256")[:16]
