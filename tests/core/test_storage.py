import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from pitviper.errors import CommitConflict, InvalidRequest, NotFound, StoreError
from pitviper.index import blocks, finding
from pitviper.index.arrays import decode_arrays, encode_arrays
from pitviper.index.counts import TermCounts
from pitviper.index.group_file import build_group, count_terms
from pitviper.index.manifest import publish_manifest, read_manifest
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from tests.support import corpus
from tests.support.corpus import KINDS, NAME
from tests.support.oracle import terms_of
from tests.support.vectors import damped


def contents(snapshot):
    places = snapshot.live_places(np.arange(snapshot.manifest.images))
    return {snapshot.path(place): {group: snapshot.row(group, place) for group in KINDS} for place in places}


def assert_holds(store, images):
    snapshot = Snapshot(store, NAME)
    assert contents(snapshot) == images
    for group, kind in KINDS.items():
        counts = snapshot.counts(group)
        expected = Counter(term for rows in images.values() for term in terms_of(kind, rows[group]))
        for rows in images.values() if kind.type == "histogram" else ():
            expected += Counter(dict(enumerate(damped(rows[group]), kind.bins)))
        assert dict(zip(counts.terms.tolist(), counts.images.tolist(), strict=True)) == expected


@pytest.mark.parametrize("group", ["bytes", "nibbles"])
@pytest.mark.parametrize("band_bytes", [1, 3000, blocks.BAND_BYTES])
def test_postings_in_equal_postings_out(group, band_bytes, monkeypatch):
    monkeypatch.setattr(blocks, "BAND_BYTES", band_bytes)
    kind = KINDS[group]
    rows = [rows[group] for rows in corpus.random_images(0, 1500).values()]
    built = build_group(kind, rows, len(rows), count_terms(kind, rows))
    file = decode_arrays(memoryview(b"".join(encode_arrays(built))), group)
    stored = []
    for term, ((bitmap, start), (_, stop)) in enumerate(pairwise(file["directory"])):
        holders = list(file["postings"][start:stop])
        if bitmap != blocks.NO_BITMAP:
            words = file["bitmaps"][bitmap].tolist()
            holders += [r for r in range(1536) if words[r // 512 * 16 + r % 16] >> (r % 512 // 16) & 1]
        stored += [(term, row) for row in holders]
    assert file["bitmaps"].size
    assert file["postings"].size
    assert stored == sorted((term, number) for number, row in enumerate(rows) for term in terms_of(kind, row))


def test_counts_follow_additions_replacements_and_removals(store):
    first, replacing = corpus.random_images(1, 40), corpus.random_images(2, 10)
    corpus.commit(store, first)
    before = Snapshot(store, NAME)
    corpus.commit(store, replacing)
    corpus.remove(store, [b"3.jpg", b"30.jpg", b"never there.jpg"])
    assert_holds(
        store, {p: rows for p, rows in (first | replacing).items() if p not in (b"3.jpg", b"30.jpg")}
    )
    assert contents(before) == first


def test_a_segment_with_no_live_image_leaves_the_manifest(store):
    images = corpus.random_images(1, 5)
    corpus.commit(store, images)
    assert corpus.remove(store, list(images)).segments == ()
    assert_holds(store, {})


def test_images_are_found_in_large_and_small_segments_as_commits_replace_them(store, monkeypatch):
    monkeypatch.setattr(finding, "LARGE_ROWS", 8)
    images = corpus.random_images(1, 30)
    paths, snapshots = list(images), []
    for added, removed in ((paths[:12], []), (paths[8:20], []), (paths[18:23], paths[:2]), (paths[:1], [])):
        corpus.commit(store, {path: images[path] for path in added})
        if removed:
            corpus.remove(store, removed)
        snapshots.append(Snapshot(store, NAME))
        snapshots[-1].open()
    for snapshot in snapshots:
        places = snapshot.live_places(np.arange(snapshot.manifest.images))
        assert list(snapshot.by_id.in_order()) == places
        assert snapshot.locate(paths) == list(map({snapshot.path(p): p for p in places}.get, paths))


def test_counts_take_an_open_vocabulary():
    def counts(pairs):
        return TermCounts(np.array(list(pairs), np.uint64), np.array(list(pairs.values())))

    total = counts({5: 1, 2**64 - 1: 2}) + counts({2**63: 4, 2**64 - 1: 1}) - counts({5: 1})
    assert (total.terms.tolist(), total.images.tolist()) == ([2**63, 2**64 - 1], [4, 3])


def test_a_manifest_number_is_won_once(store):
    manifest = corpus.commit(store, corpus.random_images(1, 3))
    with pytest.raises(CommitConflict):
        publish_manifest(store, NAME, manifest.changed(segments=()))
    assert read_manifest(store, NAME) == manifest


def test_racing_writers_lose_nothing(store):
    images = corpus.random_images(1, 24)
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda path: corpus.commit(Store(store.root), {path: images[path]}), images))
    assert_holds(store, images)


@pytest.mark.parametrize("label", ["bytes", "nibbles", "shares", "catalog", "counts", "deleted"])
@pytest.mark.parametrize("damage", ["flipped", "cut", "missing"])
def test_a_damaged_file_is_refused_by_name(store, label, damage):
    corpus.commit(store, corpus.random_images(1, 30))
    corpus.remove(store, [b"1.jpg"])
    named = Path(store.locate_manifest(NAME, 2)).read_text()
    (path,) = [path for path in store.root.glob(f"*/files/*.{label}") if path.name in named]
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.unlink()
    if damage != "missing":
        path.write_bytes(content if damage == "flipped" else content[:-64])
    with pytest.raises(StoreError, match=path.name):
        corpus.search(corpus.local_coordinator(Store(store.root)), [(1, b"0.jpg")], 5)


def test_a_damaged_thumbnail_is_refused_and_the_others_still_show(store):
    corpus.commit(store, corpus.random_images(1, 2))
    (path,) = store.root.glob("*/files/*.thumbnails")
    path.write_bytes(path.read_bytes().replace(b"0.jpg", b"X.jpg"))
    snapshot = Snapshot(store, NAME)
    damaged, sound = snapshot.locate([b"0.jpg", b"1.jpg"])
    assert snapshot.thumbnail(sound) == b"thumbnail of 1.jpg"
    with pytest.raises(StoreError, match=path.name):
        snapshot.thumbnail(damaged)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace('"live": 3', '"live": 4'), "is damaged: its checksum"),
        (lambda text: text[:100], "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format": 2}), "format version 2"),
    ],
)
def test_a_damaged_or_too_new_manifest_is_refused(store, edit, message):
    corpus.commit(store, corpus.random_images(1, 3))
    path = Path(store.locate_manifest(NAME, 1))
    path.write_text(edit(path.read_text()))
    with pytest.raises(StoreError, match=f"{path.name}.*{message}"):
        read_manifest(store, NAME)


def test_a_store_without_hard_links_is_refused(store, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(StoreError, match="hard link"):
        corpus.commit(store, corpus.random_images(1, 3))
    assert not [path for path in store.root.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", ["..", "a/b", "", ".hidden", "line\nbreak", "x" * 201])
def test_no_name_leads_out_of_the_store(store, name):
    with pytest.raises(InvalidRequest):
        store.write(name, "label", [b""])
    with pytest.raises(NotFound):
        read_manifest(store, name)


def test_a_new_store_is_private(store):
    corpus.commit(store, corpus.random_images(1, 1))
    assert store.root.stat().st_mode & 0o077 == 0


def test_a_file_is_stored_whole_however_it_is_chunked(store):
    content = np.random.default_rng(0).bytes(6 << 20)
    cuts = (0, 5, 5, 2 << 20, (5 << 20) + 1, 6 << 20)
    file = store.write(NAME, "label", (content[start:stop] for start, stop in pairwise(cuts)))
    assert store.read_range(NAME, file, 0, file.size + 1) == content
