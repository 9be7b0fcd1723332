"""The folder of `pitviper serve FOLDER`: indexed first, and then watched by a child process."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from pitviper.cli.children import Child
from pitviper.cli.indexing import run_index
from pitviper.errors import FolderUnavailable
from pitviper.indexing.indexer import Indexer
from pitviper.printable import printable

_SECONDS_TO_SAVE = 10
_log = logging.getLogger(__name__)


def index_before_serving(indexer: Indexer) -> None:
    try:
        run_index(indexer)
    except FolderUnavailable as error:
        # Searching needs the store alone, and a server may well start before a drive is mounted.
        if not indexer.store.holds(indexer.collection):
            raise
        _log.warning("%s; %s is served as it was", printable(str(error)), indexer.collection)


@contextmanager
def watching(indexer: Indexer, rescan_seconds: float) -> Iterator[None]:
    options = indexer.options
    arguments = [
        "index",
        "--for-server",
        *indexer.store.address.arguments,
        f"--name={indexer.collection}",
        f"--processes={options.processes}",
        f"--rescan={rescan_seconds}",
        *([f"--annotations={options.annotations}"] if options.annotations else []),
        *([f"--encoding={options.encoding}"] if options.encoding else []),
        *([] if options.grace is None else [f"--grace={options.grace}"]),
        *([f"--ray={options.ray}"] if options.ray else []),
        "--",
        str(indexer.folder),
    ]
    child = Child(arguments)
    child.keep_running(f"the watcher of {printable(str(indexer.folder))}", arguments)
    try:
        yield
    finally:
        child.close(_SECONDS_TO_SAVE)
