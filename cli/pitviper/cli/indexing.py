"""`pitviper index`: once with a progress bar, or for as long as the folder changes."""

import logging
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from pitviper.cli.index_report import print_json, print_report
from pitviper.errors import InvalidRequest, PitviperError
from pitviper.index.address import StoreAddress
from pitviper.index.store import Store
from pitviper.indexing.indexer import Indexer, IndexReport
from pitviper.indexing.options import IndexOptions
from pitviper.printable import printable

_SECONDS_BETWEEN_LOG_LINES = 10
_log = logging.getLogger(__name__)


def indexer_for(store: StoreAddress, folder: Path, **options: Any) -> Indexer:
    return Indexer(Store(store), folder, IndexOptions(**options))


def run_index(indexer: Indexer, *, as_json: bool = False) -> None:
    started = time.monotonic()
    report = _index_with_progress(indexer)
    _print(report, started, as_json)
    if report.failed and not indexer.store.holds(report.collection):
        raise InvalidRequest(f"none of the pictures in {indexer.folder} could be read")


def keep_indexing(indexer: Indexer, rescan_seconds: float, *, as_json: bool, is_reported: bool) -> None:
    """Reports only what is new. With `is_reported`, the user has seen the folder's failures already."""
    from pitviper.indexing.watching import occasions

    store, collection = indexer.store, indexer.collection
    last: IndexReport | None = None
    last_error, existed = "", store.holds(collection)
    for _ in occasions(indexer.folder, store.root, indexer.options.annotations, rescan_seconds):
        started = time.monotonic()
        if last or is_reported:
            # That was said of the folder as it was then, and a drive may drop out at any time.
            indexer.options = replace(indexer.options, allow_mass_removal=False)
        try:
            if existed and not store.holds(collection):
                _log.warning("collection %r was removed, so its folder is no longer watched", collection)
                return
            report = indexer.run() if last or is_reported else _index_with_progress(indexer)
        except PitviperError as error:
            # A drive may come back, and a disk may get room.
            if str(error) != last_error:
                _log.warning("%s", printable(last_error := str(error)))
            continue
        news = report.since(last or report) if last or is_reported else report
        if news.has_news or not (last or is_reported):
            _print(news, started, as_json)
        last, last_error, existed = report, "", store.holds(collection)


def _print(report: IndexReport, started: float, as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        print_report(report, time.monotonic() - started)


def _index_with_progress(indexer: Indexer) -> IndexReport:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, highlight=False)
    columns = (progress.TextColumn("{task.description}"), progress.BarColumn(), progress.MofNCompleteColumn())
    bar = progress.Progress(
        *columns,
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task = bar.add_task("Looking for pictures", total=None)
    last_line = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal last_line
        if not bar.disable:
            bar.update(task, description="Indexing", completed=done, total=total)
        elif time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES:
            console.print(f"Indexing: {done:,} of {total:,}")
            last_line = time.monotonic()

    with bar:
        return indexer.run(show)
