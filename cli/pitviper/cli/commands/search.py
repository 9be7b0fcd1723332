"""The command that searches."""

from pathlib import Path
from typing import Any

import click

from pitviper.cli.commands.parameters import json_option, option, store_option


@click.command()
@click.argument("name")
@option("--like", type=click.Path(readable=False), multiple=True, metavar="IMAGE", help="A good example.")
@option("--unlike", type=click.Path(readable=False), multiple=True, metavar="IMAGE", help="A bad example.")
@option("--algorithm", metavar="ID", help="adefault or viper.  [default: adefault]")
@option("--top", type=int, metavar="K", help="How many results, up to 10,000.  [default: 20]")
@option("--exact", is_flag=True, help="Score every image.")
@store_option
@json_option
def search(
    name: str, like: tuple[str, ...], unlike: tuple[str, ...], store: Path, as_json: bool, **options: Any
) -> None:
    """Find images in the collection NAME. It needs no running server.

    IMAGE is any picture file, or a path as results show it. --like and --unlike may be repeated.
    With neither, the results are a random sample.
    """
    from pitviper.cli.searching import run_search

    run_search(store, name, like, unlike, options, as_json=as_json)
