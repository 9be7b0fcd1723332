"""Read and prune the log. Both go a batch at a time, so that neither holds up a running gateway."""

import time
from collections.abc import Iterator

from sqlalchemy import ColumnElement, Delete, Update, delete, func, select, update

from pitviper.errors import InvalidRequest
from pitviper.gateway.accounts.credentials import person_called
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.schema import log
from pitviper.gateway.log.entries import Entry, from_row

MAX_ENTRIES = 10_000_000
DAY = 86_400
_BATCH = 1000


def read_log(database: Database, *, days: float | None = None, user: str | None = None) -> Iterator[Entry]:
    """In the order of writing, and only from the last `days`."""
    recent = [] if days is None else [log.c.time >= time.time() - days * DAY]
    query = select(log).where(log.c.id <= last_id(database), *recent, *_of(database, user)).order_by(log.c.id)
    after = 0
    while rows := database.read(query.where(log.c.id > after).limit(_BATCH)):
        yield from map(from_row, rows)
        after = rows[-1]["id"]


def read_after(database: Database, position: int, most: int) -> tuple[dict[int, Entry], int]:
    """The next steps of known people that have marks, by id, and the id up to which there are no others."""
    end = last_id(database)
    query = select(log).where(log.c.id.between(position + 1, end), log.c.proof != "", log.c.marks != "[]")
    entries = {row["id"]: from_row(row) for row in database.read(query.order_by(log.c.id).limit(most))}
    return entries, max(entries) if len(entries) == most else max(end, position)


def prune_log(database: Database, *, days: float | None = None, user: str | None = None) -> int:
    """Removes only what is older than `days`. Returns the number of entries removed."""
    old = [] if days is None else [log.c.time < time.time() - days * DAY]
    return _in_batches(database, delete(log), *old, *_of(database, user))


def disown_log(database: Database, user: str) -> None:
    """From now on these entries are a stranger's, from whom nothing is learnt."""
    _in_batches(database, update(log).values(proof=""), log.c.proof != "", *_of(database, user))


def cap_log(database: Database, entries: int = MAX_ENTRIES) -> None:
    _in_batches(database, delete(log), log.c.id <= last_id(database) - entries)


def _of(database: Database, user: str | None) -> list[ColumnElement[bool]]:
    """With no accounts, the log has a name as each client spelt it."""
    if user is None:
        return []
    # An unset shell variable must not stand for everyone who gave no name.
    if not user.strip():
        raise InvalidRequest("the user's name is empty: for those who gave none, say `anonymous`")
    logged = [row["user_name"] for row in database.read(select(log.c.user_name).distinct())]
    return [log.c.user_name.in_([name for name in logged if person_called(name) == person_called(user)])]


def last_id(database: Database) -> int:
    return database.read(select(func.max(log.c.id).label("id")))[0]["id"] or 0


def _in_batches(database: Database, change: Delete | Update, *conditions: ColumnElement[bool]) -> int:
    """A changed entry must no longer meet the conditions."""
    changed = 0
    # The search is a read, so that writers wait only for the change itself.
    while rows := database.read(select(log.c.id).where(*conditions).limit(10 * _BATCH)):
        with database.writing() as connection:
            changed += connection.execute(change.where(log.c.id.in_([r["id"] for r in rows]))).rowcount
    return changed
