import os
import shutil

import pytest

from pitviper.errors import FolderUnavailable
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.indexing import extraction
from pitviper.indexing.indexer import Indexer
from pitviper.indexing.options import IndexOptions
from pitviper.indexing.removal import remove_features, remove_images
from pitviper.indexing.scan import LINK_OUT, Scan
from tests.support.indexing import annotations_of, assert_sound, counts, images_of, index, speckles


def test_one_added_moved_and_deleted_among_ten_thousand_cost_one_extraction(store, photos, decoded, tmp_path):
    for number in range(6, 10_000):
        speckles(number, photos / f"{number // 100}/{number}.bmp")
    (tmp_path / "table.csv").write_text("path,caption\na/1.bmp,Harbour at dawn\n")
    index(store, photos, features=["tiles"], annotations=tmp_path / "table.csv")
    speckles(10_000, photos / "new.bmp")
    (photos / "a/1.bmp").rename(photos / "7/moved.bmp")
    (photos / "a/2.bmp").unlink()
    decoded.clear()
    assert counts(index(store, photos)) == (1, 9998, 1, 1)
    assert [path for path, _ in decoded] == ["new.bmp"]
    assert annotations_of(store) == {"7/moved.bmp": {"caption": ["Harbour at dawn"]}}
    assert_sound(store)


def test_files_that_are_not_pictures_are_named(store, photos):
    for name in ("a/raw.CR2", "b.cr2", "logo.svg", "scan.pdf", "film.mov"):
        (photos / name).touch()
    skipped = {kind: sorted(paths) for kind, paths in index(store, photos).skipped.items()}
    assert skipped == {
        ".cr2": [b"a/raw.CR2", b"b.cr2"],
        ".svg": [b"logo.svg"],
        ".pdf": [b"scan.pdf"],
        ".mov": [b"film.mov"],
    }


@pytest.mark.parametrize("follow_links", [False, True])
def test_links_within_the_folder_give_each_file_once(store, photos, follow_links):
    (photos / "a/loop").symlink_to(photos)
    (photos / "0 again").symlink_to("a")
    (photos / "again.bmp").symlink_to("a/1.bmp")
    index(store, photos, follow_links=follow_links)
    assert sorted(images_of(store)) == [f"a/{number}.bmp" for number in range(6)]


def test_links_out_of_the_folder_are_followed_on_request_and_from_then_on(store, photos, tmp_path):
    speckles(10, tmp_path / "drive/x.bmp")
    speckles(11, tmp_path / "lone.bmp")
    (tmp_path / "drive/loop").symlink_to(tmp_path / "drive")
    links = {"drive": "drive", "drive again": "drive", "lone.bmp": "lone.bmp", "x.bmp": "drive/x.bmp"}
    for name, target in links.items():
        (photos / name).symlink_to(tmp_path / target)
    assert index(store, photos).skipped == {LINK_OUT: list(map(os.fsencode, links))}
    assert counts(index(store, photos, follow_links=True)) == (2, 6, 0, 0)
    assert {"drive/x.bmp", "lone.bmp"} < images_of(store).keys()
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    assert counts(index(store, photos)) == (0, 7, 0, 0)
    assert counts(index(store, photos, follow_links=False)) == (0, 6, 0, 2)


def test_a_bare_mount_point_keeps_its_images_and_the_rest_is_updated(store, photos):
    for number in range(60):
        speckles(100 + number, photos / ("nas/2004" if number < 25 else "b") / f"{number}.bmp")
    index(store, photos)
    shutil.rmtree(photos / "nas/2004")
    (photos / "a/0.bmp").unlink()
    report = index(store, photos)
    assert counts(report) == (0, 40, 0, 1)
    assert [(path, "25 images stay" in reason) for path, reason in report.failed] == [(b"nas/", True)]
    (photos / "nas").rmdir()
    assert counts(index(store, photos)) == (0, 40, 0, 25)


def test_a_drive_that_was_mounted_keeps_its_images_however_few(store, photos, monkeypatch):
    speckles(9, photos / "usb/9.bmp")
    with monkeypatch.context() as patch:
        patch.setattr(Scan, "mount_points", lambda _: {b"usb/"})
        index(store, photos)
    shutil.rmtree(photos / "usb")
    for _ in range(2):
        assert [path for path, _ in index(store, photos).failed] == [b"usb/"]
    assert counts(index(store, photos, allow_mass_removal=True)) == (0, 6, 0, 1)


def test_a_scan_tells_mount_points_by_their_device():
    scan = Scan(b"/", devices={b"": 1, b"a/": 1, b"a/usb/": 2, b"a/usb/b/": 2, b"nas/": 3})
    assert scan.mount_points() == {b"a/usb/", b"nas/"}


def test_a_folder_that_is_gone_removes_nothing(store, photos):
    index(store, photos)
    shutil.rmtree(photos)
    with pytest.raises(FolderUnavailable, match="does not exist"):
        index(store, photos, allow_mass_removal=True)
    assert len(images_of(store)) == 6


def test_a_store_inside_the_folder_is_passed_over(photos):
    store = Store(photos / "store")
    index(store, photos)
    assert not index(store, photos).skipped


def test_a_file_past_the_limit_is_refused_unread(store, photos, monkeypatch):
    monkeypatch.setattr(extraction, "MAX_BYTES", 2000)
    (photos / "huge.jpg").write_bytes(bytes(2001))
    assert index(store, photos).failed == [(b"huge.jpg", "2,001 bytes is past the limit of 2,000")]


def test_a_watcher_decodes_a_bad_file_again_only_when_it_changes(store, photos, decoded):
    (photos / "bad.bmp").write_text("half a copy")
    indexer = Indexer(store, photos, IndexOptions())
    first = indexer.run()
    decoded.clear()
    second = indexer.run()
    assert (decoded, second.failed, second.since(first).has_news) == ([], first.failed, False)
    speckles(9, photos / "bad.bmp")
    assert counts(indexer.run()) == (1, 6, 0, 0)


def test_new_features_are_added_without_redoing_the_others(store, photos, decoded, tmp_path):
    index(store, photos, features=["tiles"])
    (photos / "a/0.bmp").rename(photos / "moved.bmp")
    decoded.clear()
    assert counts(index(store, photos, features=["levels"])) == (0, 5, 1, 0)
    assert [groups for _, groups in decoded] == [["levels"]] * 6
    decoded.clear()
    assert index(store, photos, features=["text"]).counts["extended"] == 6
    assert decoded == []
    fresh = Store(tmp_path / "fresh")
    index(fresh, photos, features=["tiles", "levels", "text"])
    assert images_of(store) == images_of(fresh)
    assert Snapshot(store, "photos").manifest.searchable.names == ("tiles", "levels", "text")
    assert_sound(store)


def test_new_features_are_searched_only_once_every_image_has_them(store, photos):
    index(store, photos, features=["tiles"])
    (photos / "a/0.bmp").write_text("damaged since")
    assert index(store, photos, features=["levels"]).incomplete == ["levels"]
    assert Snapshot(store, "photos").manifest.searchable.names == ("tiles",)
    assert_sound(store)
    remove_images(store, "photos", [b"a/0.bmp"], grace=0)
    assert Snapshot(store, "photos").manifest.searchable.names == ("tiles", "levels")


def test_features_can_be_replaced_by_another_version(store, photos, decoded):
    index(store, photos, features=["tiles", "text"])
    remove_features(store, "photos", ["text"], grace=0)
    assert_sound(store)
    index(store, photos, features=["text:german"])
    assert Snapshot(store, "photos").manifest.searchable.groups["text"].version == "1 german"
    assert len(decoded) == 6
