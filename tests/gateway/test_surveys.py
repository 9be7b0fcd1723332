"""Exports, duplicates and the progress of indexing, over HTTP."""

import csv
import io
import os
import shutil
import zipfile
from urllib.parse import quote

import pytest

from pitviper.errors import FolderUnavailable
from pitviper.gateway.curating import exports
from pitviper.gateway.curating.duplicates import DuplicateJobs
from pitviper.index.garbage import remove_collection
from pitviper.indexing import notes
from tests.support.accounts import add_users
from tests.support.curating import edit, picture, upload
from tests.support.gateway import API, bearer, gateway
from tests.support.indexing import NAME, index, speckles
from tests.support.processes import wait_for

ODD = [
    b"=1+1.bmp",
    b"A/0.BMP",
    b"x\\..\\..\\y.bmp",
    b"con.bmp",
    b"line\nbreak.bmp",
    b"\xff.bmp",
    "d\u00e9j\u00e0.bmp".encode(),
]


def export(http, format, *paths):
    return http.post(
        f"{API}/export", json={"format": format, "images": [f"photos/{quote(p)}" for p in paths]}
    )


def rows_of(content):
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_names_and_annotations_stay_text_in_a_spreadsheet(http):
    upload(http, "=1+1.png", picture(1))
    edit(
        http, "photos/a/1.bmp", **{"title": ['Caf\u00e9, "noir";=2+2'], "@x": ["-1", "b"], "path": ["other"]}
    )
    first, second, gone = rows_of(export(http, "csv", "a/1.bmp", "=1+1.png", "a/1.bmp", "no.bmp").content)
    assert (first["title"], first["'@x"]) == ('Caf\u00e9, "noir";\'=2+2', "'-1; b")
    assert (first["path"], first["path (annotation)"], second["path"]) == ("a/1.bmp", "other", "'=1+1.png")
    assert http.get(first["url"].removeprefix("http://127.0.0.1:8080")).is_success
    assert (gone["url"], gone["remark"]) == ("", "it is no longer in the collection")


def test_an_archive_holds_each_original_under_a_safe_name_of_its_own(http, store, photos):
    for seed, path in enumerate(ODD):
        speckles(10 + seed, photos / os.fsdecode(path))
    index(store, photos)
    upload(http, "sent.png", picture(1))
    (photos / "a/1.bmp").unlink()
    paths = [b"a/0.bmp", *ODD]
    reply = export(http, "zip", *paths, "sent.png", "a/1.bmp", "no.bmp")
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        *rows, sent, unreadable, gone = rows_of(archive.read("contents.csv"))
        assert [archive.read(row["file"]) for row in rows] == [
            (photos / os.fsdecode(p)).read_bytes() for p in paths
        ]
        assert archive.read(sent["file"]) == picture(1)
        assert archive.read(unreadable["file"]).startswith(b"\xff\xd8")
        assert ("a smaller copy" in unreadable["remark"], gone["file"]) == (True, "")
    assert [row["file"].removeprefix("photos/") for row in rows] == [
        *("a/0.bmp", "=1+1.bmp", "A (2)/0.BMP", "x_.._.._y.bmp", "_con.bmp", "line_nbreak.bmp", "_xff.bmp"),
        "d\u00e9j\u00e0.bmp",
    ]


def test_a_folder_that_begins_like_a_remote_images_seal_keeps_its_name(http):
    path = "@a_photographers_long_handle/1.png"
    assert upload(http, path, picture(1)).json()["path"] == path
    assert [row["path"] for row in rows_of(export(http, "csv", path).content)] == [f"'{path}"]


def test_an_export_takes_a_form_and_names_its_limits(http, monkeypatch):
    reply = http.post(f"{API}/export", data={"format": "csv", "images": ["photos/a/0.bmp", "photos/a/1.bmp"]})
    assert (len(rows_of(reply.content)), reply.headers["Content-Disposition"][:10]) == (2, "attachment")
    assert "at most 10000" in export(http, "csv", *["a"] * 10_001).json()["error"]
    monkeypatch.setattr(exports, "MAX_ZIP_BYTES", 10)
    assert "past the limit" in export(http, "zip", "a/0.bmp").json()["error"]


def test_duplicates_are_found_once_for_the_same_pictures_and_come_in_pages(http, store, photos):
    def page(**more):
        return http.get(
            f"{API}/duplicates", params={"collection": NAME, "strictness": "identical", **more}
        ).json()

    def finished():
        return wait_for(lambda: (reply := page())["state"] == "done" and reply)

    for number in range(2):
        shutil.copy(photos / f"a/{number}.bmp", photos / f"a/{number} copy.bmp")
    index(store, photos)
    assert (page()["state"], (first := finished())["group_count"]) == ("waiting", 2)
    edit(http, "photos/a/0.bmp", title=["No new picture"])
    assert page() == first
    (group,) = page(offset=1, limit=1)["groups"]
    assert [(c["path"], c["identical_to"]) for c in group["images"]] == [
        ("a/1.bmp", None),
        ("a/1 copy.bmp", "photos/a/1.bmp"),
    ]
    upload(http, "again.bmp", (photos / "a/5.bmp").read_bytes())
    assert page() | {"state": "done"} == first
    assert (finished()["group_count"], finished()["version"] != first["version"]) == (3, True)


def test_admins_see_progress_failed_files_and_a_run_that_died(http, store, photos, monkeypatch):
    def run():
        (only,) = http.get(f"{API}/indexing").json()["runs"]
        return only

    def watch(done, total):
        wait_for(lambda: (run()["state"], run()["done"], run()["total"]) == ("indexing", done, 2))
        with monkeypatch.context() as later:
            later.setattr(notes, "SILENT_SECONDS", -1)
            assert run()["state"] == "interrupted"

    monkeypatch.setattr(notes, "BEAT_SECONDS", 0.02)
    speckles(9, photos / "new.bmp")
    (photos / "empty.jpg").touch()
    (photos / "film.mp4").touch()
    index(store, photos, watch)
    assert (run()["state"], run()["skipped"]) == ("finished", {".mp4": 1})
    assert run()["failed"] == [{"path": "empty.jpg", "reason": "the file is empty"}]
    shutil.rmtree(photos)
    with pytest.raises(FolderUnavailable):
        index(store, photos)
    assert (run()["state"], run()["error"]) == ("failed", f"folder {photos} does not exist")
    remove_collection(store, NAME)
    assert store.noted() == []


def test_none_of_them_tells_of_a_collection_that_one_may_not_see(archive, database):
    bob = bearer(add_users(database).add_token("bob"))
    with gateway(archive, database, http=True) as client:
        images = ["plain/red/0.jpg", "museum/red/0.jpg"]
        replies = [
            client.http.post(f"{API}/export", json={"format": "zip", "images": images[:1]}, headers=bob),
            client.http.post(f"{API}/export", json={"format": "zip", "images": images}, headers=bob),
            client.http.get(f"{API}/duplicates?collection=museum", headers=bob),
            client.http.get(f"{API}/annotations?id={images[1]}", headers=bob),
            client.http.get(f"{API}/indexing", headers=bob),
        ]
    assert [reply.status_code for reply in replies] == [200, 404, 404, 404, 403]


def test_a_collection_removed_during_a_look_at_its_duplicates_gives_away_no_other(
    store, photos, database, monkeypatch
):
    for name in ("plain", "museum"):
        index(store, photos, name=name)
    standing = DuplicateJobs.standing

    def overtaken(jobs, collection, strictness):
        remove_collection(store, collection)
        return standing(jobs, collection, strictness)

    monkeypatch.setattr(DuplicateJobs, "standing", overtaken)
    bob = bearer(add_users(database).add_token("bob"))
    with gateway(store, database, http=True) as client:
        reply = client.http.get(f"{API}/duplicates?collection=plain", headers=bob)
    assert (reply.json()["error"], store.collections()) == ("unknown collection 'plain'", ["museum"])
