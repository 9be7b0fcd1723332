"""Indexing folders, and reading back all that a collection holds."""

import os
from concurrent.futures import Future

import numpy as np
from PIL import Image

from pitviper.annotations.fields import merged
from pitviper.features import groups
from pitviper.features.groups import PictureGroup
from pitviper.features.kinds import Blocks, Histogram
from pitviper.index.check import check_collection
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.indexing import extraction
from pitviper.indexing.indexer import index_folder
from pitviper.indexing.options import IndexOptions

NAME = "photos"
TILES, LEVELS = Blocks(16, 8), Histogram(8)


def _levels(picture):
    return np.asarray(picture.image.convert("L").resize((4, 4), Image.Resampling.NEAREST)).ravel() // 32


SMALL_FEATURES = {
    "tiles": (PictureGroup("tiles", "1", TILES, lambda picture: TILES.row(_levels(picture))),),
    "levels": (
        PictureGroup("levels", "1", LEVELS, lambda p: LEVELS.row(np.bincount(_levels(p), minlength=8) / 16)),
    ),
}


def extract_in_this_process(monkeypatch):
    """Also offers SMALL_FEATURES. Returns a list that gains each path that is decoded, with its groups."""
    decoded, load = [], groups._load

    def submit(pool, batch):
        outcomes, future = extraction.extract_files(pool._folder, batch, pool._features), Future()
        for task, outcome in zip(batch, outcomes, strict=True):
            decoded.append((os.fsdecode(task.path), sorted(getattr(outcome, "rows", ()))))
        future.set_result(outcomes)
        return future

    monkeypatch.setattr(extraction.ExtractionPool, "_submit", submit)
    monkeypatch.setattr(groups, "_load", lambda name: SMALL_FEATURES.get(name) or load(name))
    return decoded


def speckles(seed, path):
    """A tiny picture of its own for each seed. All have one size in bytes, which makes moves hard to tell."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (4, 4), np.uint8)).save(path, "BMP")
    # A file system's clock may not tick between two writes.
    os.utime(path, ns=(0, 10**18 + seed * 10**9))


def index(store, folder, progress=lambda *_: None, **options):
    return index_folder(store, folder, IndexOptions(**options), progress)


def counts(report):
    return tuple(report.counts[kind] for kind in ("added", "unchanged", "moved", "removed"))


def images_of(store, name=NAME):
    snapshot = Snapshot(Store(store.address), name)
    images = map(snapshot.image, map(snapshot.place, range(snapshot.manifest.images)))
    return {os.fsdecode(image.source.path): image for image in images}


def annotations_of(store, name=NAME):
    """Of the images that have any."""
    snapshot = Snapshot(Store(store.address), name)
    places = map(snapshot.place, range(snapshot.manifest.images))
    return {
        os.fsdecode(snapshot.path(p)): fields for p in places if (fields := merged(snapshot.annotations(p)))
    }


def assert_sound(store, name=NAME):
    assert check_collection(Store(store.address), name).faults == []


def unneeded_files(store, name=NAME):
    return store.files(name).keys() - {file.name for file in Snapshot(store, name).manifest.files}


def sidecar(path, *keywords):
    listed = "".join(f"<rdf:li>{keyword}</rdf:li>" for keyword in keywords)
    path.write_text(
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<dc:subject><rdf:Bag>{listed}</rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"
    )
