"""How well and how fast copies are found."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from statistics import mean

from PIL import Image

from benchmarks.edits import EDITS, save_edited
from benchmarks.figure import Figure
from benchmarks.workspace import Workspace
from pitviper.duplicates.finder import find_duplicates
from pitviper.duplicates.strictness import DEFAULT_STRICTNESS, TOLERANCES
from pitviper.index.snapshot import Snapshot
from tests.support.processes import COMMAND

# The constants were tuned on edits from seed 1.
SEED = 2
# Two classes of corel1k are discs of corel5k, in the same order: its 734 is 113034 there, in another scan.
_DISCS = {1: 384_000, 7: 113_000}

Pair = tuple[str, str]


def measure(workspace: Workspace) -> Iterator[Figure]:
    yield from quality(workspace)
    for count in (10_000, 100_000):
        folder = workspace.derived(count)
        yield from speed(workspace.indexed(folder).root, folder.name, count)


def quality(workspace: Workspace) -> Iterator[Figure]:
    folder = workspace.work / f"copies-{SEED}"
    if not folder.exists():
        _hide_edits(workspace.data, folder)
    snapshot = Snapshot(workspace.indexed(folder), folder.name)
    families = defaultdict(list)
    for name in sorted(os.listdir(folder)):
        families[_photograph(name)].append(name)
    true = {pair for family in families.values() for pair in combinations(family, 2)}
    seeded = {pair for pair in true if pair[1].startswith("1k")}
    rescanned = {pair for pair in true - seeded if _edit(pair[0]) == "original"}
    for strictness in TOLERANCES:
        groups = find_duplicates(snapshot, strictness)
        found = {pair for g in groups for pair in combinations(sorted(c.path.decode() for c in g), 2)}
        target = 0.95 if strictness == DEFAULT_STRICTNESS else None
        detail = f"{len(found):,} pairs; {_share(found, seeded):.3f} if only seeded pairs were true"
        yield Figure(f"{strictness}: pair precision", _share(found, true), detail, at_least=target)
        yield Figure(
            f"{strictness}: pair recall", _share(seeded, found), f"of {len(seeded):,}", at_least=target
        )
        yield Figure("  of the scans that the sets share", _share(rescanned, found), f"of {len(rescanned)}")
        for kind in EDITS:
            edited = {pair for pair in seeded if set(map(_edit, pair)) == {"original", kind}}
            yield Figure(f"  {kind}, with its original", _share(edited, found), f"of {len(edited)}")


def speed(store: Path, name: str, count: int) -> Iterator[Figure]:
    started = time.perf_counter()
    command = [*COMMAND, "duplicates", name, "--json", "--store", str(store)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        groups = json.load(process.stdout)["groups"]
        usage = os.wait4(process.pid, 0)[2]
    seconds, peak = time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    detail = f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU; {peak / 1e6:.0f} MB; {len(groups):,} groups"
    yield Figure(f"{count:,} images: seconds", seconds, detail, at_most=60)


def _hide_edits(data: Path, folder: Path) -> None:
    """Both Corel sets, and two edits of each picture of corel1k."""
    chance, unfinished = random.Random(SEED), folder.with_suffix(".unfinished")
    unfinished.mkdir(parents=True, exist_ok=True)
    for path in sorted(data.glob("corel5k/*/*.jpeg")):
        shutil.copyfile(path, unfinished / f"5k-{path.stem}-original.jpg")
    for path in sorted(data.glob("corel1k/*/*.jpg")):
        shutil.copyfile(path, unfinished / f"1k-{path.stem}-original.jpg")
        with Image.open(path) as image:
            for kind in chance.sample(list(EDITS), 2):
                save_edited(image.convert("RGB"), kind, chance, unfinished / f"1k-{path.stem}-{kind}.jpg")
    unfinished.rename(folder)


def _photograph(name: str) -> tuple[str, int]:
    source, number, _ = name.split("-")
    disc, frame = divmod(int(number), 100)
    return ("5k", _DISCS[disc] + frame) if source == "1k" and disc in _DISCS else (source, int(number))


def _edit(name: str) -> str:
    return Path(name).stem.split("-")[2]


def _share(pairs: set[Pair], among: set[Pair]) -> float:
    return mean(pair in among for pair in pairs)
