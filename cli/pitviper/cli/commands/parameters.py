"""The options that several commands share."""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pitviper.cores import CORES
from pitviper.index import GRACE_SECONDS
from pitviper.index.address import DEFAULT_CACHE, DEFAULT_CACHE_BYTES, DEFAULT_STORE, S3_SCHEME, StoreAddress
from pitviper.indexing.options import DEFAULT_FEATURES

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class _HomePath(click.Path):
    """No shell expands the `~` in a variable, or in `make run PHOTOS=~/Pictures` under zsh."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the path is empty", param, ctx)
        return Path(os.path.expanduser(value))


class _Location(click.ParamType[str]):
    name = "dir|s3://..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not (url := re.match(r"(\w+)://(.*)", str(value))):
            return str(PATH.convert(value, param, ctx))
        if url[1].lower() != "s3" or not re.fullmatch(r"[\w.-]+(/[^/]+)*/*", url[2], re.ASCII):
            self.fail("give a folder, or s3://BUCKET/PREFIX with its server in AWS_ENDPOINT_URL", param, ctx)
        return S3_SCHEME + url[2].rstrip("/")


class _Size(click.ParamType[int]):
    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not (size := re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([KMGT])(I?))?B?", value.strip().upper())):
            self.fail(f"{value!r} is not a size such as 500MB or 20GiB", param, ctx)
        return int(float(size[1]) * (1024 if size[3] else 1000) ** " KMGT".index(size[2] or " "))


class _Features(click.ParamType[tuple[str, ...]]):
    name = "list"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # A setting after the colon may be a path, whose letter case matters.
        named = (feature.strip().partition(":") for feature in value.split(",") if feature.strip())
        return tuple(name.lower() + colon + setting for name, colon, setting in named)


class _Encoding(click.ParamType[str]):
    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            "a".encode(value)
        except LookupError, ValueError:
            self.fail(f"{value!r} is not an encoding such as windows-1251, cp932 or mac-roman", param, ctx)
        return value


FEATURES = _Features()
PATH = _HomePath()
PORT = click.IntRange(0, 65535)


def option(flag: str, *names: str, **settings: Any) -> Decorator:
    variable = "PITVIPER_" + flag.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, **{"show_default": True, **settings})


def together(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(options), command)


def store_option(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets its options as one StoreAddress, `store`."""

    @option("--store", type=_Location(), default=str(DEFAULT_STORE), help="Where all indexes are kept.")
    @option("--cache", type=PATH, default=DEFAULT_CACHE, metavar="DIR", help="For copies of files on S3.")
    @option("--cache-size", type=_Size(), default=f"{DEFAULT_CACHE_BYTES // 10**9}GB", help="Its limit.")
    @functools.wraps(command)
    def with_address(*, store: str, cache: Path, cache_size: int, **others: Any) -> None:
        command(store=StoreAddress(store, cache, cache_size), **others)

    return with_address


json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
encoding_option = option(
    "--encoding", type=_Encoding(), help="The code page of tables, such as windows-1252.  [default: UTF-8]"
)
grace_option = option(
    "--grace",
    type=click.FloatRange(0, 10**9),
    metavar="SECONDS",
    help=f"Keep dead files this long.  [default: as last time, and at least {GRACE_SECONDS}]",
)
rescan_option = option(
    "--rescan",
    type=click.FloatRange(0.1),
    default=30,
    metavar="SECONDS",
    help="How often a watched folder is scanned for changes that come with no notice.",
)


indexing_options = together(
    option("--name", metavar="NAME", help="The collection's name.  [default: the folder's]"),
    option(
        "--features",
        type=FEATURES,
        default="",
        show_default=False,
        help=f"The features to add.  [default for a new collection: {','.join(DEFAULT_FEATURES)}]",
    ),
    option("--annotations", type=PATH, metavar="FILE", help="A table of paths and words about them."),
    encoding_option,
    option(
        "--follow-links/--no-follow-links",
        default=None,
        help="Index what links out of FOLDER lead to.  [default: as last time, or no]",
    ),
    option(
        "--previews/--no-previews",
        default=None,
        help="Store pictures at screen size, for gateways without FOLDER.  [default: as last time, or no]",
    ),
    option("--processes", type=click.IntRange(1), default=CORES, help="Processes that read pictures."),
    option("--ray", metavar="ADDRESS", help="Do the work on this Ray cluster: HOST:PORT, or auto."),
    option("--allow-mass-removal", is_flag=True, help="Go on although most files are gone."),
    grace_option,
)
