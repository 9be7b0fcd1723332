"""The commands of long-term learning."""

from contextlib import closing

import click

from pitviper.cli.commands.database import database_option, open_database
from pitviper.cli.commands.parameters import json_option, option, store_option
from pitviper.cli.terminal import counted
from pitviper.errors import NotFound
from pitviper.index.address import StoreAddress


@click.group()
def learn() -> None:
    """Update, show or take back what searches have learnt from the log of marks."""


@learn.command()
@database_option
@store_option
def update(database: str | None, store: StoreAddress) -> None:
    """Learn from what is new in the log. A running gateway does this by itself."""
    from pitviper.cli.searching import local_coordinator
    from pitviper.gateway.learning.learner import Learner
    from pitviper.gateway.learning.ledgers import read_version
    from pitviper.index.store import Store

    with closing(open_database(store, database)) as opened:
        # With the wrong store, every mark would be passed over as one of a removed collection.
        if not (index := Store(store)).collections():
            raise NotFound(
                f"the store {store.location} has no collections: give the --store that `serve` uses"
            )
        learner = Learner(opened, local_coordinator(index).study)
        while learner.step():
            pass
        print(f"Learnt from {_searches(learner.searches)}. The version is {read_version(opened)[0]}.")


@learn.command()
@option("--collection", "collections", metavar="NAME", multiple=True, help="Only this one. Repeatable.")
@option("--user", metavar="NAME", help="Only this user's own.")
@database_option
@store_option
@json_option
def show(
    collections: tuple[str, ...], user: str | None, database: str | None, store: StoreAddress, as_json: bool
) -> None:
    """List what has been learnt, for each collection and scope."""
    from pitviper.cli.learnt import print_learnt

    with closing(open_database(store, database)) as opened:
        print_learnt(opened, collections, user, as_json=as_json)


@learn.command()
@option("--relearn", is_flag=True, help="Then learn from the whole log again, and not only from now on.")
@database_option
@store_option
def reset(relearn: bool, database: str | None, store: StoreAddress) -> None:
    """Forget all that has been learnt. The log stays."""
    from pitviper.gateway.learning import forgetting

    with closing(open_database(store, database)) as opened:
        forgetting.reset(opened, relearns=relearn)
    print(f"Forgot everything. The next update starts from {'the first entry' if relearn else 'now'}.")


@learn.command()
@click.argument("user")
@database_option
@store_option
def erase(user: str, database: str | None, store: StoreAddress) -> None:
    """Remove USER's entries from the log, and all that anyone has learnt from them."""
    from pitviper.gateway.learning import forgetting

    with closing(open_database(store, database)) as opened:
        entries, searches = forgetting.erase(opened, user)
    if not (entries or searches):
        raise NotFound(f"there is no history of a user {user!r}")
    print(f"Removed {counted(entries, 'entry', 'entries')} from the log, and unlearnt {_searches(searches)}.")


def _searches(count: int) -> str:
    return counted(count, "search", "searches")
