"""CPU per image of the whole `index` command, all its processes, against Pillow's decode and resize."""

import resource
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from PIL import Image

from benchmarks.figure import Figure
from benchmarks.workspace import Workspace, index_command

ROUNDS = 3
# A set is repeated up to this size, so that the noise in start-up time does not show.
IMAGES = 10_000
# Enough to give every process a batch, and so to start it.
START_UP_IMAGES = 64


def measure(workspace: Workspace) -> Iterator[Figure]:
    for name, target in (("corel1k", 4), ("corel5k", None), ("emoji", None), ("shapes", None)):
        originals = sorted((workspace.data / name).glob("*/*"))
        with tempfile.TemporaryDirectory() as temporary:
            many, few = Path(temporary) / "many", Path(temporary) / "few"
            paths = _copy(originals, many, IMAGES)
            _copy(originals, few, START_UP_IMAGES)
            rounds = [(index_cpu(many), index_cpu(few), _pillow_cpu(paths)) for _ in range(ROUNDS)]
        whole, start_up, pillow = map(median, zip(*rounds, strict=True))
        ours = (whole - start_up) / (IMAGES - START_UP_IMAGES)
        detail = f"{ours * 1e3:.2f} ms against {pillow * 1e3:.2f} ms; start-up {start_up:.1f} s of CPU"
        yield Figure(f"{name}: times Pillow", ours / pillow, detail, at_most=target)


def _copy(originals: list[Path], folder: Path, count: int) -> list[Path]:
    folder.mkdir()
    repeated = enumerate(islice(cycle(originals), count))
    return [shutil.copyfile(path, folder / f"{number}{path.suffix}") for number, path in repeated]


def index_cpu(folder: Path) -> float:
    with tempfile.TemporaryDirectory() as store:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(index_command(folder, Path(store)), check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _pillow_cpu(paths: list[Path]) -> float:
    warnings.filterwarnings("ignore", "Palette images with Transparency")
    started = time.process_time()
    for path in paths:
        with Image.open(path) as image:
            image.draft("RGB", (256, 256))
            (image if image.mode == "RGB" else image.convert("RGB")).resize(
                (256, 256), Image.Resampling.BILINEAR
            )
    return (time.process_time() - started) / len(paths)
