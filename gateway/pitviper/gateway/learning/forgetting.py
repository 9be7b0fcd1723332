"""Take back what was learnt. Earlier versions go too, so page cursors that used one expire."""

from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import delete

from pitviper.errors import Outdated
from pitviper.gateway.accounts.credentials import person_called
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.schema import ledgers
from pitviper.gateway.learning.ledgers import USER, Ledger, Revision, read_headings
from pitviper.gateway.log.history import disown_log, last_id, prune_log


def reset(database: Database, *, relearns: bool) -> None:
    def change(revision: Revision) -> int:
        revision.position = 0 if relearns else last_id(database)
        revision.statements.append(delete(ledgers))
        return 0

    _revise(database, change)


def erase(database: Database, name: str) -> tuple[int, int]:
    """The numbers of entries removed from the log, and of searches unlearnt."""
    # The log goes first. A gateway that has read from it already then loses its race with the revision.
    return prune_log(database, user=name), _unlearn(database, name)


def retire(database: Database, name: str) -> None:
    """Their log stays, but teaches no more: whoever takes the name next must not search with their marks."""
    disown_log(database, name)
    _unlearn(database, name)


def _unlearn(database: Database, name: str) -> int:
    key = USER, person_called(name).name

    def change(revision: Revision) -> int:
        own = [h for h in read_headings(database) if (h.key.scope, h.key.name) == key]
        for heading in own:
            revision.replace(heading.key, revision.ledger(heading.key), Ledger({}))
        revision.statements.append(delete(ledgers).where(ledgers.c.replaced.is_not(None)))
        return sum(heading.searches for heading in own)

    return _revise(database, change)


def _revise(database: Database, change: Callable[[Revision], int]) -> int:
    while True:
        count = change(revision := Revision(database))
        with suppress(Outdated):
            revision.commit()
            return count
