import http.client
import io
import os
import shutil
from urllib.parse import urlsplit

import pytest
from PIL import Image

from tests.support.mrml import results, step
from tests.support.pictures import draw_folder
from tests.support.processes import Server


def get(server, target, **headers):
    connection = http.client.HTTPConnection(urlsplit(server.origin).netloc, timeout=30)
    connection.request("GET", target.removeprefix(server.origin), headers=headers)
    response = connection.getresponse()
    return response.status, response.read(), response.headers


def test_every_result_has_its_original_and_its_thumbnail(server, library):
    reply = server.ask(f"<mrml>{step(size=100)}</mrml>")
    for hit, (path, _) in zip(reply.iter("query-result-element"), results(reply), strict=True):
        status, original, headers = get(server, hit.get("image-location"))
        assert (status, original) == (200, (library / "scenes" / os.fsdecode(path)).read_bytes())
        assert headers["Content-Type"] == Image.open(io.BytesIO(original)).get_format_mimetype()
        assert Image.open(io.BytesIO(get(server, hit.get("thumbnail-location"))[1])).size == (256, 192)


def test_an_unchanged_thumbnail_is_not_sent_again(server):
    target = "/thumbnails/Other%20%26%20more/red/0.jpg"
    assert get(server, target, **{"If-None-Match": get(server, target)[2]["ETag"]})[0] == 304


@pytest.mark.parametrize(
    "target",
    [
        "/images/scenes/absent.jpg",
        "/images/absent/red/0.jpg",
        "/images/scenes/../Other%20%26%20more/red/0.jpg",
        "/images/%2e%2e/scenes/red/0.jpg",
        "/thumbnails/scenes",
        "/elsewhere",
    ],
)
def test_only_indexed_images_are_served(server, target):
    status, body, _ = get(server, target)
    assert status == 404
    assert b'"error"' in body


def test_a_request_under_another_hosts_name_is_refused(server):
    assert get(server, "/thumbnails/scenes/red/0.jpg", Host="pictures.example")[0] == 400


def test_a_thumbnail_stands_in_for_an_original_that_is_gone_or_now_a_link(store, tmp_path):
    draw_folder(tmp_path / "photos", per_theme=1)
    (tmp_path / "private.txt").write_text("private")
    with Server(store.root, tmp_path / "photos") as server:
        shutil.rmtree(tmp_path / "photos/blue")
        (tmp_path / "photos/red/0.jpg").unlink()
        (tmp_path / "photos/red/0.jpg").symlink_to(tmp_path / "private.txt")
        for path in ("photos/blue/0.jpg", "photos/red/0.jpg"):
            assert get(server, f"/images/{path}")[:2] == (200, get(server, f"/thumbnails/{path}")[1])
