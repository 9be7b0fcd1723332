"""What every kind of store promises."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pitviper.errors import CommitConflict, Expired, NotFound, StoreError
from pitviper.index.check import check_collection
from pitviper.index.garbage import collect_garbage, remove_collection
from pitviper.index.manifest import read_manifest
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.indexing.removal import remove_images
from tests.support.indexing import NAME, assert_sound, counts, images_of, index, speckles, unneeded_files
from tests.support.processes import run

FEATURES = ["tiles", "text"]


def test_a_file_is_created_read_listed_emptied_and_deleted(any_store):
    medium = any_store.medium
    assert (medium.folders(), medium.names("a"), medium.size("a/b/c"), medium.read("a/b/c")) == (
        [],
        [],
        None,
        b"",
    )
    medium.create("a/b/c", [b"0123", memoryview(b"456789")])
    medium.create("ab/c", [])
    assert (sorted(medium.folders()), medium.names("a"), medium.names("a/b")) == (["a", "ab"], ["b"], ["c"])
    assert (medium.size("a/b/c"), medium.read("a/b/c")) == (10, b"0123456789")
    assert (medium.read_range("a/b/c", 3, 4), medium.read_range("a/b/c", 3, 0)) == (b"3456", b"")
    assert medium.times("a/b") == {"c": pytest.approx(time.time(), abs=120)}
    medium.empty("a/b/c")
    assert (medium.size("a/b/c"), medium.read("a/b/c")) == (0, b"")
    with pytest.raises(CommitConflict):
        medium.create("a/b/c", [b"again"])
    for _ in range(2):
        medium.delete("a/b/c")
    with pytest.raises(StoreError, match="a/b/c"):
        medium.read_range("a/b/c", 0, 1)


@pytest.mark.parametrize("size", [8 << 20, (17 << 20) + 1])
def test_a_large_file_arrives_whole_or_not_at_all(any_store, size):
    content = random.Random(0).randbytes(size)

    def failing():
        yield content
        raise ValueError("no more")

    with pytest.raises(ValueError, match="no more"):
        any_store.write(NAME, "large", failing())
    file = any_store.write(NAME, "large", [content[:5], content[5:]])
    assert list(any_store.files(NAME)) == [file.name]
    assert any_store.read_range(NAME, file, size - 9, 9) == content[-9:]
    any_store.verify(NAME, file)


def test_one_of_many_writers_gets_a_name_even_for_the_same_content(any_store):
    media, start = [Store(any_store.address).medium for _ in range(3)], threading.Barrier(3)

    def wins(medium, key):
        start.wait()
        try:
            medium.create(key, [b"same"])
        except CommitConflict:
            return False
        return True

    with ThreadPoolExecutor(3) as threads:
        assert [sum(threads.map(wins, media, [f"race/{n}"] * 3)) for n in range(2)] == [1, 1]


def test_racing_commits_all_take_effect(any_store, photos):
    index(any_store, photos, features=FEATURES)

    def remove(number):
        remove_images(Store(any_store.address), NAME, [b"a/%d.bmp" % number], grace=600)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(remove, range(4)))
    assert images_of(any_store).keys() == {"a/4.bmp", "a/5.bmp"}
    assert_sound(any_store)


def test_changes_merges_and_collection_end_as_a_fresh_index_does(any_store, photos, tmp_path):
    index(any_store, photos, features=FEATURES, segment_rows=4)
    first = any_store.latest_generation(NAME)
    (photos / "a/0.bmp").rename(photos / "moved.bmp")
    (photos / "a/1.bmp").unlink()
    speckles(9, photos / "new.bmp")
    assert counts(index(any_store, photos)) == (1, 4, 1, 1)
    any_store.write(NAME, "stray", [b"of a killed writer"])
    assert Snapshot(any_store, NAME, read_manifest(any_store, NAME, first)).manifest.images == 6
    collect_garbage(any_store, NAME, grace=0)
    with pytest.raises(Expired):
        read_manifest(any_store, NAME, first)
    index(fresh := Store(tmp_path / "fresh"), photos, features=FEATURES)
    assert (images_of(any_store), unneeded_files(any_store)) == (images_of(fresh), set())
    assert_sound(any_store)


@pytest.mark.parametrize("name", ["Other & more", "50% + #1?", "été [a]*~", "a%20b"])
def test_a_removed_collection_leaves_no_files_and_frees_its_name(any_store, photos, name):
    index(any_store, photos, name=name, features=FEATURES)
    assert any_store.collections() == [name]
    remove_collection(any_store, name)
    assert (any_store.collections(), any_store.files(name)) == ([], {})
    with pytest.raises(NotFound):
        read_manifest(any_store, name)
    assert counts(index(any_store, photos, name=name, features=FEATURES)) == (6, 0, 0, 0)
    assert_sound(any_store, name)


@pytest.mark.parametrize("damage", ["flipped", "short", "long", "missing"])
def test_check_names_a_damaged_file_that_was_read_before(any_store, photos, damage):
    index(any_store, photos, features=FEATURES)
    assert_sound(any_store)
    catalog = read_manifest(any_store, NAME).segments[0].catalog
    key, medium = f"{NAME}/files/{catalog.name}", any_store.medium
    good = medium.read(key)
    medium.delete(key)
    if bad := {"flipped": good[::-1], "short": good[:-1], "long": good + b"!"}.get(damage):
        medium.write(key, [bad])
    (fault,) = check_collection(any_store, NAME).faults
    assert medium.locate(key) in fault


def test_the_commands_index_list_check_search_and_remove(any_store, library):
    def command(*arguments):
        finished = run(*arguments, *any_store.address.arguments)
        assert (finished.returncode, finished.stderr) == (0, "")
        return finished.stdout

    name, example = "Other & more", min((library / "Other & more").rglob("*.jpg"))
    added = json.loads(command("index", library / name, "--json"))["added"]
    assert f"{added}  viper" in command("collections")
    assert f"sound, {added} images" in command("check")
    search = "search", name, "--like", example, "--exact", "--json"
    assert command(*search) == run(*search, "--store", library / "store").stdout
    command("remove", name)
    assert any_store.collections() == []
