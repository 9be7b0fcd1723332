"""The example in `examples/edges`, installed as a user would, and features that break the rules."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from pitviper.errors import PitviperError
from pitviper.indexing.indexer import IndexOptions, index_folder
from tests.support.mrml import results, step, url
from tests.support.processes import Server, run

EXAMPLE = Path(__file__).parents[2] / "examples/edges"
SLOPES = {"upright": (1, 0), "level": (0, 1), "slanted": (1, 1)}
INKS = {"red": ("darkred", "white"), "blue": ("navy", "cyan")}


def stripes(path, slope, inks, period=5):
    down, across = np.mgrid[:200, :200]
    waves = 127 + 127 * np.sin((slope[0] * across + slope[1] * down) / period)
    path.parent.mkdir(parents=True, exist_ok=True)
    ImageOps.colorize(Image.fromarray(waves.astype(np.uint8)), *inks).save(path)
    return path


def test_an_installed_package_s_feature_is_indexed_searched_and_served(tmp_path, monkeypatch):
    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path / "site", EXAMPLE]
    subprocess.run(install, check=True, capture_output=True)
    for name, slope in SLOPES.items():
        for colour, inks in INKS.items():
            stripes(tmp_path / f"cloth/{name}/{colour}.png", slope, inks)
    outside = stripes(tmp_path / "outside.png", SLOPES["slanted"], ("yellow", "darkgreen"), period=4)
    store = tmp_path / "store"
    search = "search", "cloth", "--store", store, "--top", 2, "--json", "--like"

    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
        run("index", tmp_path / "cloth", "--features", "edges", "--store", store, check=True)
        found = json.loads(run(*search, outside, check=True).stdout)["results"]
        assert {hit["path"] for hit in found} == {"slanted/red.png", "slanted/blue.png"}
        with Server(store, "--workers", 1) as server:
            upload = f"data:image/png;base64,{base64.b64encode(outside.read_bytes()).decode()}"
            served = results(server.send(step(upload, size=2)))
            assert [path.decode() for path, _ in served] == [hit["path"] for hit in found]
            served = results(server.send(step(url("level/red.png", "cloth"), size=2)))
            assert {path for path, _ in served} == {b"level/red.png", b"level/blue.png"}

    # Only reading a picture needs the package.
    found = json.loads(
        run(*search, "upright/red.png", "--algorithm=viper", "--groups=edge-directions", check=True).stdout
    )["results"]
    assert {hit["path"] for hit in found} == {"upright/red.png", "upright/blue.png"}
    refusal = run(*search, outside).stderr
    assert "'edges'" in refusal
    assert refusal.count("\n") == 1


@pytest.fixture
def offer(tmp_path, monkeypatch, request):
    """Makes a feature of this source, under a name that no other test has loaded."""
    name = f"odd{abs(hash(request.node.name))}"

    def offered(source):
        (tmp_path / f"{name}-1.dist-info").mkdir()
        (tmp_path / f"{name}-1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (tmp_path / f"{name}-1.dist-info/entry_points.txt").write_text(
            f"[pitviper.features]\n{name} = {name}:groups\n"
        )
        imports = "from pitviper.features.groups import *\nfrom pitviper.features.kinds import *\n"
        (tmp_path / f"{name}.py").write_text(imports + source)
        monkeypatch.syspath_prepend(tmp_path)
        return name

    return offered


def one_group(name="odd", extract="bytes(2)"):
    return f"groups = lambda _: [PictureGroup({name!r}, '1', Histogram(2), lambda picture: {extract})]"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import a_missing_library", "No module named 'a_missing_library'"),
        (one_group("Odd/one"), "'Odd/one'"),
        (one_group("upload"), "'upload'"),
        (one_group("colour-histogram"), "both have a group 'colour-histogram'"),
    ],
)
def test_a_broken_feature_is_refused_by_name_before_anything_is_stored(offer, photos, store, source, cause):
    feature = offer(source)
    with pytest.raises(PitviperError, match=f"{feature}.*{cause}"):
        index_folder(store, photos, IndexOptions(features=("viper", feature)))
    assert not store.collections()


@pytest.mark.parametrize(
    ("extract", "cause"),
    [("1 / 0", "ZeroDivisionError"), ("bytes(3)", "not a row of"), ("[0, 0]", "not a row of")],
)
def test_an_extractor_at_fault_fails_only_that_picture(offer, photos, store, extract, cause):
    Image.new("RGB", (7, 7)).save(photos / "tiny.png")
    feature = offer(one_group(extract=f"{extract} if picture.size == (7, 7) else bytes(2)"))
    report = index_folder(store, photos, IndexOptions(features=(feature,)))
    ((path, reason),) = report.failed
    assert (path, report.counts["added"]) == (b"tiny.png", 6)
    assert "group 'odd'" in reason
    assert cause in reason
