import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from pitviper.errors import FolderUnavailable, InvalidRequest
from pitviper.gateway.curating import curator, tidying
from pitviper.gateway.curating import uploads as uploading
from pitviper.gateway.http.api import uploads
from pitviper.index.check import check_collection
from pitviper.index.folder import Folder
from pitviper.index.garbage import collect_garbage
from pitviper.index.manifest import read_manifest
from pitviper.index.store import Store
from pitviper.index.writer import Change, Writer
from tests.support import corpus
from tests.support.accounts import add_users
from tests.support.curating import edit, found, picture, upload, uploaded_files
from tests.support.gateway import API, bearer, gateway
from tests.support.indexing import NAME, annotations_of, assert_sound, counts, images_of, index, speckles
from tests.support.processes import wait_for


def test_an_upload_is_found_and_served_at_once_and_outlives_rescans_and_new_features(http, store, photos):
    reply = upload(http, "scans/a & b.png", content := picture(1)).json()
    assert (reply["id"], reply["is_new"], reply["is_searchable"]) == (
        "photos/scans/a%20%26%20b.png",
        True,
        True,
    )
    assert "scans/a & b.png" in found(http)
    assert counts(index(store, photos, grace=0)) == (0, 6, 0, 0)
    report = index(store, photos, features=["levels"], grace=0)
    assert (report.counts["extended"], report.incomplete, report.failed) == (7, [], [])
    assert edit(http, reply["id"], title=["Zebra"]).is_success
    collect_garbage(store, NAME, 0)
    original = http.get(reply["url"].removeprefix("."))
    assert (original.content, original.headers["Content-Type"]) == (content, "image/png")
    assert_sound(store)


def test_a_removed_upload_leaves_no_file_and_a_file_of_the_folder_cannot_be_removed(http, store):
    image = upload(http, "one.png", picture(1)).json()["id"]
    assert http.delete(f"{API}/uploads", params={"id": image}).json() == {"is_searchable": True}
    assert "one.png" not in found(http)
    assert http.delete(f"{API}/uploads", params={"id": image}).status_code == 404
    assert http.delete(f"{API}/uploads", params={"id": "photos/a/0.bmp"}).status_code == 409
    collect_garbage(store, NAME, 0)
    assert (uploaded_files(store), len(images_of(store))) == ([], 6)
    assert_sound(store)


def test_no_picture_takes_the_place_of_another(http, store, photos):
    assert upload(http, "caf\u00e9.png", picture(1)).json()["is_new"]
    assert not upload(http, "cafe\u0301.png", picture(1)).json()["is_new"]
    for name in ("caf\u00e9.png", "a/0.bmp"):
        refused = upload(http, name, picture(2))
        assert (refused.status_code, refused.json()["kind"]) == (409, "Conflict")
    first, again = (upload(http, "caf\u00e9.png", picture(2), if_taken="rename").json() for _ in range(2))
    assert (first["is_new"], again["is_new"], again["path"]) == (True, False, first["path"])
    assert len(uploaded_files(store)) == 2
    before = images_of(store)
    speckles(9, photos / "caf\u00e9.png")
    (failure,) = index(store, photos).failed
    assert "an uploaded picture has this path" in failure.reason
    assert images_of(store) == before


def test_bad_names_and_bad_files_get_the_reason_and_leave_nothing(http, store, monkeypatch):
    generation = store.latest_generation(NAME)
    for name in (
        "../x.png",
        "a/../../x.png",
        "..\\x.png",
        "/x.png",
        "a//x.png",
        "x\n.png",
        "x.html",
        "x" * 2000,
    ):
        assert upload(http, name, picture(1)).status_code == 400, name
    for collection in ("..", "a/b", ".hidden", " photos"):
        assert "cannot name a collection" in upload(http, "x.png", picture(1), collection).json()["error"]
    assert upload(http, "x.png", b"").json()["error"] == "cannot read 'x.png': the file is empty"
    assert "not a picture" in upload(http, "x.png", b"<script>").json()["error"]
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 100)
    assert upload(http, "x.png", picture(1)).status_code == 413
    assert (uploaded_files(store), store.latest_generation(NAME), store.collections()) == (
        [],
        generation,
        [NAME],
    )


def test_uploads_at_once_share_commits_and_their_segments_merge(http, store, monkeypatch):
    generation, amend, batches = store.latest_generation(NAME), curator.Commits._commit, []

    def once_all_wait(commits, collection, batch):
        wait_for(lambda: batches or len(batch) + len(commits._lines[collection].waiting) == 24)
        batches.append(len(batch))
        amend(commits, collection, batch)

    monkeypatch.setattr(curator.Commits, "_commit", once_all_wait)
    monkeypatch.setattr(tidying, "QUIET_SECONDS", 0.5)
    # The last four are other pictures under names that are taken.
    with ThreadPoolExecutor(24) as threads:
        replies = list(threads.map(lambda n: upload(http, f"{n % 20}.png", picture(n)), range(24)))
    assert sorted(reply.status_code for reply in replies) == [200] * 20 + [409] * 4
    assert len(batches) <= 2
    wait_for(lambda: len(read_manifest(store, NAME).segments) == 1)
    assert store.latest_generation(NAME) <= generation + 4
    for number, reply in enumerate(replies):
        assert reply.is_error or http.get(reply.json()["url"].removeprefix(".")).content == picture(number)
    assert_sound(store)


@pytest.mark.parametrize("is_decoded", [False, True])
def test_an_upload_whose_file_is_collected_before_its_commit_is_written_again(
    http, store, monkeypatch, is_decoded
):
    extract, sweeps = uploading.extract_files, []

    def overtaken(*arguments):
        outcomes = is_decoded and extract(*arguments)
        if not sweeps:
            collect_garbage(store, NAME, -60)
            sweeps.append(uploaded_files(store))
        return outcomes or extract(*arguments)

    monkeypatch.setattr(uploading, "extract_files", overtaken)
    assert http.get(upload(http, "x.png", picture(1)).json()["url"].removeprefix(".")).content == picture(1)
    assert sweeps == [[]]
    assert_sound(store)


def test_check_names_an_upload_that_is_damaged(http, store):
    upload(http, "x.png", picture(1))
    path = store.root / NAME / "files" / uploaded_files(store)[0]
    path.write_bytes(path.read_bytes()[::-1])
    (fault,) = check_collection(store, NAME).faults
    assert str(path) in fault


def test_uploads_do_not_hide_that_a_drive_has_dropped_out(http, store, photos):
    upload(http, "x.png", picture(1))
    for name in os.listdir(photos / "a"):
        (photos / "a" / name).unlink()
    with pytest.raises(FolderUnavailable, match="6 of the 6 images"):
        index(store, photos)
    index(store, photos, allow_mass_removal=True)
    assert list(images_of(store)) == ["x.png"]


def test_uploads_make_a_collection_which_takes_a_folder_only_by_name(store, photos, database, tmp_path):
    with gateway(store, database, http=True) as client:
        images = [upload(client.http, f"{n}.png", picture(n)).json()["id"] for n in range(3)]
        assert found(client.http, examples=[{"image": images[1]}])[0] == "1.png"
    with pytest.raises(InvalidRequest, match="is made of uploads"):
        index(store, photos)
    (table := tmp_path / "table.csv").write_text("path,title\n1.png,One\n")
    assert counts(index(store, photos, name=NAME, annotations=table, grace=0)) == (6, 0, 0, 0)
    assert annotations_of(store) == {"1.png": {"title": ["One"]}}
    assert_sound(store)


def test_only_admins_upload_and_remove(store, photos, database):
    index(store, photos, features=["tiles"])
    registry = add_users(database)
    registry.add("ed", "correct horse", "editor", collections=[NAME])
    tokens = [None, registry.add_token("ed"), registry.add_token("root")]
    with gateway(store, database, http=True) as client:
        assert [upload(client.http, "x.png", picture(1), token=t).status_code for t in tokens] == [
            401,
            403,
            200,
        ]
        headers = list(map(bearer, tokens))
        replies = [client.http.delete(f"{API}/uploads?id=photos/x.png", headers=each) for each in headers]
    assert [reply.status_code for reply in replies] == [401, 403, 200]


def test_a_gateway_with_another_store_than_the_cluster_says_so(store, photos, database, tmp_path):
    index(store, photos, features=["tiles"])
    other = Store(tmp_path / "other")
    with gateway(other, database, coordinator=corpus.local_coordinator(store), http=True) as client:
        assert "is not the cluster's" in upload(client.http, "x.png", picture(1)).json()["error"]
    assert not other.root.exists()


def test_a_gateway_that_may_not_write_to_the_store_says_so_and_still_searches(http, store, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    # The tests may run as root, whom no permission stops.
    monkeypatch.setattr(Folder, "make", refuse)
    for reply in (upload(http, "x.png", picture(1)), edit(http, "photos/a/0.bmp", title=["x"])):
        assert reply.json()["error"] == (
            f"this gateway could not change the store: cannot write {store.root}: Read-only file system"
        )
    assert len(found(http)) == 6


def test_a_gateway_collects_a_removed_upload_after_the_collections_own_grace(http, store, monkeypatch):
    monkeypatch.setattr(tidying, "QUIET_SECONDS", 0.2)
    origin = read_manifest(store, NAME).origin.model_copy(update={"grace": 1.5})
    Writer(store, NAME).commit(Change(origin=origin))
    image = upload(http, "a.png", picture(1)).json()["id"]
    assert uploaded_files(store)
    assert http.delete(f"{API}/uploads", params={"id": image}).is_success
    wait_for(lambda: not uploaded_files(store))
    assert_sound(store)
