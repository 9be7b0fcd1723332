"""The pictures and stores that the benchmarks share. Stores are built by the command, as users do."""

import csv
import shutil
import subprocess
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.derive import derive_pictures
from pitviper.cores import CORES
from pitviper.index.segment import SegmentBuilder
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.index.writer import Change, Writer
from pitviper.indexing.indexer import index_folder
from pitviper.indexing.options import IndexOptions
from tests.support.processes import COMMAND

LARGE, MILLION = 250_000, 1_000_000


@dataclass(frozen=True)
class Workspace:
    data: Path
    work: Path

    def derived(self, count: int) -> Path:
        folder = self.work / f"derived-{count}"
        derive_pictures(sorted(self.data.glob("corel[15]k/*/*")), folder, count)
        return folder

    def derived_drawings(self, count: int) -> Path:
        folder = self.work / f"drawings-{count}"
        derive_pictures(sorted([*self.data.glob("emoji/*/*"), *self.data.glob("shapes/*/*")]), folder, count)
        return folder

    def store_of(self, folder: Path) -> Path:
        return self.work / "stores" / folder.name

    def indexed(self, folder: Path) -> Store:
        """A store that holds this folder alone, under its own name."""
        root = self.store_of(folder)
        subprocess.run(index_command(folder, root), check=True, capture_output=True)
        return Store(root)

    def with_objects(self, folder: Path) -> Store:
        """As `indexed`, in a store of its own, with the default features."""
        root = self.work / "stores with objects" / folder.name
        subprocess.run(index_command(folder, root, "viper,text,objects"), check=True, capture_output=True)
        return Store(root)

    def repeated(self, folder: Path, times: int) -> Store:
        """Its images several times over, under other paths. That is fair for timing, and never for recall."""
        store = Store(self.work / "stores" / f"{folder.name} times {times}")
        if not store.holds(folder.name):
            original = Snapshot(self.indexed(folder), folder.name)
            unfinished = Store(store.root.with_suffix(".unfinished"))
            shutil.rmtree(unfinished.root, ignore_errors=True)
            for copy, segment in product(range(times), range(len(original.catalogs))):
                _copy_segment(original, segment, b"%d/" % copy if copy else b"", unfinished)
            unfinished.root.rename(store.root)
        return store

    def learned(self, folder: Path, model: str) -> Store:
        """SigLIP alone, or DINOv2 beside Viper and objects. The first run takes minutes for each set."""
        store = Store(self.work / "stores" / f"{folder.name} with {model}")
        features = ("viper", "objects", model) if model == "dinov2" else (model,)
        index_folder(store, folder, IndexOptions(features=features, processes=CORES))
        return store


def paths_in(folder: Path) -> list[bytes]:
    return sorted(bytes(path.relative_to(folder)) for path in folder.glob("*/*"))


def keywords_in(data: Path) -> dict[str, str]:
    """Of corel5k, by path."""
    with (data / "corel5k-keywords.tsv").open(newline="") as file:
        return {row["path"]: row["keywords"] for row in csv.DictReader(file, delimiter="\t")}


def _copy_segment(original: Snapshot, segment: int, prefix: bytes, store: Store) -> None:
    with closing(SegmentBuilder(store, original.manifest.feature_set)) as builder:
        for image in original.images(segment, np.flatnonzero(~original.deleted(segment))):
            source = image.source._replace(path=prefix + image.source.path)
            builder.add(image._replace(source=source, thumbnail=b"none"))
        Writer(store, original.collection).commit(Change(builder, origin=original.manifest.origin))


def index_command(folder: Path, store: Path, features: str = "viper") -> list[str]:
    return [*COMMAND, "index", str(folder), "--features", features, "--store", str(store)]
