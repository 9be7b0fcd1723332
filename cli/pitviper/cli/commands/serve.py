"""The command that runs all the roles on one machine."""

from pathlib import Path
from typing import Any

import click

from pitviper.cli.commands.parameters import PATH, indexing_options, option, rescan_option, store_option
from pitviper.cli.commands.role_options import gateway_options, layout_options, process_options, taken
from pitviper.cores import CORES
from pitviper.index.address import StoreAddress


@click.command()
@click.argument("folder", type=PATH, required=False)
@option("--demo", is_flag=True, help="In place of FOLDER, use sample pictures from scikit-image.")
@indexing_options
@rescan_option
@option("--workers", type=click.IntRange(1), default=min(CORES, 4), help="Processes that score queries.")
@layout_options(default_replicas=None)
@gateway_options
@process_options("warning")
@store_option
def serve(folder: Path | None, demo: bool, workers: int, store: StoreAddress, **options: Any) -> None:
    """Serve all collections over MRML and HTTP, and keep FOLDER indexed."""
    from pitviper.cli.workers import started_workers

    if folder and demo:
        raise click.UsageError("give FOLDER or --demo, not both")
    # On one machine they share the files' pages, so a replica costs nothing.
    options["replicas"] = options["replicas"] or workers
    logging = [f"--log-level={options['log_level']}", f"--log-format={options['log_format']}"]
    # First, so that they load their libraries while this process loads its own.
    with started_workers(store, workers, logging) as started:
        from pitviper.cli.roles.gateway import GatewayOptions
        from pitviper.cli.roles.process import ProcessOptions
        from pitviper.cli.serving import run_serve
        from pitviper.coordinator.workers.placement import Layout

        bundles = taken(ProcessOptions, options), taken(GatewayOptions, options), taken(Layout, options)
        run_serve(store, folder, *bundles, demo=demo, workers=started, **options)
