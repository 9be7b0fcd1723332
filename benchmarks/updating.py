"""Keeping 100,000 images current: a rescan against a bare walk, then each kind of change."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.figure import Figure
from benchmarks.timing import seconds_of
from benchmarks.workspace import Workspace
from pitviper.index.store import Store
from pitviper.indexing.indexer import index_folder
from pitviper.indexing.options import IndexOptions
from tests.support.mrml import results
from tests.support.processes import Server, run, wait_for

IMAGES = 100_000
ROUNDS = 7


def measure(workspace: Workspace) -> Iterator[Figure]:
    original = workspace.derived(IMAGES)
    indexed = workspace.indexed(original).root
    rounds = [
        (
            seconds_of(lambda: index_folder(Store(indexed), original, IndexOptions())),
            seconds_of(lambda: _walk(original)),
        )
        for _ in range(ROUNDS)
    ]
    ours, walk = map(median, zip(*rounds, strict=True))
    yield Figure("a rescan: times a bare walk", ours / walk, f"{ours:.2f} s against {walk:.2f} s", at_most=3)
    with tempfile.TemporaryDirectory(dir=workspace.work) as temporary:
        # Hard links, because no file of either changes in place.
        folder = shutil.copytree(original, Path(temporary) / original.name, copy_function=os.link)
        store = shutil.copytree(indexed, Path(temporary) / "store", copy_function=os.link)
        yield from _changes(folder, store, workspace.data)


def _changes(folder: Path, store: Path, data: Path) -> Iterator[Figure]:
    def command(label: str, *arguments: object) -> Figure:
        return Figure(
            f"{label}: seconds", round(seconds_of(lambda: run(*arguments, "--store", store, check=True)), 2)
        )

    index, pictures = ("index", folder, "--name", folder.name), sorted(folder.glob("*/*"))
    newcomers = sorted(data.glob("shapes/*/*"))
    run(*index, "--store", store, check=True)
    yield command("nothing new", *index)
    shutil.copy(newcomers.pop(), folder)
    pictures.pop().rename(folder / "moved.jpg")
    pictures.pop().unlink()
    yield command("1 added, 1 moved, 1 deleted", *index)
    table = store.with_name("table.csv")
    rows = (
        f"{path.relative_to(folder)},view {n} of the {path.parent.name} series\n"
        for n, path in enumerate(pictures)
    )
    table.write_text("path,caption\n" + "".join(rows))
    yield command("a table that annotates all", *index, "--annotations", table)
    yield command("the same table again", *index, "--annotations", table)
    yield command("check", "check")
    with Server(store, folder) as server:
        delays = [_seconds_until_served(server, newcomers.pop(), folder / f"new {n}") for n in range(5)]
    yield Figure("a new file is served: seconds", round(median(delays), 1))


def _seconds_until_served(server: Server, picture: Path, subfolder: Path) -> float:
    query = f'<mrml><query-step><pv-folder path="{subfolder.name}"/></query-step></mrml>'
    subfolder.mkdir()
    shutil.copy(picture, subfolder)
    return seconds_of(lambda: wait_for(lambda: results(server.ask(query))))


def _walk(folder: Path | str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                _walk(entry.path)
            else:
                entry.stat()
