"""`pitviper index`: a progress bar, and then a report."""

import json
import os
import time
from pathlib import Path

from rich import progress
from rich.console import Console

from pitviper.cli.terminal import counted
from pitviper.errors import InvalidRequest
from pitviper.index.indexer import IndexOptions, IndexReport, index_folder
from pitviper.index.scan import describe_skipped
from pitviper.index.store import Store
from pitviper.printable import printable

_SECONDS_BETWEEN_LOG_LINES = 10


def run_index(
    store: Path,
    folder: Path,
    *,
    name: str | None,
    features: str,
    processes: int,
    allow_mass_removal: bool,
    as_json: bool = False,
) -> str:
    """Returns the collection's name."""
    names = features.replace(",", " ").lower().split()
    if not names:
        raise InvalidRequest("--features names no features")
    started = time.monotonic()
    report = _index_with_progress(
        Store(store), folder, IndexOptions(name, names, processes, allow_mass_removal)
    )
    if as_json:
        _print_json(report)
    else:
        _print_report(report, time.monotonic() - started)
    if report.failed and not Store(store).latest_generation(report.collection):
        raise InvalidRequest(f"none of the pictures in {folder} could be read")
    return report.collection


def _index_with_progress(store: Store, folder: Path, options: IndexOptions) -> IndexReport:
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
        if console.is_terminal:
            bar.update(task, description="Indexing", completed=done, total=total)
        elif time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES:
            console.print(f"Indexing: {done:,} of {total:,}")
            last_line = time.monotonic()

    with bar:
        return index_folder(store, folder, options, show)


def _counts(report: IndexReport) -> dict[str, int]:
    return {
        "added": report.added,
        "unchanged": report.unchanged,
        "moved": report.moved,
        "removed": report.removed,
    }


def _print_json(report: IndexReport) -> None:
    failed = [{"path": os.fsdecode(path), "reason": reason} for path, reason in report.failed]
    print(
        json.dumps(
            {"collection": report.collection, **_counts(report), "failed": failed, "skipped": report.skipped}
        )
    )


def _print_report(report: IndexReport, seconds: float) -> None:
    if report.failed:
        print(f"Could not read {counted(len(report.failed), 'file')}:")
        for path, reason in report.failed:
            print(f"  {printable(path)}: {printable(reason)}")
    if report.skipped:
        print(f"Skipped: {printable(describe_skipped(report.skipped))}")
    counts = (_counts(report) | {"failed": len(report.failed)}).items()
    summary = ", ".join(f"{count:,} {what}" for what, count in counts if count)
    print(f"Indexed {report.collection} in {seconds:.1f} s: {summary or 'no images'}", flush=True)
