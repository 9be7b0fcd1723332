"""The commands that run one role of a cluster, and the one that shows it."""

from typing import Any

import click

from pitviper.cli.commands.parameters import PORT, json_option, option, store_option
from pitviper.cli.commands.role_options import (
    ADDRESSES,
    gateway_options,
    layout_options,
    process_options,
    taken,
    token_option,
    trust_option,
)
from pitviper.index.address import StoreAddress
from pitviper.proto.ports import COORDINATOR_PORT, WORKER_PORT


@click.command()
@option(
    "--coordinators",
    type=ADDRESSES,
    default="127.0.0.1",
    help="Their addresses, or a name that stands for all.",
)
@option(
    "--default-collection", metavar="NAME", help="For queries that name none.  [default: the first by name]"
)
@gateway_options
@process_options("info")
@store_option
def gateway(store: StoreAddress, **options: Any) -> None:
    """Talk to people, over MRML and HTTP."""
    from pitviper.cli.roles.gateway import GatewayOptions, run_gateway
    from pitviper.cli.roles.process import ProcessOptions

    run_gateway(taken(ProcessOptions, options), store, taken(GatewayOptions, options), **options)


@click.command()
@option(
    "--workers", type=ADDRESSES, default="127.0.0.1", help="Their addresses, or a name that stands for all."
)
@option("--port", type=PORT, default=COORDINATOR_PORT, help="0 takes any free port.")
@layout_options(default_replicas=2)
@process_options("info")
@store_option
def coordinator(store: StoreAddress, **options: Any) -> None:
    """Place shards on workers, fan queries out to them, and merge."""
    from pitviper.cli.roles.coordinator import run_coordinator
    from pitviper.cli.roles.process import ProcessOptions
    from pitviper.coordinator.workers.placement import Layout

    run_coordinator(taken(ProcessOptions, options), store, taken(Layout, options), **options)


@click.command()
@option("--port", type=PORT, default=WORKER_PORT, help="0 takes any free port.")
@option("--worker-name", metavar="NAME", help="Shards are placed by it.  [default: HOSTNAME:PORT]")
@click.option(
    "--for-server", is_flag=True, hidden=True, help="Print the port, and run until standard input closes."
)
@process_options("info")
@store_option
def worker(store: StoreAddress, **options: Any) -> None:
    """Hold shards, and score them."""
    from pitviper.cli.roles.process import ProcessOptions
    from pitviper.cli.roles.worker import run_worker

    run_worker(taken(ProcessOptions, options), store, **options)


@click.command()
@option("--server", metavar="URL", default="http://127.0.0.1:8080", help="A gateway's HTTP address.")
@option("--token", metavar="TOKEN", help="An admin's API token, if the gateway has accounts.")
@option("--coordinators", type=ADDRESSES, help="Ask a coordinator in place of a gateway.")
@token_option
@trust_option
@option("--shards", is_flag=True, help="List every shard, and not only those that lack a replica.")
@json_option
def status(**options: Any) -> None:
    """Show a running server's workers, shards and replicas."""
    from pitviper.cli.status import run_status

    run_status(**options)
