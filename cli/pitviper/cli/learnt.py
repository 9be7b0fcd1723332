"""What has been learnt, for `pitviper learn show` and `pitviper search`."""

import json
from collections.abc import Collection
from contextlib import closing
from typing import Any

import click

from pitviper.cli.commands.database import open_database
from pitviper.cli.terminal import print_table
from pitviper.errors import NotFound
from pitviper.gateway.accounts.credentials import person_called
from pitviper.gateway.accounts.directory import read_directory
from pitviper.gateway.accounts.viewer import ACCOUNT, LOCAL, OPERATOR, Person, Viewer
from pitviper.gateway.database.connection import Database
from pitviper.gateway.learning.ledgers import USER, Heading, read_headings, read_lesson, read_version
from pitviper.gateway.learning.shelf import Shelf
from pitviper.index.address import StoreAddress
from pitviper.printable import printable
from pitviper.proto.factors import group_factor
from pitviper.proto.tallies import AGAINST, COMPANIONS, FEATURES, FOR, GROUP, unpack

_COUNTS = ("version", "people", "searches", "features", "companions")
_PROOFS = {ACCOUNT: "account", LOCAL: "no password", "": None}


def learning_of(store: StoreAddress, stated: str | None, user: str | None) -> tuple[Shelf, Viewer]:
    """The viewer is the operator, who may search as anyone that has an account, or gave no password."""
    database = click.get_current_context().with_resource(closing(open_database(store, stated)))
    users, claim = read_directory(database).users, person_called(user or "")
    if account := users.get(claim.name):
        return Shelf(database), OPERATOR._replace(claim=Person(account.name, ACCOUNT), domain=account.domain)
    if users and claim.name:
        raise NotFound(f"there is no user {claim.name!r}")
    return Shelf(database), OPERATOR._replace(claim=claim)


def print_learnt(
    database: Database, collections: Collection[str], user: str | None, *, as_json: bool
) -> None:
    everything = sorted(read_headings(database))
    listed = [
        _described(database, heading)
        for heading in everything
        if (not collections or heading.key.collection in collections)
        and (user is None or (heading.key.scope, heading.key.name) == (USER, person_called(user).name))
    ]
    if as_json:
        print(json.dumps({"version": read_version(database)[0], "learnt": listed}))
    elif listed:
        headings = ("collection", "scope", "name", *_COUNTS, "group weights")
        print_table(headings, "<<<>>>>><", list(map(_row, listed)))
    elif everything:
        print("Nothing that has been learnt matches. `pitviper learn show` alone lists it all.")
    else:
        print("Nothing has been learnt. `pitviper learn update` learns from what is new in the log.")


def _described(database: Database, heading: Heading) -> dict[str, Any]:
    content = read_lesson(database, heading)
    tally = unpack(content) if content else {}
    pairs = tally.get(COMPANIONS)
    return {
        **heading.key._asdict(),
        "proof": _PROOFS.get(heading.key.proof, "password"),
        "version": heading.version,
        "people": heading.people,
        "searches": heading.searches,
        "features": sum(len(table) for name, table in tally.items() if name.startswith(FEATURES)),
        "companions": 0 if pairs is None else int((pairs[:, FOR] > pairs[:, AGAINST]).sum()),
        "groups": {
            name.removeprefix(GROUP): round(group_factor([table]), 3)
            for name, table in tally.items()
            if name.startswith(GROUP)
        },
    }


def _row(learnt: dict[str, Any]) -> list[str]:
    proof = f" ({learnt['proof']})" if learnt["proof"] not in (None, "account") else ""
    groups = ", ".join(f"{name} {factor:.2f}" for name, factor in learnt["groups"].items())
    if learnt["scope"] != USER and learnt["people"] < 2:
        groups = "(waits for a second person)"
    names = learnt["collection"], learnt["scope"], (learnt["name"] or ("anonymous" if proof else "")) + proof
    return [*map(printable, names), *(f"{learnt[count]:,}" for count in _COUNTS), groups]
