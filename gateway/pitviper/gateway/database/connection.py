"""An open database. Its schema is current, and each failure is a `StoreError` that names it."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from sqlalchemy import URL, Connection, Executable, RowMapping, Table, bindparam, delete, false, select
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from pitviper.errors import StoreError
from pitviper.gateway.database import schema
from pitviper.gateway.database.engines import WAIT_SECONDS, engine_for, sqlite_file
from pitviper.gateway.database.migrating import upgrade


class Database:
    def __init__(self, url: URL) -> None:
        file = sqlite_file(url)
        self.name = str(file or url.set(query={}).render_as_string(hide_password=True))
        # SQLite takes one writer at a time, and the others would poll for their turn, in no order.
        self._turn = threading.Lock() if file else None
        try:
            self._engine = engine_for(url)
            with self._transaction() as connection:
                upgrade(connection, self.name)
                # One that cannot be written is refused now, and not at the first session.
                connection.execute(delete(schema.secret).where(false()))
                self.secret: bytes = connection.execute(select(schema.secret.c.value)).scalar_one()
        except (OSError, SQLAlchemyError) as error:
            raise StoreError(
                f"cannot write to the database {self.name} ({_cause(error)}): give --database a file or URL "
                "elsewhere, and the store itself may be read-only"
            ) from error

    def close(self) -> None:
        self._engine.dispose()

    def look_up(self, table: Table) -> Callable[[int], dict[str, Any] | None]:
        """A function from an id to its row, for the queries' path.

        It runs SQL that is compiled once on the driver itself, in a fraction of the time that `read` takes.
        """
        compiled = select(table).where(table.c.id == bindparam("id")).compile(self._engine)
        sql, names, failure = str(compiled), table.c.keys(), self._engine.dialect.loaded_dbapi.Error

        def row_of(number: int) -> dict[str, Any] | None:
            try:
                with closing(self._engine.raw_connection()) as connection:
                    cursor = connection.cursor()
                    cursor.execute(sql, (number,) if compiled.positional else {"id": number})
                    rows = cursor.fetchall()
            except (SQLAlchemyError, failure) as error:
                raise self._unreadable(error) from error
            return dict(zip(names, rows[0], strict=True)) if rows else None

        return row_of

    def read(self, query: Executable) -> Sequence[RowMapping]:
        try:
            with self._engine.connect() as connection:
                return connection.execute(query).mappings().all()
        except SQLAlchemyError as error:
            raise self._unreadable(error) from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, which is committed when the block ends."""
        while self._turn and not self._turn.acquire(timeout=WAIT_SECONDS):
            # A long queue that moves is no failure.
            if time.monotonic() - self._last_commit > WAIT_SECONDS:
                raise StoreError(f"cannot write to the database {self.name}: it is locked")
        try:
            with self._transaction() as connection:
                yield connection
        except SQLAlchemyError as error:
            raise StoreError(f"cannot write to the database {self.name}: {_cause(error)}") from error
        finally:
            if self._turn:
                self._turn.release()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            if self._turn:
                # Otherwise one that reads and then writes fails if another process wrote in between.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
        self._last_commit = time.monotonic()

    def _unreadable(self, error: Exception) -> StoreError:
        return StoreError(f"cannot read the database {self.name}: {_cause(error)}")


def _cause(error: Exception) -> str:
    if isinstance(error, OSError):
        return str(error.strerror)
    return str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
