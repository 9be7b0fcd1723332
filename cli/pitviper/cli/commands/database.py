"""The gateways' database, for the commands that work on it. Its libraries load only when it is opened."""

from typing import TYPE_CHECKING

from pitviper.cli.commands.parameters import option
from pitviper.errors import NotFound
from pitviper.index.address import StoreAddress

if TYPE_CHECKING:
    from pitviper.gateway.database.connection import Database

database_option = option(
    "--database",
    metavar="URL",
    help="For accounts, sessions and the log: an SQLite file or a URL.  [default: a file in the store]",
)


def open_database(store: StoreAddress, stated: str | None, *, creates: bool = False) -> Database:
    from pitviper.gateway.database.connection import Database
    from pitviper.gateway.database.engines import database_url, sqlite_file

    url = database_url(store, stated)
    if not creates and (file := sqlite_file(url)) and not file.exists():
        raise NotFound(f"there is no database at {file}: give the --store or --database that `serve` uses")
    return Database(url)
