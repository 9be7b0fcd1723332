"""The options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import platformdirs

from pitviper.cores import CORES
from pitviper.index.options import DEFAULT_FEATURES, GRACE_SECONDS

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class _HomePath(click.Path):
    """No shell expands the `~` in a variable, or in `make run PHOTOS=~/Pictures` under zsh."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the path is empty", param, ctx)
        return Path(os.path.expanduser(value))


class _Features(click.ParamType[tuple[str, ...]]):
    name = "list"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # A setting after the colon may be a path, whose letter case matters.
        named = (feature.strip().partition(":") for feature in value.split(",") if feature.strip())
        return tuple(name.lower() + colon + setting for name, colon, setting in named)


FEATURES = _Features()
PATH = _HomePath()
PORT = click.IntRange(0, 65535)


def option(flag: str, *names: str, **settings: Any) -> Decorator:
    variable = "PITVIPER_" + flag.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, **{"show_default": True, **settings})


store_option = option(
    "--store",
    type=PATH,
    default=platformdirs.user_data_path("pitviper"),
    help="The folder that holds all indexes.",
)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
grace_option = option(
    "--grace",
    type=click.FloatRange(0),
    default=GRACE_SECONDS,
    metavar="SECONDS",
    help="Keep dead files this long.",
)
rescan_option = option(
    "--rescan",
    type=click.FloatRange(0.1),
    default=30,
    metavar="SECONDS",
    help="How often a watched folder is scanned for changes that come with no notice.",
)


def indexing_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        option("--name", metavar="NAME", help="The collection's name.  [default: the folder's]"),
        option(
            "--features",
            type=FEATURES,
            default="",
            show_default=False,
            help=f"The features to add.  [default for a new collection: {','.join(DEFAULT_FEATURES)}]",
        ),
        option("--annotations", type=PATH, metavar="FILE", help="A table of paths and words about them."),
        option(
            "--follow-links/--no-follow-links",
            default=None,
            help="Index what links out of FOLDER lead to.  [default: as last time, or no]",
        ),
        option("--processes", type=click.IntRange(1), default=CORES, help="Processes that read pictures."),
        option("--allow-mass-removal", is_flag=True, help="Go on although most files are gone."),
        grace_option,
    ]
    for decorate in reversed(options):
        command = decorate(command)
    return command
