"""CPU per image of the whole `index` command, all its processes, against Pillow's decode and resize."""

import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from PIL import Image

from benchmarks.figure import Figure
from benchmarks.workspace import Workspace, index_command

ROUNDS = 5
# Enough to give every process a batch, and so to start it.
START_UP_IMAGES = 64


def measure(workspace: Workspace) -> Iterator[Figure]:
    for name, target in (("corel1k", 4), ("corel5k", None), ("emoji", None), ("shapes", None)):
        folder = workspace.data / name
        paths = sorted(folder.glob("*/*"))
        with tempfile.TemporaryDirectory() as few:
            for number, path in enumerate(paths[:START_UP_IMAGES]):
                shutil.copy(path, Path(few) / f"{number}{path.suffix}")
            rounds = [(_index_cpu(folder), _index_cpu(Path(few)), _pillow_cpu(paths)) for _ in range(ROUNDS)]
        whole, start_up, pillow = map(median, zip(*rounds, strict=True))
        ours = (whole - start_up) / (len(paths) - START_UP_IMAGES)
        detail = f"{ours * 1e3:.2f} ms against {pillow * 1e3:.2f} ms; start-up {start_up:.1f} s of CPU"
        yield Figure(f"{name}: times Pillow", ours / pillow, detail, at_most=target)


def _index_cpu(folder: Path) -> float:
    with tempfile.TemporaryDirectory() as store:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(index_command(folder, Path(store)), check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _pillow_cpu(paths: list[Path]) -> float:
    started = time.process_time()
    for path in paths:
        with Image.open(path) as image:
            image.draft("RGB", (256, 256))
            (image if image.mode == "RGB" else image.convert("RGB")).resize(
                (256, 256), Image.Resampling.BILINEAR
            )
    return (time.process_time() - started) / len(paths)
