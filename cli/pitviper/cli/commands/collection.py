"""The commands that make, list and look after collections."""

from pathlib import Path
from typing import Any

import click

from pitviper.cli.commands.parameters import PATH, indexing_options, json_option, store_option


@click.command()
@click.argument("folder", type=PATH)
@indexing_options
@store_option
@json_option
def index(folder: Path, store: Path, as_json: bool, **options: Any) -> None:
    """Make a collection from FOLDER, or bring it up to date."""
    from pitviper.cli.indexing import run_index

    run_index(store, folder, as_json=as_json, **options)


@click.command()
@store_option
@json_option
def collections(store: Path, as_json: bool) -> None:
    """List the collections in the store."""
    from pitviper.cli.listing import run_collections

    run_collections(store, as_json=as_json)
