"""Every feature through each interface that offers it, at two sizes, with default features and captions."""

import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.features.annotated import annotated, link_copy, rescan_command
from benchmarks.features.asks import Ask, Inventor
from benchmarks.features.cases import READING, SEARCHING, WRITING, Case
from benchmarks.features.interfaces import Call, Command, Http, Mrml, Python
from benchmarks.figure import Figure
from benchmarks.workspace import LARGE, Workspace
from pitviper.client import Client
from tests.support.processes import Server, run

Cell = tuple[str, str]
"""A feature and an interface."""

INTERFACES = "command", "MRML", "HTTP", "client"
SMALL, TAUGHT_SEARCHES = 1000, 100
_ROUNDS, _WRITING_ROUNDS = 15, 7


def measure(workspace: Workspace) -> Iterator[Figure]:
    """`indexing`, `updating` and `duplicates` time the jobs that read a whole collection."""
    small, large = (
        dict(_times(workspace, f)) for f in (workspace.data / "corel1k", workspace.derived(LARGE))
    )
    print(f"\nMedian ms at {SMALL:,} / {LARGE:,} images. A command is run once, and includes its start-up.\n")
    print(_table(small, large), end="\n\n", flush=True)
    worst = max(small, key=lambda cell: large[cell] / small[cell])
    growth = large[worst] / small[worst]
    yield Figure("the steepest growth: times", growth, ", ".join(worst), at_most=LARGE / SMALL)


def _times(workspace: Workspace, folder: Path) -> Iterator[tuple[Cell, float]]:
    original, name = annotated(workspace, folder), folder.name
    with tempfile.TemporaryDirectory(dir=workspace.work) as scratch:
        link_copy(original, store := Path(scratch) / "store")
        new = Inventor(folder, sorted(workspace.data.glob("emoji/*/*")), Path(scratch))
        command = Command(store, name)
        rescan = partial(
            subprocess.run, rescan_command(workspace, folder, store), check=True, capture_output=True
        )
        with Server(store, "--learn-every", 0) as server:
            teach(server, new)
            server.process.terminate()  # It writes its log out first.
            server.process.wait()
        for label, call in {
            "`--help`": partial(run, "--help", check=True),
            "`collections`": command.command("collections"),
            # The copy has no receipt for the table, so the first run compares every row.
            "rescan, checking its table": rescan,
            "rescan, with a table that it knows": rescan,
            f"learn from {TAUGHT_SEARCHES} searches": command.command("learn", "update"),
        }.items():
            yield (label, "command"), _seconds(call)
        yield from _medians(SEARCHING, {"command": command}, new, 1)
        with Server(store) as server, Client(server.origin) as client:
            served = {"MRML": Mrml(server, name), "HTTP": Http(server, name), "client": Python(client, name)}
            yield from _medians(READING, served, new, _ROUNDS)
            yield from _medians(WRITING, served, new, _WRITING_ROUNDS)


def teach(server: Server, new: Inventor) -> None:
    """Two users, since a shared scope takes nothing from one alone."""
    users = [Mrml(server, new.collection, user) for user in ("ann", "bob")]
    for _ in range(TAUGHT_SEARCHES // len(users)):
        ask = Ask(new.images(4), new.images(4))
        for user in users:
            user.search(ask)()


def _medians(
    cases: Mapping[str, Case], interfaces: Mapping[str, object], new: Inventor, rounds: int
) -> Iterator[tuple[Cell, float]]:
    for label, case in cases.items():
        offering = {
            name: interface for name, interface in interfaces.items() if hasattr(interface, case.method)
        }
        # In turns, so that no interface has a calmer machine or warmer caches than another.
        turns = [[_seconds(case.prepare(each, new)) for each in offering.values()] for _ in range(rounds)]
        for name, seconds in zip(offering, zip(*turns, strict=True), strict=True):
            yield (label, name), median(seconds)


def _seconds(call: Call) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def _table(*sizes: Mapping[Cell, float]) -> str:
    def text(cell: Cell) -> str:
        times = (1000 * size[cell] for size in sizes if cell in size)
        return " / ".join(f"{ms:.1f}" if ms < 10 else f"{ms:,.0f}" for ms in times)

    labels = dict.fromkeys(label for label, _ in sizes[0])
    rows = [("feature", *INTERFACES), *((label, *(text((label, i)) for i in INTERFACES)) for label in labels)]
    rows.insert(1, ("---",) * len(rows[0]))
    return "\n".join(f"| {first:30} | {' | '.join(f'{c:>14}' for c in cells)} |" for first, *cells in rows)
