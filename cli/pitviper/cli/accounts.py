"""`pitviper users`: ask for passwords, and say what each change means."""

import json
import os
import shlex
import sys
from collections.abc import Sequence
from datetime import UTC, datetime

import click

from pitviper.cli.terminal import counted, print_table, tell
from pitviper.errors import InvalidRequest
from pitviper.gateway.accounts.credentials import user_name_of
from pitviper.gateway.accounts.directory import ADMIN, User, read_directory
from pitviper.gateway.accounts.registry import Registry, unknown_user
from pitviper.gateway.database.connection import Database
from pitviper.index.address import StoreAddress
from pitviper.index.store import Store
from pitviper.printable import printable

_LONGEST_INPUT = 4096


class Accounts:
    def __init__(self, database: Database, store: StoreAddress | None) -> None:
        """With a store, a collection that it lacks is pointed out."""
        self._registry, self._before, self._store = Registry(database), read_directory(database), store
        self._database = database

    def add(
        self,
        name: str,
        role: str,
        domain: str,
        collections: Sequence[str],
        *,
        password_stdin: bool,
        if_missing: bool,
    ) -> None:
        shown = user_name_of(name)
        is_new = shown not in self._before.users
        if is_new and self._registry.add(name, _password(password_stdin), role, domain, collections):
            print(f"Added the {role} {shown}.")
            if not self._before.users:
                print("Collections are now private, but for those that `pitviper users` grants or publishes.")
            self._point_out_absent(collections)
        elif if_missing:
            print(f"The user {shown} exists, and is unchanged.")
        else:
            raise InvalidRequest(f"the user {shown!r} exists: change it with `users set` or `users password`")

    def list_users(self, *, as_json: bool) -> None:
        users, published = sorted(self._before.users.values()), sorted(self._before.published)
        if as_json:
            listed = [
                {"name": u.name, "role": u.role, "domain": u.domain, "collections": sorted(u.grants)}
                for u in users
            ]
            print(json.dumps({"users": listed, "published": published}))
            return
        if users:
            rows = [
                (u.name, u.role, u.domain, "(all)" if u.role == ADMIN else ", ".join(sorted(u.grants)))
                for u in users
            ]
            print_table(("name", "role", "domain", "collections"), "<<<<", rows)
        else:
            print("There are no accounts. Add one with: pitviper users add NAME")
        if published:
            print(f"\nPublished: {', '.join(published)}")

    def change(self, name: str, role: str | None, domain: str | None) -> None:
        self._registry.change(name, role=role, domain=domain)
        print(f"Changed {user_name_of(name)}.")

    def set_password(self, name: str, *, password_stdin: bool) -> None:
        user = self._user(name)
        self._registry.set_password(name, _password(password_stdin))
        print(f"Changed the password of {user.name}, and ended the sessions that it opened.")
        if tokens := sum(c.is_token and c.user_name == user.name for c in self._before.credentials.values()):
            print(f"Still valid: {counted(tokens, 'token')}.")

    def remove(self, name: str) -> None:
        from pitviper.gateway.learning.forgetting import retire

        self._registry.remove(name)
        retire(self._database, shown := user_name_of(name))
        print(f"Removed {shown}, and unlearnt their marks.")
        print(f"Their log stays until you run: pitviper learn erase {shlex.quote(shown)}")
        if len(self._before.users) == 1:
            print("That was the last account: on loopback, every collection is open again.")

    def grant(self, name: str, collections: Sequence[str]) -> None:
        self._registry.grant(name, collections)
        print(f"Granted {', '.join(collections)} to {user_name_of(name)}.")
        self._point_out_absent(collections)

    def revoke(self, name: str, collections: Sequence[str]) -> None:
        user = self._user(name)
        self._registry.revoke(name, collections)
        print(f"Revoked {', '.join(collections)} from {user.name}.")
        if user.role == ADMIN:
            print("An admin can still search every collection.")
        elif still := sorted(self._before.published.intersection(collections)):
            print(f"Still published for everyone: {', '.join(still)}.")

    def publish(self, collections: Sequence[str]) -> None:
        self._registry.publish(collections)
        print(f"Everyone may search {', '.join(collections)}.")
        self._point_out_absent(collections)
        self._point_out_no_accounts()

    def unpublish(self, collections: Sequence[str]) -> None:
        self._registry.unpublish(collections)
        print(f"Unpublished {', '.join(collections)}.")
        self._point_out_no_accounts()

    def add_token(self, name: str, label: str) -> None:
        # Alone on standard output, so that a script can take it.
        print(self._registry.add_token(name, label), flush=True)
        print("Keep this token: it cannot be shown again.", file=sys.stderr)

    def list_tokens(self, name: str | None, *, as_json: bool) -> None:
        owners = self._before.users.keys() if name is None else {self._user(name).name}
        headings = ("id", "user", "created", "label")
        rows = [
            (c.id, c.user_name, datetime.fromtimestamp(c.created, UTC).isoformat(timespec="seconds"), c.label)
            for c in self._before.credentials.values()
            if c.is_token and c.user_name in owners
        ]
        if as_json:
            print(json.dumps({"tokens": [dict(zip(headings, row, strict=True)) for row in rows]}))
        elif rows:
            print_table(headings, "<<<<", rows)
        else:
            print("There are no tokens. Add one with: pitviper users token add NAME")

    def revoke_token(self, token_id: str) -> None:
        self._registry.revoke_token(token_id)
        print("Revoked the token, and ended the sessions that it opened.")

    def _user(self, name: str) -> User:
        if not (user := self._before.users.get(user_name_of(name))):
            raise unknown_user(name)
        return user

    def _point_out_absent(self, collections: Sequence[str]) -> None:
        if collections and self._store and not self._store.is_remote:
            for name in sorted(set(collections).difference(Store(self._store).collections())):
                tell(f"the store has no collection {printable(name)!r} yet")

    def _point_out_no_accounts(self) -> None:
        if not self._before.users:
            print("This counts once there is an account. Until then, no collection is private.")


def _password(from_stdin: bool) -> str:
    """A file or a secret often ends in a line break, which is no part of it."""
    if from_stdin:
        return sys.stdin.buffer.read(_LONGEST_INPUT).decode("utf-8-sig", "surrogateescape").rstrip("\r\n")
    if password := os.environ.get("PITVIPER_PASSWORD"):
        return password.rstrip("\r\n")
    if not sys.stdin.isatty():
        raise InvalidRequest(
            "give the password in PITVIPER_PASSWORD, with --password-stdin, or at a terminal"
        )
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
