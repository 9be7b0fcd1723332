"""Searches over the JSON API, on a real server."""

import io
import json
import os
from base64 import b64encode
from urllib.parse import unquote_to_bytes

import httpx
import pytest
from PIL import Image

from pitviper.gateway.definitions import DEFINITIONS
from pitviper.gateway.log.history import read_log
from pitviper.gateway.mrml.export import exported
from tests.support.gateway import gateway
from tests.support.mrml import results, step, url
from tests.support.pictures import ODD_NAMES, encoded

RED, BLUE = {"image": "scenes/red/1.jpg"}, {"image": "scenes/blue/2.jpg", "relevance": -0.5}


@pytest.fixture(scope="module")
def api(server):
    with httpx.Client(base_url=server.origin, trust_env=False, timeout=90) as client:
        yield client


def search(api, files=None, **body):
    if files:
        return api.post("/api/v1/search", data={"search": json.dumps(body)}, files=files).json()
    return api.post("/api/v1/search", json=body).json()


def ids(answer):
    return [result["id"] for result in answer["results"]]


def test_the_answer_is_that_of_mrml_and_its_pages_make_up_the_whole(api, server):
    marks = url("red/1.jpg", "scenes"), (url("blue/2.jpg", "scenes"), -0.5)
    expected = results(server.send(step(*marks, size=100)))
    found, page = [], {"cursor": None}
    while not found or page["cursor"]:
        page = search(api, examples=[RED, BLUE], options={"top": 7}, cursor=page["cursor"])
        found += [(unquote_to_bytes(r["id"].removeprefix("scenes/")), r["score"]) for r in page["results"]]
    assert found == [(os.fsencode(path), score) for path, score in expected]


def test_every_name_comes_back_as_an_example_with_its_details_and_its_file(api, library):
    sample = search(api, options={"top": 100})["results"]
    paths = {unquote_to_bytes(image["id"].partition("/")[2]): image for image in sample}
    odd = [path for path in paths if any(path.endswith(os.fsencode(name)) for name in ODD_NAMES)]
    assert len(odd) == len(ODD_NAMES)
    for path in odd:
        named = paths[path]["id"]
        assert ids(search(api, examples=[{"image": named}], only=[named])) == [named]
        details = api.get("/api/v1/image", params={"id": named}).json()
        original = (library / "scenes" / os.fsdecode(path)).read_bytes()
        assert (api.get(details["url"]).content, details["bytes"]) == (original, len(original))


def test_one_upload_serves_as_two_regions_and_equals_its_data_url(api, library):
    collage = Image.new("RGB", (640, 240))
    for left, theme in ((0, "red"), (320, "blue")):
        collage.paste(Image.open(library / f"scenes/{theme}/1.jpg").resize((320, 240)), (left, 0))
    content, half = encoded(collage), {"top": 0, "width": 0.5, "height": 1}
    marks = [{"region": {"left": 0.5, **half}}, {"region": {"left": 0, **half}, "relevance": -1}]
    uploaded = search(api, {"a": content}, examples=[mark | {"upload": "a"} for mark in marks])
    assert ids(uploaded)[0] == "scenes/blue/1.jpg"
    inline = {"url": f"data:image/png;base64,{b64encode(content).decode()}"}
    assert search(api, examples=[mark | inline for mark in marks])["results"] == uploaded["results"]


def test_an_explanation_adds_up_and_chosen_objects_alone_are_paired(api):
    options = {"algorithm": "objects", "explain": True, "top": 3}
    answer = search(api, examples=[RED], objects=[1], options=options)
    assert [each["object"] for each in answer["scene"]["objects"]] == [1]
    for result in answer["results"]:
        (group,) = result["explanation"]
        assert group["share"] == pytest.approx(result["score"], abs=1e-5)
        assert {pair["object"] for pair in group["pairs"]} <= {1}


def test_the_defaults_of_a_property_sheet_change_nothing(api):
    for algorithm in api.get("/api/v1/algorithms").json()["algorithms"]:
        chosen = {"algorithm": algorithm["id"]}
        defaults = {option["name"]: option["default"] for option in algorithm["sheet"]}
        assert {"groups", "top", "exact"} <= defaults.keys() <= DEFINITIONS.keys()
        plain = search(api, examples=[RED], options=chosen)
        assert search(api, examples=[RED], options=chosen | defaults)["results"] == plain["results"]


@pytest.mark.parametrize(
    ("body", "kind", "cause"),
    [
        (
            {"options": {"top": -1}},
            "InvalidRequest",
            "options.top: input should be greater than or equal to 0",
        ),
        ({"txt": "a"}, "InvalidRequest", "txt: extra inputs are not permitted"),
        ({"examples": [{}]}, "InvalidRequest", "examples.0: an example needs exactly one of"),
        ({"examples": [{"upload": "b"}]}, "InvalidRequest", "no file is named 'b'"),
        ({"examples": [{"upload": "a"}]}, "UnreadablePicture", "cannot read 'notes.txt'"),
        ({"examples": [{"url": "file:/absent.jpg"}]}, "InvalidRequest", "never opened"),
        (
            {"examples": [{"image": "scenes/..%2FOther%20%26%20more/red/0.jpg"}]},
            "NotFound",
            "not in collection",
        ),
        ({"examples": [{"image": "%00/a"}]}, "UnknownCollection", "unknown collection"),
        ({"text": "\ud800"}, "InvalidRequest", "the request: invalid JSON"),
        ({"cursor": "é"}, "InvalidRequest", "cursor"),
    ],
)
def test_an_error_names_its_cause(api, body, kind, cause):
    refusal = search(api, {"a": ("notes.txt", io.BytesIO(b"words"))}, **body)
    assert refusal.keys() == {"error", "kind"}
    assert refusal["kind"] == kind
    assert cause in refusal["error"]


def test_a_request_of_the_wrong_form_is_told_the_right_one(api):
    as_text = {"search": (None, '{"examples": [{"upload": "a"}]}'), "a": (None, "sketch.png")}
    assert "with a file name" in api.post("/api/v1/search", files=as_text).json()["error"]
    assert "a part named 'search'" in api.post("/api/v1/search", files={"a": b""}).json()["error"]
    assert "application/json" in api.post("/api/v1/browse", data={"size": "9"}).json()["error"]
    assert "there is no GET /api/v1/search" in api.get("/api/v1/search").json()["error"]


@pytest.mark.parametrize("field", ["folders", "keywords"])
def test_half_a_surrogate_pair_is_refused_by_its_field(api, field):
    body, headers = json.dumps({field: ["\ud800"]}), {"Content-Type": "application/json"}
    reply = api.post("/api/v1/browse", content=body, headers=headers)
    assert (reply.status_code, reply.json()["error"].partition(":")[0]) == (400, f"{field}.0")


def test_words_and_filters_find_annotations_and_the_log_keeps_the_steps_together(archive, database):
    asked = {"text": "vase\0", "folders": ["red"], "keywords": ["red"], "search_id": "one\x01"}
    files = {"a": (archive.root.parent / "museum/red/0.jpg").read_bytes()}
    marks = [{"image": "museum/red/1.jpg"}, {"upload": "a", "relevance": -1}, {"url": "", "relevance": 0}]
    with gateway(archive, database, http=True) as client:
        found = search(client.http, **asked, options={"annotations": True})["results"]
        assert [result["annotations"]["title"] for result in found] == [["A red vase"]] * 2
        search(client.http, files, **asked, examples=marks)
        listed = client.get("/api/v1/algorithms?collection=plain").json()["algorithms"]
        assert "objects" not in [algorithm["id"] for algorithm in listed]
    first, second = entries = list(read_log(database))
    assert first.session == second.session != ""
    assert [mark[:3] for mark in second.marks] == [("museum", b"red/1.jpg", 1), (None, b"upload:", -1)]
    assert b'pv-text="vase\\x00"' in b"".join(exported(entries, "http://localhost"))
