"""`pitviper.client`, and the commands that use it, against a real server."""

import io
import json
import os
import re
import subprocess
import sys
import zipfile
from base64 import b64decode
from pathlib import Path

import lxml.html
import numpy as np
import pytest
from PIL import Image

from pitviper.client import Client, Example
from pitviper.errors import (
    Denied,
    InvalidRequest,
    NotFound,
    UnknownCollection,
    Unreachable,
    UnreadablePicture,
)
from pitviper.index.store import Store
from pitviper.proto.listening import listen
from tests.support.accounts import add_users
from tests.support.gateway import database_in, gateway
from tests.support.pictures import ODD_NAMES, scene
from tests.support.processes import run

_ORIENTATION = 0x0112


@pytest.fixture(scope="module")
def client(server):
    with Client(server.origin) as opened:
        yield opened


def scores(results):
    return [(result.path, result.score) for result in results]


def test_a_picture_finds_the_same_in_every_form(client, library):
    file = library / "scenes/red/1.jpg"
    image, expected = Image.open(file), client.search("scenes", file)
    assert expected[0].path == "red/1.jpg"
    assert expected[0].read() == file.read_bytes()
    sideways = image.transpose(Image.Transpose.ROTATE_90)
    sideways.getexif()[_ORIENTATION] = 6
    pixels = np.asarray(image)
    for picture in (str(file), file.read_bytes(), io.BytesIO(file.read_bytes()), "red/1.jpg", expected[0]):
        assert scores(client.search("scenes", picture)) == scores(expected)
    decoded = scores(client.search("scenes", image))
    assert decoded[0][0] == client.search("scenes", image.convert("CMYK"))[0].path == "red/1.jpg"
    for picture in (sideways, pixels, pixels / 255, pixels.astype(int), pixels.astype(np.uint16) * 257):
        assert scores(client.search("scenes", picture)) == decoded


def test_feedback_adds_to_the_marks_and_pages_go_on_to_the_end(client):
    first = client.search("scenes", "red/1.jpg", top=np.int64(7))
    everything = list(first.all())
    assert everything == list(client.search("scenes", "red/1.jpg", top=100))
    refined = first.refine(like=first[1:3], unlike=Example(everything[-1], 0.5))
    marks = ["red/1.jpg", *first[1:3], Example(everything[-1], -0.5)]
    assert scores(refined) == scores(client.search("scenes", marks, top=7)) != scores(first)
    undone = refined.refine(Example(image, 0) for image in (*first[1:3], everything[-1]))
    assert scores(undone) == scores(first)
    assert client.image("scenes", "red/1.jpg") == first[0]


@pytest.mark.parametrize(
    ("asked", "error", "cause"),
    [
        ({"collection": "absent"}, UnknownCollection, "unknown collection"),
        ({"like": "absent.jpg"}, NotFound, "'absent.jpg' is not in collection 'scenes', and no file"),
        ({"like": b"words"}, UnreadablePicture, "cannot read 'the bytes'"),
        ({"like": np.zeros((3, 64, 64))}, InvalidRequest, r"shape is \(3, 64, 64\)"),
        ({"like": np.full((8, 8), 255.0)}, InvalidRequest, "from 0 to 1"),
        ({"like": 7}, InvalidRequest, "not int"),
        ({"only": []}, InvalidRequest, "lists no image"),
        ({"tpo": 5}, InvalidRequest, "options.tpo"),
    ],
)
def test_a_mistake_raises_the_error_that_names_it(client, asked, error, cause):
    with pytest.raises(error, match=cause):
        client.search(**{"collection": "scenes"} | asked)


def test_the_mrml_port_is_not_taken_for_a_missing_server(server):
    with pytest.raises(Unreachable, match="is an MRML port"):
        Client(f"127.0.0.1:{server.mrml_port}").collections()


def test_a_port_with_no_server_is_named():
    with listen("127.0.0.1", 0, "") as listener:
        port = listener.getsockname()[1]
    with pytest.raises(Unreachable, match=f"no server answers at http://127.0.0.1:{port}"):
        Client(f"127.0.0.1:{port}").collections()


@pytest.mark.parametrize(
    "url", ["http://[", "[::1", "http://", "mrml://host", "host:port", "host:99999", "a b", "host/?page=2"]
)
def test_a_malformed_url_is_refused_before_any_request(url):
    with pytest.raises(InvalidRequest, match="URL must be like"):
        Client(url)


def test_what_cannot_be_sent_is_not_blamed_on_the_server(client):
    with pytest.raises(InvalidRequest, match="not valid Unicode"):
        client.upload("photos", os.fsdecode(b"caf\xe9.png"), b"")
    with pytest.raises(InvalidRequest, match="the token is not"):
        Client(token="two\nlines")


def test_the_grid_of_a_private_collection_holds_its_pictures_and_names_stay_text(library, tmp_path):
    with database_in(tmp_path) as database:
        token = add_users(database).add_token("root")
        with gateway(Store(library / "store"), database, http=True) as running:
            url = str(running.http.base_url)
            with pytest.raises(Denied):
                Client(url, "wrong").collections()
            with Client(url, token) as client:
                results = client.search("scenes", top=100)
                grid = lxml.html.fromstring(html := results._repr_html_())
                assert running.http.get(results[0].url).content == results[0].read()
    assert {os.fsdecode(name) for name in ODD_NAMES} <= {Path(result.path).name for result in results}
    assert token not in html
    assert {element.tag for element in grid.iter()} == {"div", "figure", "a", "img", "figcaption", "b"}
    sizes = [Image.open(io.BytesIO(b64decode(i.get("src").partition(",")[2]))).size for i in grid.iter("img")]
    assert sizes == [(256, 192)] * len(results)
    assert results[0].thumbnail_url in results._repr_html_()


def test_an_array_is_uploaded_annotated_and_found_by_its_words(store, tmp_path):
    pixels = np.asarray(scene(3))
    with database_in(tmp_path) as database, gateway(store, database, http=True) as running:
        client = Client(str(running.http.base_url))
        image = client.upload("new", "a/1 & 2.png", pixels)
        assert client.annotate(image, {"title": "A heron"}).annotations == {"title": ["A heron"]}
        (found,) = client.search("new", text="herons")
        assert (np.asarray(Image.open(io.BytesIO(found.read()))) == pixels).all()
        with pytest.raises(UnreadablePicture, match="no such file"):
            client.upload("new", "b.png", "absent.png")
        assert client.revert(image).annotations == {}
        twin = client.upload("new", "twin.png", pixels)
        assert client.duplicates("new", "identical") == [[twin, image]]
        with pytest.raises(InvalidRequest, match="'year' must be text, and not nan"):
            client.annotate(image, {"year": float("nan")})
        with pytest.raises(InvalidRequest, match=r"cannot write .*absent/basket\.csv: No such file"):
            client.export([twin], tmp_path / "absent/basket.csv")
        client.export(client.image("new", "./twin.png"), tmp_path / "basket.ZIP")
        assert zipfile.ZipFile(tmp_path / "basket.ZIP").read("new/twin.png") == found.read()
        client.remove_upload(client.upload("new", "twin.png", pixels[::-1], rename=True))
        assert (set(client.search("new")), client.indexing()) == ({twin, image}, [])


def test_importing_it_loads_none_of_the_servers_libraries():
    code = "import sys, pitviper.client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "grpc", "numpy", "PIL", "pydantic"} & set(loaded.split())


def test_the_command_finds_and_shows_the_same_at_a_server_as_in_the_store(server, library, tmp_path):
    asked = ["search", "scenes", "--also", "Other & more", "--top", 100, "--explain", "--json", "--open"]
    asked += ["--like-region", library / "scenes/red/1.jpg", "0,0,0.5,1", "--unlike", "blue/2.jpg"]
    browser = os.environ | {"BROWSER": f"sh -c 'echo $0 >> {tmp_path}/opened' %s", "TMPDIR": str(tmp_path)}
    runs = [
        run(*asked, *at, env=browser) for at in (["--server", server.origin], ["--store", library / "store"])
    ]
    assert json.loads(runs[0].stdout) == json.loads(runs[1].stdout)
    pages = [Path(re.search(r"are in (\S+)", finished.stderr)[1]) for finished in runs]
    assert (tmp_path / "opened").read_text().split() == [page.as_uri() for page in pages]
    remote, local = (lxml.html.parse(page).xpath("//img/@src") for page in pages)
    assert remote == local
    assert len(local) == len(json.loads(runs[0].stdout)["results"])
