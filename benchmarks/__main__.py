"""Run the benchmarks, and fail if one misses its target."""

import argparse
import platform
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks import (
    browsing,
    cluster,
    concurrency,
    decoding,
    duplicates,
    features,
    http_api,
    indexing,
    latency,
    layout,
    learned,
    learned_quality,
    learning,
    load,
    memory,
    million,
    mishaps,
    objects,
    page,
    quality,
    readiness,
    recall,
    scoring,
    size,
    sparse_engine,
    updating,
)
from benchmarks.workspace import Workspace

BENCHMARKS = {
    m.__name__.split(".")[-1]: m
    for m in (
        quality,
        learning,
        browsing,
        learned_quality,
        objects,
        indexing,
        decoding,
        size,
        updating,
        scoring,
        million,
        recall,
        sparse_engine,
        load,
        memory,
        learned,
        latency,
        http_api,
        page,
        concurrency,
        layout,
        cluster,
        mishaps,
        readiness,
        features,
        duplicates,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; all by default")
    parser.add_argument("--data", type=Path, required=True, help="holds corel1k, corel5k, emoji and shapes")
    parser.add_argument("--work", type=Path, help="keeps derived pictures and indexes (25 GB) for later runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    if not (arguments.data / "corel1k").is_dir():
        parser.error(f"{arguments.data} holds no corel1k folder")
    print(f"Python {platform.python_version()} on {platform.platform()}")
    missed = 0
    with tempfile.TemporaryDirectory() as temporary:
        workspace = Workspace(arguments.data.resolve(), (arguments.work or Path(temporary)).resolve())
        for name in arguments.names or BENCHMARKS:
            print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
            before = psutil.cpu_times()
            for figure in BENCHMARKS[name].measure(workspace):
                print(figure, flush=True)
                missed += figure.missed
            _report_theft(before, psutil.cpu_times())
    sys.exit(f"\n{missed} targets missed" if missed else 0)


def _report_theft(before: tuple, after: tuple) -> None:
    """On a crowded host each wake-up of a core waits. A search has many, and a peer's one thread none."""
    if stolen := getattr(after, "steal", 0) - getattr(before, "steal", 0):
        print(f"  (other virtual machines took {stolen / (sum(after) - sum(before)):.1%} of the cores' time)")


if __name__ == "__main__":
    main()
