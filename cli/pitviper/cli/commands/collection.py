"""The commands that make, list and look after collections."""

from pathlib import Path
from typing import Any

import click

from pitviper.cli.commands.parameters import (
    FEATURES,
    PATH,
    grace_option,
    indexing_options,
    json_option,
    option,
    rescan_option,
    store_option,
)
from pitviper.index.address import StoreAddress


@click.command()
@click.argument("folder", type=PATH)
@indexing_options
@option("--watch", is_flag=True, help="Go on, and index each change to FOLDER.")
@rescan_option
@click.option("--for-server", is_flag=True, hidden=True, help="Watch until standard input closes.")
@store_option
@json_option
def index(
    folder: Path,
    store: StoreAddress,
    watch: bool,
    rescan: float,
    for_server: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Make a collection from FOLDER, or bring it up to date."""
    from pitviper.cli.children import end_with_parent
    from pitviper.cli.indexing import indexer_for, keep_indexing, run_index
    from pitviper.cli.python_gc import spare_long_lists

    spare_long_lists()
    indexer = indexer_for(store, folder, **options)
    if for_server:
        end_with_parent()
    if watch or for_server:
        keep_indexing(indexer, rescan, as_json=as_json, is_reported=for_server)
    else:
        run_index(indexer, as_json=as_json)


@click.command()
@store_option
@json_option
def collections(store: StoreAddress, as_json: bool) -> None:
    """List the collections in the store."""
    from pitviper.cli.listing import run_collections

    run_collections(store, as_json=as_json)


@click.command()
@click.argument("name")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
# It has no variable: PITVIPER_FEATURES says what to index, and must never say what to remove.
@click.option("--features", type=FEATURES, default="", help="Remove these features, and keep the images.")
@option("--yes", is_flag=True, help="Remove a whole collection without asking.")
@grace_option
@store_option
def remove(name: str, paths: tuple[str, ...], store: StoreAddress, **options: Any) -> None:
    """Remove images or subfolders from the collection NAME, or else all of it.

    No file of its folder is deleted, but uploads are.
    """
    from pitviper.cli.removing import run_remove

    run_remove(store, name, paths, **options)


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@store_option
@json_option
def check(names: tuple[str, ...], store: StoreAddress, as_json: bool) -> None:
    """Verify every byte of these collections, or of all."""
    from pitviper.cli.checking import run_check

    run_check(store, names, as_json=as_json)
