"""Stores with the default features and a catalogue's words, and copies of them that may be committed to.

The words are invented, and follow Zipf's law as real captions do: a few are in most rows, and most in few.
"""

import csv
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.workspace import Workspace, index_command
from pitviper.index.store import Store

_VOCABULARY, _WORDS_IN_A_CAPTION = 100_000, 12


def word(rank: int) -> str:
    """From rank 1, the most common. No stemmer shortens it."""
    return f"w{rank}x"


def annotated(workspace: Workspace, folder: Path) -> Path:
    root = workspace.work / "stores with annotations" / folder.name
    if not root.exists():
        unfinished = root.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        link_copy(workspace.with_objects(folder).root, unfinished)
        _write_table(folder, table_of(workspace, folder))
        subprocess.run(rescan_command(workspace, folder, unfinished), check=True, capture_output=True)
        unfinished.rename(root)
    return root


def table_of(workspace: Workspace, folder: Path) -> Path:
    return workspace.work / "stores with annotations" / f"{folder.name}.csv"


def rescan_command(workspace: Workspace, folder: Path, root: Path) -> list[str]:
    table = table_of(workspace, folder)
    return [*index_command(folder, root, "viper,text,objects"), "--annotations", str(table)]


def link_copy(root: Path, copy: Path) -> None:
    """A collection's files never change in place, so the copy shares them. The database is left behind."""
    for name in Store(root).collections():
        shutil.copytree(root / name, copy / name, copy_function=os.link)


def _write_table(folder: Path, table: Path) -> None:
    paths = [path.relative_to(folder) for path in sorted(folder.glob("*/*"))]
    shares = np.random.default_rng(0).random((len(paths), _WORDS_IN_A_CAPTION))
    with table.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["path", "caption"])
        for path, ranks in zip(paths, (_VOCABULARY**shares).astype(int).tolist(), strict=True):
            rows.writerow([path, " ".join(map(word, ranks))])
