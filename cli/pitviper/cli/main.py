"""The entry point: sets up the process, runs a command, and turns its failure into one line."""

import io
import logging
import os
import resource
import signal
import sys
from contextlib import suppress

import click

from pitviper.cli.commands.bench import bench
from pitviper.cli.commands.cluster import coordinator, gateway, status, worker
from pitviper.cli.commands.collection import check, collections, index, remove
from pitviper.cli.commands.duplicates import duplicates
from pitviper.cli.commands.learn import learn
from pitviper.cli.commands.log import log
from pitviper.cli.commands.search import search
from pitviper.cli.commands.serve import serve
from pitviper.cli.commands.users import users
from pitviper.cli.python_gc import spare_start_and_end
from pitviper.errors import PitviperError
from pitviper.printable import printable


@click.group(
    commands=[
        index,
        serve,
        search,
        collections,
        remove,
        check,
        duplicates,
        bench,
        log,
        learn,
        users,
        status,
        gateway,
        coordinator,
        worker,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="pitviper", prog_name="pitviper")
def pitviper() -> None:
    """Search folders of pictures by example and by words.

    Every option is also an environment variable: --mrml-port is PITVIPER_MRML_PORT.
    """


def main() -> None:
    spare_start_and_end()
    # This handler looks up standard error anew each time, so it can print above a progress bar.
    if logging.lastResort:
        logging.lastResort.setFormatter(logging.Formatter("pitviper: %(message)s"))
    # A name must not end a command whose terminal lacks one of its letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # These unwind the stack, which saves work and stops the children. `nohup` keeps its effect.
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    for stop in (signal.SIGINT, signal.SIGTERM, *hang_up):
        signal.signal(stop, signal.default_int_handler)
    # Nothing here uses BLAS, whose threads would spin through each process's start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # gRPC would print each failure itself, beside the line that explains it.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Pydantic would read a file of every installed package to look for its plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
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
