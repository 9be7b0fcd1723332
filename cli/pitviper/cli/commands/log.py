"""The commands that read and prune the log of searches."""

import sys
from contextlib import closing
from typing import TYPE_CHECKING

import click

from pitviper.cli.commands.parameters import option, store_option
from pitviper.cli.terminal import counted
from pitviper.errors import NotFound
from pitviper.index.address import StoreAddress

if TYPE_CHECKING:
    from pitviper.gateway.database.connection import Database

DAYS = click.IntRange(0, 36_500)
database_option = option(
    "--database",
    metavar="URL",
    help="For accounts, sessions and the log: an SQLite file or a URL.  [default: a file in the store]",
)


@click.group()
def log() -> None:
    """Export or prune the log of searches and marks."""


@log.command()
@option("--days", type=DAYS, metavar="N", help="Only the last N days.")
@option("--user", metavar="NAME", help="Only this user's entries.")
@option("--origin", metavar="URL", default="http://127.0.0.1:8080", help="How the images' URLs begin.")
@database_option
@store_option
def export(
    days: int | None, user: str | None, origin: str, database: str | None, store: StoreAddress
) -> None:
    """Print the log as MRML, with no passwords or session ids."""
    from pitviper.gateway.log.history import read_log
    from pitviper.gateway.mrml.export import exported
    from pitviper.printable import printable

    with closing(open_database(store, database)) as opened:
        entries = read_log(opened, days=days, user=user)
        sys.stdout.buffer.writelines(exported(entries, printable(origin).rstrip("/")))
        sys.stdout.buffer.flush()


@log.command()
@option("--older-than", type=DAYS, metavar="DAYS", help="Only entries older than this. 0 is all of them.")
@option("--user", metavar="NAME", help="Only this user's entries.")
@database_option
@store_option
def prune(older_than: int | None, user: str | None, database: str | None, store: StoreAddress) -> None:
    """Remove entries from the log, by age or by user."""
    from pitviper.gateway.log.history import prune_log

    if older_than is None and user is None:
        raise click.UsageError("give --older-than DAYS, --user NAME or both")
    with closing(open_database(store, database)) as opened:
        removed = prune_log(opened, days=older_than, user=user)
    print(f"Removed {counted(removed, 'entry', 'entries')} from the log.")


def open_database(store: StoreAddress, stated: str | None, *, creates: bool = False) -> "Database":
    from pitviper.gateway.database.connection import Database
    from pitviper.gateway.database.engines import database_url, sqlite_file

    url = database_url(store, stated)
    if not creates and (file := sqlite_file(url)) and not file.exists():
        raise NotFound(f"there is no database at {file}: give the --store or --database that `serve` uses")
    return Database(url)
