"""Bytes on disk, and the indexer's memory and speed, as the folder grows."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.figure import Figure
from benchmarks.workspace import LARGE, Workspace, index_command


def measure(workspace: Workspace) -> Iterator[Figure]:
    for count in (20_000, 100_000, LARGE):
        folder = workspace.derived(count)
        with tempfile.TemporaryDirectory(dir=workspace.work) as store:
            started = time.perf_counter()
            peak = _peak_memory(index_command(folder, Path(store)))
            rate = count / (time.perf_counter() - started)
            sizes = {path: path.stat().st_size for path in Path(store).rglob("*") if path.is_file()}
        thumbnails = sum(size for path, size in sizes.items() if path.suffix == ".thumbnails")
        yield Figure(
            f"{count:,} images: KB each, without thumbnails",
            (sum(sizes.values()) - thumbnails) / count / 1e3,
            f"thumbnails {thumbnails / count / 1e3:.1f} KB",
            at_most=4.5 if count == 100_000 else None,
        )
        detail = f"{rate:,.0f} images a second on {os.cpu_count()} cores"
        yield Figure(f"{count:,} images: peak MB of the main process", round(peak / 1e6), detail)


def _peak_memory(command: list[str]) -> int:
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak
