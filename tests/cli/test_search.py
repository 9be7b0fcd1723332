"""The options of `pitviper search`, on real pictures with words from a table and from the files."""

import json

import pytest
from PIL import Image

from pitviper.index.store import Store
from pitviper.indexing.indexer import index_folder
from pitviper.indexing.options import IndexOptions
from tests.support.pictures import THEMES, draw_folder, save, scene
from tests.support.processes import run

_IMAGE_DESCRIPTION = 0x010E


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("search").resolve()
    draw_folder(root / "scenes", per_theme=3)
    draw_folder(root / "more", per_theme=1, seed=1)
    half = Image.new("RGB", (256, 256), "white")
    half.paste(THEMES["red"], (0, 0, 128, 128))
    save(half, root / "more" / "corner.png")
    table = root / "words.csv"
    table.write_text("path,caption\nred/0.jpg,Fishing boats\nblue/1.jpg,A boat at night\nblue/2.jpg,Night\n")
    index_folder(Store(root / "store"), root / "scenes", IndexOptions(annotations=table))
    index_folder(Store(root / "store"), root / "more", IndexOptions(features=["viper"]))
    return root


def search(root, *arguments):
    finished = run("search", "scenes", "--store", root / "store", *arguments)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout) if "--json" in arguments else finished


def test_words_find_images_within_a_folder_and_the_json_holds_nothing_unasked(root):
    found = search(
        root, "--text", "BOAT", "--folder", root / "scenes" / "blue", "--keyword", "nights", "--json"
    )
    assert found == {"results": [{"path": "blue/1.jpg", "score": pytest.approx(1, abs=0.1)}]}


def test_a_file_brings_its_embedded_words_and_an_indexed_one_those_of_the_table(root, tmp_path):
    exif = Image.Exif()
    exif[_IMAGE_DESCRIPTION] = "The night"
    scene(0).save(tmp_path / "outside.jpg", exif=exif)
    likes = "--like", tmp_path / "outside.jpg", "--like", root / "scenes" / "red" / "0.jpg"
    results = search(root, *likes, "--groups", "text", "--cutoff", 0.01, "--json")["results"]
    assert {result["path"] for result in results} == {"red/0.jpg", "blue/1.jpg", "blue/2.jpg"}


def test_an_explanation_shows_where_the_blocks_matched(root):
    asked = (
        "--like",
        "red/0.jpg",
        "--also",
        "more",
        "--only",
        "corner.png",
        "--groups",
        "viper,texture-blocks=0",
    )
    (result,) = search(
        root, *asked, "--weighting", "coordination", "--explain", "--show-annotations", "--json"
    )["results"]
    assert (result["collection"], result["annotations"]) == ("more", {})
    groups = {group["group"]: group for group in result["explanation"]}
    assert groups.keys() == {"colour-blocks", "colour-histogram", "texture-histogram"}
    assert sum(group["share"] for group in groups.values()) == pytest.approx(result["score"], abs=1e-5)
    blocks = groups["colour-blocks"]["blocks"]
    assert sum(block["share"] for block in blocks) == pytest.approx(
        groups["colour-blocks"]["share"], abs=1e-4
    )
    assert max(max(block["left"] + block["width"], block["top"] + block["height"]) for block in blocks) == 0.5


def test_pages_follow_their_cursor_and_notices_go_to_standard_error_too(root):
    asked = "--like", "blue/1.jpg", "--unlike", "absent.jpg", "--top", 7, "--percentage", 50
    first = search(root, *asked, "--cursor", "start", "--json")
    assert first["notices"] == ["'absent.jpg' is not in collection 'scenes', and did not count"]
    second = search(root, *asked, "--cursor", first["cursor"])
    assert second.stderr == f"pitviper: {first['notices'][0]}\n"
    paths = [result["path"] for result in first["results"]] + second.stdout.split()[5::3]
    assert len(paths) == len(set(paths)) == 12


def test_a_store_that_is_typed_comes_before_a_server_in_the_environment(root, server, monkeypatch):
    monkeypatch.setenv("PITVIPER_SERVER", server.origin)
    assert len(search(root, "--top", 100, "--json")["results"]) == 12
    assert "not both" in run("search", "scenes", "--store", root / "store", "--server", server.origin).stderr
