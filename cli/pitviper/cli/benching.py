"""`pitviper bench`."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from rich.console import Console
from rich.progress import track

from pitviper.bench import tables
from pitviper.bench.cases import Case
from pitviper.bench.report import html_report
from pitviper.bench.results import Results
from pitviper.bench.simulation import Protocol
from pitviper.bench.suite import Material, run_suite
from pitviper.bench.systems import systems_of
from pitviper.cli.terminal import counted, print_table, tell
from pitviper.errors import InvalidRequest
from pitviper.printable import printable


def run_bench(
    servers: Sequence[str],
    *,
    collection: str,
    algorithms: Sequence[str],
    judgments: Sequence[Path],
    queries: Path | None,
    encoding: str | None,
    every: int | None,
    rounds: int,
    marked: int,
    depth: int,
    timeout: float,
    report: Path | None,
    runs: Path | None,
    as_json: bool,
) -> None:
    if report and (report.is_dir() or not report.parent.is_dir()):
        raise InvalidRequest(f"--report must name a file in a folder that exists, not {report}")
    if runs and runs.exists() and not runs.is_dir():
        raise InvalidRequest(f"--runs must name a folder, and {runs} is a file")
    told: list[str] = []

    def watch(cases: Sequence[Case], notices: Sequence[str]) -> Iterable[Case]:
        # Before the wait, so that a run on the wrong judgments can be stopped.
        told.extend(notices)
        tell(*notices)
        return track(
            cases, "Searching", console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
        )

    systems = systems_of(servers, collection, algorithms)
    material = Material(judgments, queries, encoding, every)
    results = run_suite(systems, material, Protocol(rounds, marked, depth), timeout, runs, watch)
    tell(*results.notices[len(told) :])
    if as_json:
        print(json.dumps(asdict(results)))
    else:
        _print(results)
    if report:
        report.write_bytes(html_report(results))


def _print(results: Results) -> None:
    searched = (f"{s.collection} on {s.server}: {counted(s.images, 'image')}" for s in results.systems)
    print(*map(printable, (*dict.fromkeys(searched), tables.method(results))), "", sep="\n")
    headings = ["round", "system", *tables.headings(results)]
    rows = [
        [str(turn), printable(system.label), *tables.cells(results, system.rounds[turn])]
        for turn in range(results.protocol.rounds + 1)
        for system in results.systems
    ]
    print_table(headings, "><".ljust(len(headings), ">"), rows)
    if tables.is_compared(results):
        print("\n* differs from the first system: p < 0.05 in a paired t-test, after Holm's correction.")
