"""The options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import platformdirs

from pitviper.cores import CORES

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class _HomePath(click.Path):
    """No shell expands the `~` in a variable, or in `make run PHOTOS=~/Pictures` under zsh."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the path is empty", param, ctx)
        return Path(os.path.expanduser(value))


PATH = _HomePath()
PORT = click.IntRange(0, 65535)


def option(flag: str, *names: str, **settings: Any) -> Decorator:
    variable = "PITVIPER_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, **{"show_default": True, **settings})


store_option = option(
    "--store",
    type=PATH,
    default=platformdirs.user_data_path("pitviper"),
    help="The folder that holds all indexes.",
)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")


def indexing_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        option("--name", metavar="NAME", help="The collection's name.  [default: the folder's]"),
        option("--features", metavar="LIST", default="viper", help="The features to extract."),
        option("--processes", type=click.IntRange(1), default=CORES, help="Processes that read pictures."),
        option("--allow-mass-removal", is_flag=True, help="Go on although most files are gone."),
    ]
    for decorate in reversed(options):
        command = decorate(command)
    return command
