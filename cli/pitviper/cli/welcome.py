"""What `pitviper serve` prints once it is ready."""

import os
import shlex
import shutil
import sys

import click

from pitviper.cli.roles.gateway import Gateway
from pitviper.cli.terminal import counted
from pitviper.gateway.queries import Indexed
from pitviper.gateway.service import SearchService
from pitviper.index.address import StoreAddress
from pitviper.printable import printable


def print_welcome(
    service: SearchService,
    address: StoreAddress,
    sample: Indexed | None,
    gateway: Gateway,
    workers: int,
) -> None:
    listed = ", ".join(f"{c.name} ({counted(c.images, 'image')})" for c in service.collections())
    lines = [
        f"\nPitviper is serving {listed or 'no collections yet'} with {counted(workers, 'worker')}.",
        f"  MRML  {gateway.mrml_address}",
        f"  HTTP  {gateway.origin}",
        "\nIn another terminal, you can run:",
    ]
    if sample:
        lines.append(_command(address, "search", sample.collection, "--like", os.fsdecode(sample.path)))
    lines.append(_command(address, "index", "FOLDER"))
    lines.append(f"\nOpen {gateway.origin}/ in your browser to search. Press Ctrl-C to stop.")
    print(*lines, sep="\n", flush=True)


def _command(address: StoreAddress, *arguments: str) -> str:
    """As the user can paste it into a shell that has none of this one's settings."""
    program = [os.path.abspath(sys.argv[0])]
    if shutil.which("pitviper") == program[0]:
        program = ["pitviper"]
    elif program[0].endswith(".py"):
        program = [sys.executable, "-m", "pitviper.cli"]
    is_default = (
        click.get_current_context().get_parameter_source("store") is click.core.ParameterSource.DEFAULT
    )
    store = [] if is_default else ["--store", address.absolute]
    return "  " + printable(shlex.join([*program, *arguments, *store]))
