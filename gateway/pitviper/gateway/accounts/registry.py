"""Change accounts. Each change is whole or absent, and a credential's sessions end with it."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from pitviper.errors import InvalidRequest, NotFound
from pitviper.gateway.accounts import credentials as secrets
from pitviper.gateway.accounts.credentials import MAX_LENGTH, PLACEHOLDERS, user_name_of
from pitviper.gateway.accounts.directory import READER, ROLES
from pitviper.gateway.accounts.guesses import Guesses
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.schema import accounts_version, credentials, grants, published, sessions, users
from pitviper.index.store import is_valid_name
from pitviper.printable import printable


class Registry:
    def __init__(self, database: Database) -> None:
        self._database, self._guesses = database, Guesses(database)

    def add(
        self,
        name: str,
        password: str,
        role: str = READER,
        domain: str = "",
        collections: Collection[str] = (),
    ) -> bool:
        """False if the user exists. Nothing changes then."""
        name = user_name_of(_text("a user's name", name))
        if name in PLACEHOLDERS:
            raise InvalidRequest(f"{name!r} cannot be a user's name: clients send it for nobody")
        row = {"name": name, "role": _role(role), "domain": _text("a domain", domain)}
        hashed = secrets.hash_new_password(password)
        with self._changing() as connection:
            if _exists(connection, name):
                return False
            connection.execute(insert(users), row)
            self._replace_password(connection, name, hashed)
            _grant(connection, name, collections)
        return True

    def change(self, name: str, *, role: str | None = None, domain: str | None = None) -> None:
        with self._changing() as connection:
            this = update(users).where(users.c.name == _known(connection, name))
            if role is not None:
                connection.execute(this.values(role=_role(role)))
            if domain is not None:
                connection.execute(this.values(domain=_text("a domain", domain)))

    def set_password(self, name: str, password: str) -> None:
        hashed = secrets.hash_new_password(password)
        with self._changing() as connection:
            self._replace_password(connection, _known(connection, name), hashed)

    def remove(self, name: str) -> None:
        with self._changing() as connection:
            name = _known(connection, name)
            _drop_credentials(connection, credentials.c.user_name == name)
            connection.execute(delete(grants).where(grants.c.user_name == name))
            connection.execute(delete(users).where(users.c.name == name))
            self._guesses.forget(connection, name)

    def grant(self, name: str, collections: Collection[str]) -> None:
        with self._changing() as connection:
            _grant(connection, _known(connection, name), collections)

    def revoke(self, name: str, collections: Collection[str]) -> None:
        with self._changing() as connection:
            own = delete(grants).where(grants.c.user_name == _known(connection, name))
            for collection in _collections(collections):
                # A slip of the finger must not pass for a revocation.
                if not connection.execute(own.where(grants.c.collection == collection)).rowcount:
                    raise NotFound(f"{name!r} has no grant of {collection!r}, so nothing was revoked")

    def publish(self, collections: Collection[str]) -> None:
        with self._changing() as connection:
            for collection in _collections(collections) - set(connection.scalars(select(published))):
                connection.execute(insert(published), {"collection": collection})

    def unpublish(self, collections: Collection[str]) -> None:
        with self._changing() as connection:
            for collection in _collections(collections):
                if not connection.execute(
                    delete(published).where(published.c.collection == collection)
                ).rowcount:
                    raise NotFound(f"{collection!r} is not published, so nothing was changed")

    def add_token(self, name: str, label: str = "") -> str:
        """The token, which cannot be had again."""
        token = secrets.new_token(credential := secrets.new_id())
        row = {"id": credential, "is_token": True, "hash": secrets.hash_token(token), "created": time.time()}
        with self._changing() as connection:
            row |= {"user_name": _known(connection, name), "label": _text("a label", label)}
            connection.execute(insert(credentials), row)
        return token

    def revoke_token(self, token_or_id: str) -> None:
        credential = secrets.token_id(token_or_id) or printable(token_or_id)
        with self._changing() as connection:
            if not _drop_credentials(connection, (credentials.c.id == credential) & credentials.c.is_token):
                raise NotFound("no token has that id: `pitviper users token list` shows them")

    @contextmanager
    def _changing(self) -> Iterator[Connection]:
        with self._database.writing() as connection:
            # First, because its lock makes changes take turns.
            connection.execute(update(accounts_version).values(number=accounts_version.c.number + 1))
            yield connection

    def _replace_password(self, connection: Connection, name: str, hashed: str) -> None:
        _drop_credentials(connection, (credentials.c.user_name == name) & ~credentials.c.is_token)
        row = {"id": secrets.new_id(), "user_name": name, "is_token": False, "hash": hashed, "label": ""}
        connection.execute(insert(credentials), row | {"created": time.time()})
        self._guesses.forget(connection, name)


def unknown_user(name: str) -> NotFound:
    return NotFound(f"unknown user {name!r}: `pitviper users list` shows them")


def _exists(connection: Connection, name: str) -> bool:
    return connection.scalar(select(users.c.name).where(users.c.name == name)) is not None


def _known(connection: Connection, typed: str) -> str:
    if not _exists(connection, name := user_name_of(typed)):
        raise unknown_user(typed)
    return name


def _grant(connection: Connection, name: str, collections: Collection[str]) -> None:
    held = connection.scalars(select(grants.c.collection).where(grants.c.user_name == name))
    for collection in _collections(collections) - set(held):
        connection.execute(insert(grants), {"user_name": name, "collection": collection})


def _drop_credentials(connection: Connection, which: ColumnElement[bool]) -> int:
    owners = [credential.encode() for credential in connection.scalars(select(credentials.c.id).where(which))]
    connection.execute(delete(sessions).where(sessions.c.owner.in_(owners)))
    return connection.execute(delete(credentials).where(which)).rowcount


def _collections(names: Collection[str]) -> set[str]:
    for name in names:
        if not is_valid_name(name):
            raise InvalidRequest(f"{name!r} cannot be a collection's name: `pitviper collections` shows them")
    return set(names)


def _role(role: str) -> str:
    if role not in ROLES:
        raise InvalidRequest(f"a role is {' or '.join(ROLES)}, not {role!r}")
    return role


def _text(what: str, text: str) -> str:
    if len(text := text.strip()) > MAX_LENGTH or printable(text) != text:
        raise InvalidRequest(f"{what} must be printable text of up to {MAX_LENGTH} characters")
    return text
