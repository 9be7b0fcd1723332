"""`pitviper remove`."""

import os
import sys
from collections.abc import Sequence

import click

from pitviper.cli.terminal import counted
from pitviper.index.address import StoreAddress
from pitviper.index.garbage import remove_collection
from pitviper.index.manifest import read_manifest
from pitviper.index.store import Store, is_valid_name
from pitviper.indexing.removal import remove_features, remove_images


def run_remove(
    address: StoreAddress,
    name: str,
    paths: Sequence[str],
    *,
    features: Sequence[str],
    yes: bool,
    grace: float | None,
) -> None:
    store = Store(address)
    if paths and features:
        raise click.UsageError("give PATH or --features, not both")
    if features:
        remove_features(store, name, features, grace)
        print(f"Removed the features {', '.join(features)} from {name}.")
    elif paths:
        removed = remove_images(store, name, list(map(os.fsencode, paths)), grace)
        print(f"Removed {counted(len(removed), 'image')} from {name}.")
        folder = read_manifest(store, name).folder
        if folder and any(os.path.exists(os.path.join(folder, path)) for path in removed):
            print("Any file that stays in the folder comes back the next time that the folder is indexed.")
    else:
        if not yes and sys.stdin.isatty() and is_valid_name(name) and store.holds(name):
            click.confirm(
                f"Remove all of {name}, with its uploads and the annotations from tables and editors?",
                abort=True,
            )
        remove_collection(store, name)
        print(f"Removed the collection {name}. The files in its folder are untouched.")
