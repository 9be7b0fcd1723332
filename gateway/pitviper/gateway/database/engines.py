"""From what the operator typed to an engine. This is all that is particular to one kind of database."""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

import xxhash
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from pitviper.errors import InvalidRequest
from pitviper.extras import require_extra
from pitviper.index.address import StoreAddress

WAIT_SECONDS = 10
_POOL = {"pool_size": 8, "max_overflow": 0, "pool_timeout": WAIT_SECONDS, "pool_use_lifo": True}


def database_url(store: StoreAddress, stated: str | None) -> URL:
    """`stated` is a URL, or the path of an SQLite file."""
    if not stated or "://" not in stated:
        path = os.path.expanduser(stated) if stated else _default_file(store)
        return URL.create("sqlite", database=os.path.abspath(path))
    try:
        url = make_url(stated)
    except ArgumentError, ValueError:
        # Not quoted, because it may hold a password.
        raise InvalidRequest("--database must be a file, or a URL like postgresql://USER@HOST/NAME") from None
    if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
        raise InvalidRequest("--database must name a file: one in memory would not outlive a restart")
    if url.drivername in ("postgres", "postgresql"):
        require_extra("postgres", "--database on PostgreSQL")
        return url.set(drivername="postgresql+psycopg")
    return url


def _default_file(store: StoreAddress) -> Path:
    if store.is_remote:
        digest = xxhash.xxh3_64_hexdigest(os.fsencode(store.location.rstrip("/")))
        return store.cache / f".gateway-{digest}.sqlite"
    return Path(store.location, ".gateway.sqlite")


def sqlite_file(url: URL) -> Path | None:
    return Path(str(url.database)) if url.get_backend_name() == "sqlite" else None


def engine_for(url: URL) -> Engine:
    if not (file := sqlite_file(url)):
        try:
            return create_engine(url, hide_parameters=True, pool_pre_ping=True, **_POOL)
        except (ArgumentError, ImportError) as error:
            raise InvalidRequest(f"--database needs a driver for {url.drivername}: {error}") from None
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    # It holds session ids. SQLite gives its side files the same mode.
    with suppress(FileExistsError):
        os.close(os.open(file, os.O_CREAT | os.O_EXCL, 0o600))
    # Left to itself, the driver would begin transactions too late to cover a read or a migration.
    driver = {"isolation_level": None, "timeout": WAIT_SECONDS}
    engine = create_engine(url, hide_parameters=True, connect_args=driver, **_POOL)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            # With a write-ahead log, a query that reads its session never waits for a writer.
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # SQLite does not wait here, when two processes open a new file at once.
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    # A commit then survives any end of the process, with no wait for the disk.
    connection.execute("PRAGMA synchronous = NORMAL")
    # What is pruned from the log must not stay readable in the file.
    connection.execute("PRAGMA secure_delete = ON")
