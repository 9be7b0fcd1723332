"""Awkward files through the real indexer and search, in one collection with pictures that resemble them."""

import json
import math
import struct

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageDraw

from pitviper.cli.main import pitviper
from pitviper.index.store import Store
from pitviper.indexing.indexer import IndexOptions, index_folder
from tests.support.pictures import encoded, oriented, png_chunk, scene, tiff
from tests.support.profiles import ADOBE_RGB, PROPHOTO, SRGB, for_press, in_space, press_profile

OTHER = scene("a later frame")


def deep(image, dtype, white):
    return tiff(
        (np.asarray(image) / 255 * white).astype(dtype),
        byteorder=dtype[0],
        photometric="rgb" if image.mode == "RGB" else None,
    )


def frames(format):
    return lambda image: encoded(image, format, save_all=True, append_images=[OTHER.copy()])


TWINS = {
    "cmyk right profile.jpg": lambda image: encoded(for_press(image), "JPEG", icc_profile=press_profile()),
    "cmyk wrong profile.jpg": lambda image: encoded(image.convert("CMYK"), "JPEG", icc_profile=SRGB),
    "cmyk no profile.tif": lambda image: encoded(image.convert("CMYK"), "TIFF"),
    "rgb with a cmyk profile.jpg": lambda image: encoded(image, "JPEG", icc_profile=press_profile()),
    "adobe.jpg": lambda image: encoded(in_space(image, ADOBE_RGB), "JPEG", icc_profile=ADOBE_RGB),
    "prophoto.tif": lambda image: encoded(in_space(image, PROPHOTO), "TIFF", icc_profile=PROPHOTO),
    "lab.tif": lambda image: encoded(image.convert("LAB"), "TIFF"),
    "grey little.tif": lambda image: deep(image, "<u2", 65535),
    "grey big.tif": lambda image: deep(image, ">u2", 65535),
    "grey 12 bits.tif": lambda image: deep(image, "<u2", 4095),
    "grey float.tif": lambda image: deep(image, "<f4", 1),
    "grey 16.png": lambda image: encoded(Image.fromarray(np.asarray(image, np.uint16) * 257)),
    "float.tif": lambda image: deep(image, "<f4", 1),
    "phone.heic": lambda image: encoded(image, "HEIF"),
    "web.avif": lambda image: encoded(image, "AVIF"),
    "web.webp": lambda image: encoded(image, "WEBP"),
    "old.bmp": lambda image: encoded(image, "BMP"),
    "stereo.mpo": frames("MPO"),
    "animated.gif": frames("GIF"),
    "pages.tiff": frames("TIFF"),
    "capitals.JPG": lambda image: encoded(image, "JPEG"),
    "mixed.Jpeg": lambda image: encoded(image, "JPEG"),
    "really a png.jpg": encoded,
    "short.jpg": lambda image: encoded(image, "JPEG")[:-6],
}
PLAIN = {"dot.png": (1, 1), "line.png": (1, 5000), "flat.png": (300, 200)}
LOGOS = {
    "disc.png": ("ellipse", "black"),
    "square.png": ("rectangle", "black"),
    "white.png": ("ellipse", "white"),
}


def files():
    for name, convert in TWINS.items():
        original = scene(name).convert("L" if name.startswith("grey") else "RGB")
        yield f"original {name}.png", encoded(original)
        yield name, convert(original)
    yield "other.png", encoded(OTHER)
    for orientation in range(1, 9):
        yield f"turned {orientation}.jpg", oriented(scene("turned"), orientation)
    for turn in Image.Transpose:
        yield f"{turn.name}.jpg", encoded(scene("turned").transpose(turn), "JPEG")
    for name, size in PLAIN.items():
        yield name, encoded(Image.new("RGB", size, "teal"))
    for name, (shape, ink) in LOGOS.items():
        logo = Image.new("RGBA", (200, 200))
        getattr(ImageDraw.Draw(logo), shape)((40, 40, 160, 160), fill=ink)
        yield name, encoded(logo)
    jpeg, png = encoded(OTHER, "JPEG"), encoded(OTHER)
    yield "half.jpg", jpeg[: len(jpeg) // 2]
    yield "empty.jpg", b""
    yield "bomb.png", png[:8] + png_chunk(b"IHDR", struct.pack(">II", 10**5, 10**5) + png[24:29]) + png[33:]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("hazards")
    (root / "photos").mkdir()
    for name, content in files():
        (root / "photos" / name).write_bytes(content)
    return root


@pytest.fixture(scope="module")
def report(root):
    return index_folder(Store(root / "store"), root / "photos", IndexOptions())


@pytest.fixture
def search(root, report):
    def search(example):
        arguments = ["search", "photos", "--like", example, "--store", root / "store", "--json"]
        result = CliRunner().invoke(pitviper, list(map(str, arguments)), catch_exceptions=False)
        return {hit["path"]: hit["score"] for hit in json.loads(result.stdout)["results"]}

    return search


@pytest.mark.parametrize("name", TWINS)
def test_each_kind_of_file_finds_its_twin_first(search, name):
    assert set(list(search(name))[:2]) == {name, f"original {name}.png"}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_all_orientations_find_each_other_first_indexed_or_uploaded(search, root, orientation):
    name = f"turned {orientation}.jpg"
    for example in (name, root / "photos" / name):
        assert set(list(search(example))[:8]) == {f"turned {n}.jpg" for n in range(1, 9)}


@pytest.mark.parametrize("name", LOGOS)
def test_logos_on_transparency_are_distinct(search, name):
    (first, best), (_, second), *_ = search(name).items()
    assert first == name
    assert second < 0.99 * best


@pytest.mark.parametrize("name", PLAIN)
def test_pictures_with_no_detail_get_real_scores(search, name):
    scores = search(name)
    assert set(list(scores)[:3]) == set(PLAIN)
    assert all(map(math.isfinite, scores.values()))


def test_only_the_unreadable_files_fail_each_with_its_reason(report):
    assert {failure.path: failure.reason for failure in report.failed} == {
        b"half.jpg": "the JPEG is truncated",
        b"empty.jpg": "the file is empty",
        b"bomb.png": "100000 x 100000 pixels is past the limit of 1,000,000,000 for PNG",
    }
