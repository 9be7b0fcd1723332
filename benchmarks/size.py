"""Bytes on disk, and the indexer's memory and speed, as the folder grows."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

from benchmarks.figure import Figure
from benchmarks.workspace import Workspace, index_command


def measure(workspace: Workspace) -> Iterator[Figure]:
    peaks = {}
    for count in (10_000, 100_000):
        folder = workspace.derived(count)
        store = workspace.store_of(folder)
        shutil.rmtree(store, ignore_errors=True)
        started = time.perf_counter()
        peaks[count], child = _peak_memory(index_command(folder, store))
        rate = count / (time.perf_counter() - started)
        sizes = {path: path.stat().st_size for path in store.rglob("*") if path.is_file()}
        thumbnails = sum(size for path, size in sizes.items() if path.suffix == ".thumbnails")
        yield Figure(
            f"{count:,} images: KB each, without thumbnails",
            (sum(sizes.values()) - thumbnails) / count / 1e3,
            f"thumbnails {thumbnails / count / 1e3:.1f} KB",
            at_most=4.5 if count == 100_000 else None,
        )
        detail = f"a decoder {child / 1e6:.0f} MB; {rate:,.0f} images a second on {os.cpu_count()} cores"
        yield Figure(
            f"{count:,} images: peak MB of the main process", round(peaks[count] / 1e6), detail, at_most=1000
        )
    yield Figure("peak memory at 100,000 over that at 10,000", peaks[100_000] / peaks[10_000], at_most=1.25)


def _peak_memory(command: list[str]) -> tuple[int, int]:
    """Of the command's own process, and of its largest child."""
    own = child = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                child = max([child, *(other.memory_info().rss for other in process.children())])
                for _ in range(25):
                    own = max(own, process.memory_info().rss)
                    time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return own, child
