"""The commands that read and prune the log of searches."""

import sys
from contextlib import closing

import click

from pitviper.cli.commands.database import database_option, open_database
from pitviper.cli.commands.parameters import option, store_option
from pitviper.cli.terminal import counted
from pitviper.index.address import StoreAddress

DAYS = click.IntRange(0, 36_500)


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
