"""The commands that run until they are stopped."""

import gc
import sys
from pathlib import Path
from typing import Any

import click

from pitviper.cli.commands.log import DAYS, database_option
from pitviper.cli.commands.parameters import PATH, PORT, indexing_options, option, rescan_option, store_option
from pitviper.cores import CORES
from pitviper.index.address import StoreAddress


@click.command()
@click.argument("folder", type=PATH, required=False)
@option("--demo", is_flag=True, help="In place of FOLDER, use sample pictures from scikit-image.")
@indexing_options
@rescan_option
@option("--workers", type=click.IntRange(1), default=min(CORES, 4), help="Processes that score queries.")
@option("--mrml-port", type=PORT, default=12789, help="0 takes any free port.")
@option("--http-port", type=PORT, default=8080, help="0 takes any free port.")
@option(
    "--allow-url", metavar="PREFIX", multiple=True, help="Fetch examples from under this URL. Repeatable."
)
@option("--allow-folder", type=PATH, multiple=True, help="Open examples' file: URLs under this. Repeatable.")
@option("--log-days", type=DAYS, default=365, help="Keep the log of searches this long. 0 logs nothing.")
@database_option
@store_option
def serve(folder: Path | None, demo: bool, store: StoreAddress, **options: Any) -> None:
    """Serve all collections over MRML and HTTP, and keep FOLDER indexed."""
    from pitviper.cli.serving import run_serve

    if folder and demo:
        raise click.UsageError("give FOLDER or --demo, not both")
    run_serve(store, folder, demo=demo, **options)


@click.command(hidden=True)
@option("--port", type=PORT, default=0)
@store_option
def worker(store: StoreAddress, port: int) -> None:
    """One worker, as `serve` starts it. It prints its port, and runs until its input closes."""
    from pitviper.index.store import Store
    from pitviper.worker.server import start_worker

    server, port = start_worker(Store(store), port)
    gc.freeze()  # Collections would otherwise walk all that Numba has loaded, in mid-query.
    print(port, flush=True)
    sys.stdin.buffer.read()
    server.stop(grace=None).wait()
