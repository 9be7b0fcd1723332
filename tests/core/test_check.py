import os

import numpy as np
import pytest

from pitviper.errors import StoreError
from pitviper.index.arrays import encode_arrays
from pitviper.index.check import check_collection
from pitviper.index.manifest import publish_manifest, read_manifest
from pitviper.index.snapshot import Place, Snapshot
from pitviper.index.store import Store
from pitviper.indexing.removal import remove_images
from tests.support.indexing import NAME, index, sidecar, speckles


@pytest.fixture
def manifest(store, photos):
    for number in range(6, 100):
        speckles(number, photos / f"{number}.bmp")
        sidecar(photos / f"{number}.xmp", "mill", f"number{number % 7}")
    (photos / "page.html").write_text('<img src="a/0.bmp" alt="mill">')
    index(store, photos, features=["tiles", "levels", "text"])
    remove_images(store, NAME, [b"a/1.bmp"], grace=0)
    return read_manifest(store, NAME)


def faults(store):
    return check_collection(Store(store.root), NAME).faults


def test_one_wrong_bit_in_any_file_is_named(store, manifest):
    assert check_collection(store, NAME) == (NAME, 99, [])
    paths = [path for path in (store.root / NAME).rglob("*") if path.is_file() and path.stat().st_size]
    assert len(paths) == 10
    for path in paths:
        content = path.read_bytes()
        flipped = bytearray(content)
        flipped[len(content) // 2] ^= 1
        for damaged in (flipped, content[:-1], b""):
            path.write_bytes(damaged)
            assert [str(path) in fault for fault in faults(store)] == [True]
        path.write_bytes(content)


def test_every_damaged_file_is_named_at_once(store, manifest):
    for file in manifest.files:
        os.unlink(store.locate(NAME, file))
    assert len(faults(store)) == len(manifest.files)


def test_a_file_that_is_damaged_while_it_is_mapped_is_refused(store, manifest):
    file = manifest.segments[0].groups["tiles"]
    store.read_arrays(NAME, file)
    with open(store.locate(NAME, file), "r+b") as opened:
        opened.write(b"X")
    with pytest.raises(StoreError, match=file.name):
        store.read_arrays(NAME, file)


@pytest.mark.parametrize(
    ("label", "array", "change"),
    [
        ("tiles", "postings", lambda postings: postings[:-1]),
        ("tiles", "postings", lambda postings: postings ^ (np.arange(len(postings)) == 5).astype(np.uint16)),
        ("tiles", "bitmaps", lambda bitmaps: bitmaps | 1 << 30),
        ("tiles", "bitmaps", lambda bitmaps: bitmaps & ~1),
        ("tiles", "directory", lambda directory: directory + 10**6),
        ("tiles", "rows", lambda rows: rows | 0x88),
        ("levels", "columns", lambda columns: columns + 1),
        ("text", "postings", lambda postings: postings[::-1]),
        ("text", "frequencies", lambda frequencies: frequencies // 2),
        ("catalog", "ids", lambda ids: ids + 1),
        ("deleted", "bits", lambda bits: bits | 3),
        ("counts", "text/images", lambda images: images + 1),
    ],
)
def test_a_file_that_was_written_wrong_is_named_despite_its_checksum(store, manifest, label, array, change):
    new = rewrite(store, manifest, label, lambda arrays: arrays | {array: change(arrays[array])})
    assert [new.name in fault for fault in faults(store)] == [True]


def test_a_file_that_lacks_an_array_is_refused_by_name(store, manifest):
    new = rewrite(store, manifest, "levels", lambda arrays: {"columns": arrays["columns"]})
    with pytest.raises(StoreError, match=f"{new.name} lacks the array 'rows'.*afresh") as refusal:
        Snapshot(store, NAME).row("levels", Place(0, 0))
    assert faults(store) == [str(refusal.value)]


def rewrite(store, manifest, label, change):
    (segment,) = manifest.segments
    (old,) = [file for file in manifest.files if file.name.endswith(label)]
    new = store.write(NAME, label, encode_arrays(change(store.read_arrays(NAME, old))))
    update = {"groups": segment.groups | {label: new}} if label in segment.groups else {label: new}
    wrong = update if label == "counts" else {"segments": (segment.model_copy(update=update),)}
    publish_manifest(store, NAME, manifest.changed(generation=manifest.generation + 1, **wrong))
    return new
