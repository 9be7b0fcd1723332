"""The sums in the database. A shared ledger is always exactly the votes of its people's own.

A row never changes, but for the time at which another replaced it. A revision commits only if no other has
since it began, so any number of gateways and commands may work on one database, and no entry counts twice.
"""

import secrets
import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Executable, delete, insert, select, update

from pitviper.errors import Outdated
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.schema import learning, ledgers
from pitviper.gateway.learning.consensus import agreed_in, votes_of
from pitviper.gateway.learning.searches import Judged, decode_searches, encode_searches
from pitviper.proto.tallies import Tally, negated, pack, summed, unpack

USER, DOMAIN, ALL = "user", "domain", "all"
KEPT_SECONDS = 600
"""How long a page cursor can still use a ledger that has been replaced."""

_IS_LIVE = ledgers.c.replaced.is_(None)


class Key(NamedTuple):
    collection: str
    scope: str
    name: str = ""
    """Of the person or the domain."""
    proof: str = ""


class Heading(NamedTuple):
    """A row, without its large columns."""

    key: Key
    id: int
    version: int
    domain: str
    people: int
    searches: int

    @property
    def teaches(self) -> bool:
        return self.key.scope == USER or self.people > 1


class Ledger(NamedTuple):
    tally: Tally
    """A person's counts, or the sums of people's votes."""
    people: int = 0
    searches: int = 0
    domain: str = ""
    """The one in which a person's votes are counted."""
    recent: Sequence[Judged] = ()


def read_version(database: Database) -> tuple[int, int]:
    """The version of what has been learnt, and the id of the last entry of the log that went into it."""
    (row,) = database.read(select(learning))
    return row["version"], row["position"]


def read_headings(database: Database, ids: Sequence[int] | None = None) -> list[Heading]:
    """The live ones, or else those with these ids."""
    columns = [ledgers.c[name] for name in (*Key._fields, *Heading._fields[1:])]
    rows = database.read(select(*columns).where(_IS_LIVE if ids is None else ledgers.c.id.in_(ids)))
    return [Heading(Key(*(r[n] for n in Key._fields)), *(r[n] for n in Heading._fields[1:])) for r in rows]


def read_lesson(database: Database, heading: Heading) -> bytes | None:
    """The packed counts that searches use. None once the row is gone."""
    for row in database.read(select(ledgers.c.tally).where(ledgers.c.id == heading.id)):
        tally: bytes = row["tally"]
        return tally if heading.key.scope == USER else pack(agreed_in(unpack(tally)))
    return None


def expire_ledgers(database: Database) -> None:
    is_old = ledgers.c.replaced < time.time() - KEPT_SECONDS
    if database.read(select(ledgers.c.id).where(is_old).limit(1)):
        with database.writing() as connection:
            connection.execute(delete(ledgers).where(is_old))


class Revision:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._version, self.position = read_version(database)
        self._changed: dict[Key, Ledger] = {}
        self._votes: dict[Key, list[Tally]] = {}
        self.statements: list[Executable] = []
        """Further changes, for the same transaction."""

    def ledger(self, key: Key) -> Ledger:
        if key in self._changed:
            return self._changed[key]
        for row in self._database.read(select(ledgers).where(*_live_row(key))):
            counts = row["people"], row["searches"], row["domain"]
            return Ledger(unpack(row["tally"]), *counts, decode_searches(row["recent"]))
        return Ledger({})

    def replace(self, key: Key, old: Ledger, new: Ledger) -> None:
        """A person's ledger, and their share of the others. One with no people is removed."""
        self._changed[key] = new
        for own, sign in ((old, -1), (new, 1)):
            votes = votes_of(own.tally) if sign > 0 else negated(votes_of(own.tally))
            for scope in [(ALL,), *([(DOMAIN, own.domain)] if own.domain else [])]:
                shared = self.ledger(shared_key := Key(key.collection, *scope))
                self._votes.setdefault(shared_key, []).append(votes)
                self._changed[shared_key] = shared._replace(
                    people=shared.people + sign * own.people, searches=shared.searches + sign * own.searches
                )

    def commit(self) -> None:
        """Raises Outdated if another came first. `statements` run after the ledgers have been replaced."""
        version = self._version + bool(self._changed or self.statements)
        rows = [self._row(key, ledger, version) for key, ledger in self._changed.items() if ledger.people]
        with self._database.writing() as connection:
            advance = update(learning).where(learning.c.version == self._version)
            if not connection.execute(advance.values(version=version, position=self.position)).rowcount:
                raise Outdated("another gateway or command has changed what was learnt meanwhile")
            for key in self._changed:
                connection.execute(update(ledgers).where(*_live_row(key)).values(replaced=time.time()))
            if rows:
                connection.execute(insert(ledgers), rows)
            for statement in self.statements:
                connection.execute(statement)

    def _row(self, key: Key, ledger: Ledger, version: int) -> dict[str, object]:
        tally = summed([ledger.tally, *self._votes[key]]) if key in self._votes else ledger.tally
        # Coordinators keep lessons by id, and may outlive this database or serve several.
        stored = {"id": secrets.randbits(63), "tally": pack(tally), "recent": encode_searches(ledger.recent)}
        return key._asdict() | ledger._asdict() | stored | {"version": version}


def _live_row(key: Key) -> list[ColumnElement[bool]]:
    return [_IS_LIVE, *(ledgers.c[name] == value for name, value in key._asdict().items())]
