"""Uploads and edits through a real server, to a folder and to S3."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from pitviper.index.garbage import collect_garbage
from tests.support.curating import edit, found, picture, upload, uploaded_files
from tests.support.gateway import API, database_in, gateway
from tests.support.indexing import NAME, annotations_of, assert_sound, images_of, index, speckles
from tests.support.processes import Server, wait_for
from tests.support.roles import Roles, start_all, status_at


def test_what_was_acknowledged_outlives_a_kill_and_a_change_of_features(any_store, tmp_path):
    speckles(0, tmp_path / "photos/0.bmp")
    index(any_store, tmp_path / "photos", features=["text"])
    uploaded, edited = [], []

    def send(number):
        with suppress(httpx.TransportError):
            reply = upload(http, f"{number}.png", picture(number))
            assert reply.json()["is_searchable"], reply.text
            uploaded.append(number)
            assert edit(http, f"photos/{number}.png", title=[f"word{number}"]).is_success
            edited.append(number)
            assert found(http, text=f"word{number}") == [f"{number}.png"]

    with (
        Server(any_store.address, "--workers", 1) as server,
        httpx.Client(base_url=server.origin, trust_env=False, timeout=90) as http,
        ThreadPoolExecutor(8) as threads,
    ):
        sending = [threads.submit(send, number) for number in range(60)]
        wait_for(lambda: len(edited) >= 20 or any(each.done() and each.exception() for each in sending))
        asked = {"format": "zip", "images": [f"photos/{uploaded[0]}.png"]}
        archive = zipfile.ZipFile(io.BytesIO(http.post(f"{API}/export", json=asked).content))
        assert archive.read(asked["images"][0]) == picture(uploaded[0])
        server.process.kill()
    assert [each.result() for each in sending] == [None] * 60
    report = index(any_store, tmp_path / "photos", features=["viper"])
    assert (report.failed, report.incomplete) == ([], [])
    collect_garbage(any_store, NAME, -60)
    images, annotations = images_of(any_store), annotations_of(any_store)
    assert {f"{number}.png" for number in uploaded} <= images.keys()
    assert all(annotations[f"{number}.png"] == {"title": [f"word{number}"]} for number in edited)
    assert len(uploaded_files(any_store)) == len(images) - 1
    assert_sound(any_store)


def test_ray_gives_uploads_their_new_features_from_the_store(ray_cluster, s3_store, tmp_path):
    speckles(0, tmp_path / "photos/0.bmp")
    index(s3_store, tmp_path / "photos", features=["text"])
    with database_in(tmp_path) as database, gateway(s3_store, database, http=True) as client:
        assert upload(client.http, "1.png", picture(1)).is_success
    report = index(s3_store, tmp_path / "photos", features=["viper"], ray=ray_cluster.address)
    assert (report.counts["extended"], report.failed, report.incomplete) == (2, [], [])
    assert images_of(s3_store)["1.png"].upload
    assert_sound(s3_store)


def test_an_acknowledged_edit_is_found_through_either_of_two_coordinators(store, tmp_path):
    speckles(0, tmp_path / "photos/0.bmp")
    index(store, tmp_path / "photos", features=["text"])
    with Roles(store.root) as roles:
        workers = roles.workers(1)
        coordinators = [roles.coordinator(workers) for _ in range(2)]
        start_all(*workers, *coordinators, entrance := roles.gateway(coordinators))
        with httpx.Client(
            base_url=f"http://127.0.0.1:{entrance.http_port}", trust_env=False, timeout=90
        ) as http:
            for number in range(5):
                assert edit(http, "photos/0.bmp", title=[f"word{number}"]).json()["is_searchable"]
                searched = [status_at(each).collections[0].generation for each in coordinators]
                assert searched == [store.latest_generation(NAME)] * 2
                assert found(http, text=f"word{number}") == ["0.bmp"]
