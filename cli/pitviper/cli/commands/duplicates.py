"""The command that lists copies."""

import click

from pitviper.cli.commands.parameters import json_option, option, store_option
from pitviper.duplicates.strictness import DEFAULT_STRICTNESS, STRICTNESSES
from pitviper.index.address import StoreAddress


@click.command()
@click.argument("name")
@option(
    "--strictness",
    type=click.Choice(STRICTNESSES, case_sensitive=False),
    default=DEFAULT_STRICTNESS,
    help="Copies have the same bytes; or look the same; or may be lightly edited; or more heavily.",
)
@store_option
@json_option
def duplicates(name: str, strictness: str, store: StoreAddress, as_json: bool) -> None:
    """List the groups of copies in the collection NAME, each with its best first.

    Nothing is changed or deleted.
    """
    from pitviper.cli.duplicates import run_duplicates

    run_duplicates(store, name, strictness, as_json=as_json)
