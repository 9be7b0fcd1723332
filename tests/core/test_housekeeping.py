import os
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.errors import Expired, NotFound
from pitviper.index.garbage import collect_garbage, remove_collection
from pitviper.index.history import History
from pitviper.index.manifest import read_manifest
from pitviper.index.merging import Size, choose_merge, merge_segments
from pitviper.index.rows import MAX_ROWS
from pitviper.index.snapshot import Snapshot
from pitviper.indexing.removal import remove_images
from tests.support.indexing import NAME, assert_sound, counts, images_of, index, speckles, unneeded_files


def merged(sizes):
    """The sizes once no merge is due, and how many rows were written on the way."""
    sizes, written = list(sizes), 0
    while chosen := choose_merge(sizes, MAX_ROWS, more_to_come=False):
        room = MAX_ROWS
        for number in chosen:
            taken = min(room, sizes[number].live)
            sizes[number], room = Size(sizes[number].rows, sizes[number].live - taken), room - taken
        sizes = [size for size in sizes if size.live] + [Size(MAX_ROWS - room, MAX_ROWS - room)]
        written += MAX_ROWS - room
    return sizes, written


@given(st.lists(st.tuples(st.integers(1, MAX_ROWS), st.integers(1, MAX_ROWS)), max_size=30))
def test_merging_ends_with_few_segments_and_few_deleted_rows(pairs):
    sizes, _ = merged(Size(max(pair), min(pair)) for pair in pairs)
    assert sum(size.live for size in sizes) == sum(map(min, pairs))
    assert sum(size.live < 0.875 * MAX_ROWS for size in sizes) <= 4
    assert all(size.live >= 0.8 * size.rows for size in sizes)


def test_a_trickle_of_commits_rewrites_each_image_only_a_few_times():
    sizes, written = [], 0
    for _ in range(1000):
        sizes, more = merged([*sizes, Size(200, 200)])
        written += more
    assert written < 20 * 200_000


def test_a_merge_changes_no_image_and_no_count(store, photos):
    index(store, photos, segment_rows=1)
    images, before = images_of(store), read_manifest(store, NAME)
    merge_segments(store, NAME, MAX_ROWS)
    after = read_manifest(store, NAME)
    assert (len(before.segments), len(after.segments), images_of(store)) == (6, 1, images)
    assert_sound(store)


def test_dead_files_and_old_rows_stay_for_the_grace_period_and_no_longer(store, photos):
    index(store, photos, segment_rows=4)
    assert not unneeded_files(store)
    old, thumbnail = read_manifest(store, NAME), images_of(store)["a/0.bmp"].thumbnail
    (photos / "a/0.bmp").unlink()
    index(store, photos)
    assert read_manifest(store, NAME, old.generation) == old
    snapshot, place = History(Snapshot(store, NAME)).find(b"a/0.bmp")
    assert snapshot.thumbnail(place) == thumbnail
    collect_garbage(store, NAME, grace=0)
    assert (unneeded_files(store), History(Snapshot(store, NAME)).find(b"a/0.bmp")) == (set(), None)
    with pytest.raises(Expired):
        read_manifest(store, NAME, old.generation)


def test_a_long_grace_holds_for_writers_that_state_none_and_a_short_one_only_for_its_run(
    store, photos, monkeypatch
):
    index(store, photos, grace=3600)
    index(store, photos, grace=0)
    remove_images(store, NAME, [b"a/0.bmp"], grace=None)
    dead, now = unneeded_files(store), time.time()
    monkeypatch.setattr(time, "time", lambda: now + 3000)
    collect_garbage(store, NAME)
    assert unneeded_files(store) == dead != set()
    monkeypatch.setattr(time, "time", lambda: now + 3700)
    collect_garbage(store, NAME)
    assert not unneeded_files(store)


def test_a_file_that_someone_else_put_in_the_store_is_never_deleted(store, photos):
    index(store, photos)
    generation, note = store.latest_generation(NAME), store.root / NAME / "files/notes.txt"
    note.touch()
    collect_garbage(store, NAME, grace=0)
    assert store.latest_generation(NAME) == generation
    remove_collection(store, NAME)
    assert note.exists()


@pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="needs Linux")
def test_a_deleted_file_does_not_stay_mapped(store, photos):
    index(store, photos)
    assert Snapshot(store, NAME).counts("text") is not None
    remove_collection(store, NAME)
    store.mapped.release_deleted()
    assert str(store.root) not in Path("/proc/self/maps").read_text()


def test_remove_takes_paths_subfolders_and_full_paths_or_else_nothing(store, photos):
    for name in ("ab/6.bmp", "b/7.bmp", "b/c/8.bmp"):
        speckles(int(name[-5]), photos / name)
    index(store, photos)
    with pytest.raises(NotFound, match=r"'a/9\.bmp' is not in"):
        remove_images(store, NAME, [b"b", b"a/9.bmp"], grace=0)
    removed = remove_images(store, NAME, [b"b/", b"./a/0.bmp", os.fsencode(photos / "a/1.bmp")], grace=0)
    assert removed == [b"a/0.bmp", b"a/1.bmp", b"b/7.bmp", b"b/c/8.bmp"]
    assert len(remove_images(store, NAME, [b"a"], grace=0)) == 4
    assert list(images_of(store)) == ["ab/6.bmp"]
    assert_sound(store)


def test_a_removed_collection_leaves_no_content_and_its_name_can_be_used_again(store, photos):
    index(store, photos)
    Path(store.locate_manifest(NAME, store.latest_generation(NAME))).write_text("damaged")
    remove_collection(store, NAME)
    assert store.collections() == []
    assert sum(path.stat().st_size for path in store.root.rglob("*") if path.is_file()) < 10
    with pytest.raises(NotFound, match="unknown collection"):
        remove_collection(store, NAME)
    assert counts(index(store, photos)) == (6, 0, 0, 0)
    assert_sound(store)
