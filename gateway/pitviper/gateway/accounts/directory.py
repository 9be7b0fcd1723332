"""All accounts as of one moment, in memory. A directory never changes: a newer one takes its place."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import select

from pitviper.gateway.database import schema
from pitviper.gateway.database.connection import Database

READER, EDITOR, ADMIN = ROLES = ("reader", "editor", "admin")


class User(NamedTuple):
    name: str
    role: str
    domain: str
    grants: frozenset[str]


class Credential(NamedTuple):
    id: str
    user_name: str
    is_token: bool
    hash: str
    label: str
    created: float


class Directory(NamedTuple):
    version: int
    users: Mapping[str, User]
    credentials: Mapping[str, Credential]
    """By id, oldest first."""
    passwords: Mapping[str, Credential]
    """By user."""
    published: frozenset[str]


def read_directory(database: Database, known: Directory | None = None) -> Directory:
    """If nothing has changed, this is the known one, at the cost of reading one row."""
    version = _version(database)
    while not known or known.version != version:
        known = _read(database, version)
        # A change that came between those reads could have been seen in part.
        version = _version(database)
    return known


def _version(database: Database) -> int:
    return int(database.read(select(schema.accounts_version))[0]["number"])


def _read(database: Database, version: int) -> Directory:
    grants = defaultdict(list)
    for row in database.read(select(schema.grants)):
        grants[row["user_name"]].append(row["collection"])
    users = {
        row["name"]: User(row["name"], row["role"], row["domain"], frozenset(grants[row["name"]]))
        for row in database.read(select(schema.users))
    }
    rows = database.read(select(schema.credentials).order_by(schema.credentials.c.created))
    credentials = {row["id"]: Credential(**row) for row in rows}
    passwords = {each.user_name: each for each in credentials.values() if not each.is_token}
    published = frozenset(row["collection"] for row in database.read(select(schema.published)))
    return Directory(version, users, credentials, passwords, published)
