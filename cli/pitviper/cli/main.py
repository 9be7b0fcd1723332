"""The commands and their options. Each imports its work when it runs, so that `--help` is instant."""

import gc
import logging
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import platformdirs

from pitviper.errors import PitviperError
from pitviper.printable import printable

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class _HomePath(click.Path):
    """No shell expands the `~` in a variable, or in `make run PHOTOS=~/Pictures` under zsh."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the path is empty", param, ctx)
        return Path(os.path.expanduser(value))


_PATH = _HomePath()
_PORT = click.IntRange(0, 65535)
_DEFAULT_STORE = platformdirs.user_data_path("pitviper")
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _option(flag: str, *names: str, **settings: Any) -> Decorator:
    variable = "PITVIPER_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, **{"show_default": True, **settings})


_store = _option("--store", type=_PATH, default=_DEFAULT_STORE, help="The folder that holds all indexes.")
_json = _option("--json", "as_json", is_flag=True, help="Print JSON.")
_name = _option("--name", metavar="NAME", help="The collection's name.  [default: the folder's]")
_features = _option("--features", metavar="LIST", default="viper", help="The features to extract.")
_mass_removal = _option("--allow-mass-removal", is_flag=True, help="Go on although most files are gone.")
_processes = _option(
    "--processes", type=click.IntRange(1), default=_CORES, help="Processes that read pictures."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="pitviper", prog_name="pitviper")
def pitviper() -> None:
    """Search folders of pictures by example.

    Every option is also an environment variable: --mrml-port is PITVIPER_MRML_PORT.
    """


@pitviper.command()
@click.argument("folder", type=_PATH)
@_name
@_features
@_processes
@_mass_removal
@_store
@_json
def index(folder: Path, store: Path, as_json: bool, **options: Any) -> None:
    """Make a collection from FOLDER, or bring it up to date."""
    from pitviper.cli.indexing import run_index

    run_index(store, folder, as_json=as_json, **options)


@pitviper.command()
@click.argument("folder", type=_PATH, required=False)
@_option("--demo", is_flag=True, help="In place of FOLDER, use sample pictures from scikit-image.")
@_name
@_features
@_processes
@_mass_removal
@_option("--workers", type=click.IntRange(1), default=min(_CORES, 4), help="Processes that score queries.")
@_option("--mrml-port", type=_PORT, default=12789, help="0 takes any free port.")
@_option("--http-port", type=_PORT, default=8080, help="0 takes any free port.")
@_store
def serve(folder: Path | None, demo: bool, store: Path, **options: Any) -> None:
    """Serve all collections over MRML and HTTP, after indexing FOLDER."""
    from pitviper.cli.serving import run_serve

    if folder and demo:
        raise click.UsageError("give FOLDER or --demo, not both")
    run_serve(store, folder, demo=demo, **options)


@pitviper.command()
@click.argument("name")
@_option("--like", type=click.Path(readable=False), multiple=True, metavar="IMAGE", help="A good example.")
@_option("--unlike", type=click.Path(readable=False), multiple=True, metavar="IMAGE", help="A bad example.")
@_option("--algorithm", metavar="ID", help="adefault or viper.  [default: adefault]")
@_option("--top", type=int, metavar="K", help="How many results, up to 10,000.  [default: 20]")
@_option("--exact", is_flag=True, help="Score every image.")
@_store
@_json
def search(
    name: str, like: tuple[str, ...], unlike: tuple[str, ...], store: Path, as_json: bool, **options: Any
) -> None:
    """Find images in the collection NAME. It needs no running server.

    IMAGE is any picture file, or a path as results show it. --like and --unlike may be repeated.
    With neither, the results are a random sample.
    """
    from pitviper.cli.searching import run_search

    run_search(store, name, like, unlike, options, as_json=as_json)


@pitviper.command()
@_store
@_json
def collections(store: Path, as_json: bool) -> None:
    """List the collections in the store."""
    from pitviper.cli.listing import run_collections

    run_collections(store, as_json=as_json)


@pitviper.command(hidden=True)
@_option("--port", type=_PORT, default=0)
@_store
def worker(store: Path, port: int) -> None:
    """One worker, as `serve` starts it. It prints its port, and runs until its input closes."""
    from pitviper.index.store import Store
    from pitviper.worker.server import start_worker

    server, port = start_worker(Store(store), port)
    gc.freeze()  # Collections would otherwise walk all that Numba has loaded, in mid-query.
    print(port, flush=True)
    sys.stdin.buffer.read()
    server.stop(grace=None).wait()


def main() -> None:
    # This handler looks up standard error anew each time, so it can print above a progress bar.
    if logging.lastResort:
        logging.lastResort.setFormatter(logging.Formatter("pitviper: %(message)s"))
    # These unwind the stack, which saves work and stops the children. `nohup` keeps its effect.
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    for stop in (signal.SIGINT, signal.SIGTERM, *hang_up):
        signal.signal(stop, signal.default_int_handler)
    # Nothing here uses BLAS, whose threads would spin through each process's start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _allow_many_open_files()
    try:
        pitviper(prog_name="pitviper", standalone_mode=False)
    except click.Abort:
        sys.exit(128 + signal.SIGINT)
    except click.exceptions.NoArgsIsHelpError as error:
        print(error.format_message())
    except click.UsageError as error:
        sys.exit(f"pitviper: {printable(error.format_message())}")
    except (PitviperError, OSError) as error:
        sys.exit(f"pitviper: {printable(str(error))}")


def _allow_many_open_files() -> None:
    # Each mapped file of the index holds a descriptor, and the usual soft limit is 256 or 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = 10_240 if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
