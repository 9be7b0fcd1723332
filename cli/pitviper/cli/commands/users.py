"""The commands that manage accounts."""

import functools
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from pitviper.cli.commands.database import database_option, open_database
from pitviper.cli.commands.parameters import Decorator, json_option, option, store_option
from pitviper.index.address import StoreAddress

if TYPE_CHECKING:
    from pitviper.cli.accounts import Accounts

_ROLE = click.Choice(["reader", "editor", "admin"], case_sensitive=False)
_ROLES = "An editor may edit annotations in granted collections. An admin may do everything."
_name = click.argument("name")
_collections = click.argument("collections", metavar="COLLECTION...", nargs=-1, required=True)
_stdin = option("--password-stdin", is_flag=True, help="Read the password from standard input.")


def _on_accounts(*, creates: bool = False) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @database_option
        @store_option
        @functools.wraps(command)
        def with_accounts(*, store: StoreAddress, database: str | None, **others: Any) -> None:
            from pitviper.cli.accounts import Accounts

            with closing(open_database(store, database, creates=creates)) as opened:
                # With a database of its own, the store that is served may be another.
                command(Accounts(opened, None if database else store), **others)

        return with_accounts

    return decorate


@click.group()
def users() -> None:
    """Manage accounts, and who may search which collection."""


@users.command()
@_name
@option("--role", type=_ROLE, default="reader", help=_ROLES)
@option("--domain", metavar="TEXT", default="", show_default=False, help="The user's field of work.")
@option("--collection", "collections", metavar="NAME", multiple=True, help="Grant this one. Repeatable.")
@_stdin
@option("--if-missing", is_flag=True, help="If the user exists, change nothing and succeed.")
@_on_accounts(creates=True)
def add(accounts: Accounts, /, **options: Any) -> None:
    """Add a user. The password is asked for, or read from PITVIPER_PASSWORD."""
    accounts.add(**options)


@users.command("list")
@json_option
@_on_accounts()
def list_users(accounts: Accounts, /, as_json: bool) -> None:
    """List the users, and the published collections."""
    accounts.list_users(as_json=as_json)


@users.command("set")
@_name
@option("--role", type=_ROLE, help=_ROLES)
@option("--domain", metavar="TEXT", help="The user's field of work.")
@_on_accounts()
def change(accounts: Accounts, /, name: str, role: str | None, domain: str | None) -> None:
    """Change a user's role or domain."""
    if role is None and domain is None:
        raise click.UsageError("give --role, --domain or both")
    accounts.change(name, role, domain)


@users.command()
@_name
@_stdin
@_on_accounts()
def password(accounts: Accounts, /, name: str, password_stdin: bool) -> None:
    """Change a password, and end the sessions that it opened."""
    accounts.set_password(name, password_stdin=password_stdin)


@users.command()
@_name
@_on_accounts()
def remove(accounts: Accounts, /, name: str) -> None:
    """Remove a user, with their tokens, grants and sessions, and what was learnt from them."""
    accounts.remove(name)


@users.command()
@_name
@_collections
@_on_accounts()
def grant(accounts: Accounts, /, name: str, collections: tuple[str, ...]) -> None:
    """Let a user search collections."""
    accounts.grant(name, collections)


@users.command()
@_name
@_collections
@_on_accounts()
def revoke(accounts: Accounts, /, name: str, collections: tuple[str, ...]) -> None:
    """Take back what was granted."""
    accounts.revoke(name, collections)


@users.command()
@_collections
@_on_accounts(creates=True)
def publish(accounts: Accounts, /, collections: tuple[str, ...]) -> None:
    """Let everyone search collections, with no account."""
    accounts.publish(collections)


@users.command()
@_collections
@_on_accounts()
def unpublish(accounts: Accounts, /, collections: tuple[str, ...]) -> None:
    """Make collections private again."""
    accounts.unpublish(collections)


@users.group()
def token() -> None:
    """Manage API tokens, which stand in for a user's password."""


@token.command("add")
@_name
@option("--label", metavar="TEXT", default="", show_default=False, help="What it is for.")
@_on_accounts()
def add_token(accounts: Accounts, /, name: str, label: str) -> None:
    """Print a new token for a user. It is shown only this once."""
    accounts.add_token(name, label)


@token.command("list")
@click.argument("name", required=False)
@json_option
@_on_accounts()
def list_tokens(accounts: Accounts, /, name: str | None, as_json: bool) -> None:
    """List all tokens, or one user's."""
    accounts.list_tokens(name, as_json=as_json)


@token.command("revoke")
@click.argument("token_id", metavar="ID")
@_on_accounts()
def revoke_token(accounts: Accounts, /, token_id: str) -> None:
    """Revoke a token, and end the sessions that it opened."""
    accounts.revoke_token(token_id)
