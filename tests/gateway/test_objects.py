import base64
import json

import pytest

from pitviper.index.store import Store
from pitviper.indexing.indexer import IndexOptions, index_folder
from tests.support.drawings import drawing
from tests.support.gateway import database_in, gateway
from tests.support.mrml import configure, errors, results, step, url
from tests.support.pictures import encoded, save
from tests.support.processes import run

SIGNS = {
    "sign.png": [("disc", "red", 120, 84, 48), ("bar", "blue", 124, 188, 78)],
    "upturned.png": [("disc", "red", 128, 176, 50), ("bar", "blue", 128, 66, 80)],
    "bar.png": [("bar", "blue", 60, 40, 40), ("star", "gold", 150, 150, 80)],
}
SKETCH = drawing(("disc", "red", 128, 80, 50), ("bar", "blue", 128, 190, 80), ground=None)
OBJECTS = 'algorithm-id="objects" '


def data_url(image):
    return "data:image/png;base64," + base64.b64encode(encoded(image)).decode()


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("signs")
    for name, things in SIGNS.items():
        save(drawing(*things), root / "signs" / name)
    (root / "table.csv").write_text("path,title\nupturned.png,Upturned\n")
    index_folder(Store(root / "store"), root / "signs", IndexOptions(annotations=root / "table.csv"))
    return root


@pytest.fixture(scope="module")
def signs(root):
    with database_in(root) as database, gateway(Store(root / "store"), database) as client:
        yield client


def groups_used(signs, attributes="", setup=""):
    query = step(data_url(SKETCH), size=1, attributes=attributes + ' pv-explain="yes"')
    return {group.get("name") for group in signs.send(f"<open-session/>{setup}{query}").iter("pv-group")}


def test_each_algorithm_has_its_groups_and_stated_weights_change_them(signs):
    viper = groups_used(signs, 'algorithm-id="viper"')
    assert "objects" not in viper
    assert groups_used(signs) == viper | {"objects"}
    assert groups_used(signs, OBJECTS) == groups_used(signs, 'pv-objects="0"') == {"objects"}
    assert groups_used(signs, OBJECTS + 'pv-text="upturned"') == {"objects", "text"}
    parts = (
        '<algorithm algorithm-type="objects"/><algorithm algorithm-type="viper" pv-features="colour-blocks"/>'
    )
    assert groups_used(signs, setup=configure(children=parts)) == {"objects", "colour-blocks"}
    assert groups_used(signs, setup=configure('cui-block-color-blocks="yes"')) == viper - {"colour-blocks"}


def test_a_sketch_gets_its_objects_the_weights_and_the_pairs(signs):
    setup = configure(children='<algorithm algorithm-type="objects" pv-descriptors="Paper"/>')
    reply = signs.send("<open-session/>" + setup + step(data_url(SKETCH), attributes='pv-explain="yes"'))
    assert [path for path, _ in results(reply)] == [name.encode() for name in SIGNS]
    weights = {
        w.get("name"): float(w.get("weight")) for w in reply.iterfind("query-result/pv-scene/pv-weight")
    }
    assert weights == pytest.approx(dict.fromkeys(["colour", "shape", "layout"], 1 / 3), abs=1e-6)
    assert [float(o.get("top")) * 256 for o in reply.iter("pv-object")] == pytest.approx([30, 170], abs=3)
    upturned = reply.findall(".//query-result-element")[1]
    assert [float(pair.get("top")) * 256 for pair in upturned.iter("pv-pair")] == pytest.approx(
        [126, 46], abs=3
    )


def test_words_blend_with_objects(signs):
    reply = signs.send(step(data_url(SKETCH), attributes=OBJECTS + 'pv-text="upturned"'))
    plain = dict(results(signs.send(step(data_url(SKETCH), attributes=OBJECTS))))
    assert dict(results(reply)) == pytest.approx(
        {p: 0.8 * s + 0.2 * (p == b"upturned.png") for p, s in plain.items()}, abs=1e-5
    )


def test_a_blank_example_is_only_a_notice_where_other_groups_can_answer(signs):
    reply = signs.send(step(data_url(drawing())))
    assert len(results(reply)) == 3
    assert "blank" in reply.find("query-result/pv-notice").get("message")


@pytest.mark.parametrize(
    ("marks", "attributes", "message"),
    [
        ([data_url(drawing(ground=None))], OBJECTS, "the example is blank"),
        ([url("sign.png", "signs")], 'pv-objects="first"', "pv-objects must list the numbers of objects"),
        ([url("sign.png", "signs")], 'pv-objects="5"', "has no object 5"),
        ([url("sign.png", "signs")], 'algorithm-id="viper" pv-objects="0"', "'objects' is turned off"),
        ([(url("sign.png", "signs"), -1)], 'pv-objects="0"', "only from a positive example"),
    ],
    ids=range(5),
)
def test_what_cannot_be_searched_for_is_refused_by_name(signs, marks, attributes, message):
    (error,) = errors(signs.send(step(*marks, attributes=attributes)))
    assert message in error


def test_a_collection_without_objects_says_how_to_add_them(museum):
    (error,) = errors(
        museum.send(step(url("red/0.jpg", "plain"), attributes=OBJECTS + 'collection-id="plain"'))
    )
    assert "index it with `objects`" in error


def test_the_command_lists_an_examples_objects_and_searches_by_one(root):
    search = "search", "signs", "--store", root / "store", "--like", "bar.png"
    assert [line.split()[0] for line in run(*search, "--list-objects").stdout.splitlines()] == [
        "object",
        "0",
        "1",
        "weights:",
    ]
    answer = json.loads(run(*search, "--objects", "1", "--explain", "--json").stdout)
    assert [found["object"] for found in answer["scene"]["objects"]] == [1]
    assert min(result["score"] for result in answer["results"]) > 0.85
    assert [pair["partner"] for r in answer["results"] for pair in r["explanation"][0]["pairs"]] == [1, 1, 1]
