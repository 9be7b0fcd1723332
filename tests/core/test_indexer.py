import os
import shutil
import signal
from contextlib import closing

import numpy as np
import pytest

from pitviper.errors import FolderUnavailable, InvalidRequest, NotFound, StoreError
from pitviper.index.segment import SegmentBuilder
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.indexing import extraction
from pitviper.indexing.extraction import Extracted, ExtractionPool, Task
from pitviper.indexing.scan import LINK_OUT, Failure, Scan
from tests.support.indexing import counts, index
from tests.support.pictures import draw_folder, encoded, save, scene


@pytest.fixture
def folder(tmp_path):
    draw_folder(tmp_path / "photos", per_theme=2)
    return tmp_path / "photos"


def stored(store):
    snapshot = Snapshot(store, "photos")
    groups = snapshot.manifest.feature_set.groups
    images = {
        snapshot.path(place): ([snapshot.row(group, place) for group in groups], snapshot.thumbnail(place))
        for place in snapshot.live_places(np.arange(snapshot.manifest.images))
    }
    return images, [[array.tolist() for array in vars(snapshot.counts(group)).values()] for group in groups]


def test_an_update_gives_what_a_fresh_index_gives(store, folder, tmp_path):
    assert counts(index(store, folder, segment_rows=3)) == (8, 0, 0, 0)
    save(scene("new"), folder / "new.png")
    save(scene("changed"), folder / "red/0.jpg")
    (folder / "green/0.jpg").rename(folder / "moved.jpg")
    (folder / "blue/0.jpg").unlink()
    os.utime(folder / "yellow/0.jpg", (1, 1))
    assert counts(index(store, folder)) == (2, 5, 1, 1)
    fresh = Store(tmp_path / "fresh")
    index(fresh, folder, processes=2)
    assert stored(store) == stored(fresh)


def test_a_rescan_that_finds_nothing_writes_nothing(store, folder):
    index(store, folder)
    files = sorted(store.root.rglob("*"))
    assert counts(index(store, folder)) == (0, 8, 0, 0)
    assert sorted(store.root.rglob("*")) == files


def test_unreadable_pictures_are_listed_and_the_run_goes_on(store, folder):
    (folder / "empty.jpg").touch()
    (folder / "half.jpg").write_bytes(encoded(scene(1), "JPEG")[:2000])
    (folder / "text.png").write_text("not a picture")
    (folder / "really a png.JPG").write_bytes(encoded(scene(1)))
    report = index(store, folder)
    assert report.counts["added"] == 9
    assert [path for path, _ in report.failed] == [b"empty.jpg", b"half.jpg", b"text.png"]
    for (_, reason), word in zip(report.failed, ("empty", "truncated", "format"), strict=True):
        assert word in reason


def test_a_scan_skips_links_housekeeping_and_other_files(folder, tmp_path):
    for path in ("@eaDir/a.jpg", ".thumbnails/a.jpg", "._a.jpg", "#recycle/a.jpg", "../outside.jpg"):
        save(scene(1), folder / path)
    (folder / "loop").symlink_to(folder)
    (folder / "link.jpg").symlink_to(tmp_path / "outside.jpg")
    (folder / "film.MP4").touch()
    scan = Scan(os.fsencode(folder))
    assert sum(len(listing.paths) for listing in scan) == 8
    assert scan.skipped == {
        "a link within the folder": [b"loop"],
        LINK_OUT: [b"link.jpg"],
        ".mp4": [b"film.MP4"],
    }


def test_an_unreadable_subfolder_keeps_its_images(store, folder, monkeypatch):
    index(store, folder)
    os_open = os.open

    def fail_in_red(path, *arguments, **options):
        if os.fsencode(path).endswith(b"/red/"):
            raise OSError(5, "Input/output error")
        return os_open(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", fail_in_red)
        report = index(store, folder)
    assert (report.counts["removed"], report.failed) == (0, [Failure(b"red/", "Input/output error")])


def test_an_emptied_folder_removes_nothing_without_the_flag(store, folder):
    index(store, folder)
    shutil.rmtree(folder)
    folder.mkdir()
    with pytest.raises(FolderUnavailable, match="--allow-mass-removal"):
        index(store, folder)
    assert Snapshot(store, "photos").manifest.images == 8
    assert index(store, folder, allow_mass_removal=True).counts["removed"] == 8


def test_moving_everything_is_not_a_mass_removal(store, folder):
    index(store, folder)
    for theme in list(folder.iterdir()):
        theme.rename(folder / f"renamed {theme.name}")
    assert counts(index(store, folder)) == (0, 0, 8, 0)


def test_a_second_folder_of_the_same_name_does_not_replace_the_first(store, folder, tmp_path):
    index(store, folder)
    elsewhere = shutil.copytree(folder, tmp_path / "elsewhere/photos")
    with pytest.raises(InvalidRequest, match="--name"):
        index(store, elsewhere)
    assert counts(index(store, elsewhere, name="photos")) == (0, 8, 0, 0)
    assert Snapshot(store, "photos").manifest.folder == os.fsencode(elsewhere.resolve())


def test_rows_of_another_feature_version_are_never_mixed_in(store, folder):
    index(store, folder)
    with pytest.raises(
        StoreError, match=r"text version 1 english, not 1 german.*remove NAME --features text"
    ):
        index(store, folder, features=["text:german"])


def test_a_folder_with_no_pictures_makes_no_collection(store, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(NotFound, match=r"no pictures.*\.txt \(1\)"):
        index(store, tmp_path)
    assert store.collections() == []


def test_an_interrupted_run_keeps_its_work(store, folder):
    def interrupt(done, _):
        if done == 5:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        index(store, folder, interrupt, segment_rows=3)
    assert counts(index(store, folder)) == (3, 5, 0, 0)


def test_interrupts_during_a_commit_wait_for_it(store, folder, monkeypatch):
    finish = SegmentBuilder.write

    def impatiently(*arguments):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        return finish(*arguments)

    monkeypatch.setattr(SegmentBuilder, "write", impatiently)
    with pytest.raises(KeyboardInterrupt):
        index(store, folder)
    assert Snapshot(store, "photos").manifest.images == 8


def test_a_date_centuries_away_is_indexed(store, folder):
    os.utime(folder / "red/0.jpg", (0, 10_400_000_000))
    assert counts(index(store, folder)) == (8, 0, 0, 0)
    assert counts(index(store, folder)) == (0, 8, 0, 0)


def test_other_pictures_of_the_same_size_are_not_taken_for_moves(store, tmp_path):
    save(scene(1), tmp_path / "scans/a.bmp")
    index(store, tmp_path / "scans")
    (tmp_path / "scans/a.bmp").unlink()
    save(scene(2), tmp_path / "scans/b.bmp")
    with pytest.raises(FolderUnavailable, match="--allow-mass-removal"):
        index(store, tmp_path / "scans")


def test_a_collection_is_never_stored_among_the_users_files(folder):
    with pytest.raises(StoreError, match="holds other files"):
        index(Store(folder.parent), folder)


def test_a_file_that_hangs_its_process_fails_alone(folder, monkeypatch):
    monkeypatch.setattr(extraction, "SECONDS_PER_FILE", 5)
    os.mkfifo(folder / "hangs.jpg")
    tasks = [(path, Task(path, 1)) for path in (b"red/0.jpg", b"hangs.jpg", b"red/1.jpg")]
    with closing(ExtractionPool(os.fsencode(folder), ["viper"], 1)) as pool:
        outcomes = dict(pool.extract(tasks))
    assert "hung" in outcomes.pop(b"hangs.jpg").reason
    assert [type(outcome) for outcome in outcomes.values()] == [Extracted, Extracted]
