"""`pitviper duplicates`."""

import json
import os
import sys
from collections.abc import Sequence

from rich.console import Console
from rich.filesize import decimal
from rich.progress import Progress

from pitviper.cli.terminal import counted
from pitviper.duplicates.finder import Copy, find_duplicates
from pitviper.index.address import StoreAddress
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.printable import printable


def run_duplicates(address: StoreAddress, name: str, strictness: str, *, as_json: bool) -> None:
    snapshot = Snapshot(Store(address), name)
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Reading thumbnails", total=None)

        def show(done: int, total: int) -> None:
            if done < total:
                bar.update(task, completed=done, total=total)
            else:
                bar.remove_task(task)
                bar.add_task("Comparing", total=None)

        groups = find_duplicates(snapshot, strictness, show)
    if as_json:
        print(json.dumps({"groups": [{"images": list(map(_described, copies))} for copies in groups]}))
        return
    for copies in groups:
        print(*map(_line, copies), "", sep="\n")
    print(f"{name}: {_summary(groups, snapshot.manifest.images)}")


def _described(copy: Copy) -> dict[str, object]:
    twin = copy.identical_to and os.fsdecode(copy.identical_to)
    return {"path": os.fsdecode(copy.path), "bytes": copy.size, "identical_to": twin}


def _line(copy: Copy) -> str:
    twin = f"  (identical to {printable(copy.identical_to)})" if copy.identical_to else ""
    return f"{decimal(copy.size):>10}  {printable(copy.path)}{twin}"


def _summary(groups: Sequence[Sequence[Copy]], images: int) -> str:
    if not groups:
        return f"no copies among {counted(images, 'image')}"
    spare = [copy.size for copies in groups for copy in copies[1:]]
    return (
        f"{counted(len(groups), 'group')} among {counted(images, 'image')}; "
        f"{decimal(sum(spare))} in {counted(len(spare), 'file')} besides the first of each"
    )
