import io

import numpy as np
import pytest
from PIL import Image

from pitviper.errors import InvalidRequest
from pitviper.features import loading
from pitviper.features.cropping import parse_region
from pitviper.features.groups import Box
from pitviper.features.picture import decode
from tests.support.pictures import decoded, encoded, oriented, scene

REGION = Box(0.125, 0.25, 0.5, 0.375)


def assert_shows(picture, image, levels):
    assert picture.size == image.size
    assert abs(picture.planes.astype(int) - decoded(encoded(image)).planes).mean() < levels


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("format", "is_streamed"),
    [("JPEG", False), ("PNG", False), ("TIFF", False), ("PNG", True), ("TIFF", True)],
)
def test_a_region_is_of_the_upright_picture(monkeypatch, orientation, format, is_streamed):
    if is_streamed:
        monkeypatch.setattr(loading, "HUGE_PIXELS", 1000)
        monkeypatch.setattr(loading, "LARGE_PNG_PIXELS", 1000)
    image = scene(0)
    picture = decode(io.BytesIO(oriented(image, orientation, format)), REGION)
    assert_shows(picture, image.crop((40, 60, 200, 150)), 3 if format == "JPEG" else 0.01)
    assert picture.pixels == 320 * 240


@pytest.mark.parametrize(
    ("format", "options"), [("JPEG", {"quality": 95}), ("PNG", {}), ("JPEG2000", {}), ("BMP", {})]
)
def test_a_small_region_of_a_large_picture_keeps_its_finest_detail(format, options):
    grain = Image.fromarray(np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8))
    large = Image.new("L", (2048, 2048))
    large.paste(grain, (1024, 512))
    picture = decode(io.BytesIO(encoded(large, format, **options)), Box(1 / 2, 1 / 4, 1 / 16, 1 / 16))
    assert_shows(picture, grain, 2)


def test_no_region_makes_a_huge_jpeg_be_held_whole(monkeypatch):
    monkeypatch.setattr(loading, "HUGE_PIXELS", 100_000)
    file = io.BytesIO(encoded(scene(0, size=(1200, 800)), "JPEG"))
    assert loading.load_pixels(Image.open(file), file, Box(0, 0, 0.01, 0.01)).image.size == (300, 200)


@pytest.mark.parametrize("box", ["0.999,0.999,0.001,0.001", "1 1 0.01 0.01", "0, 0, 1e-6, 1e-6"])
def test_the_least_region_is_a_pixel(box):
    assert decode(io.BytesIO(oriented(scene(0), 7)), parse_region(box, "box")).size == (1, 1)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ("0,0,1", "left,top,width,height"),
        ("0,,0,1,1", "left,top,width,height"),
        ("0,0,50%,50%", "left,top,width,height"),
        ("10,20,300,200", "from 0 to 1"),
        ("-0.1,0,0.5,0.5", "from 0 to 1"),
        ("0,0,nan,1", "from 0 to 1"),
        ("0.5,0.5,0,0.2", "no width"),
        ("0.5,0.5,0.9,0.9", "a width and a height"),
    ],
)
def test_a_bad_box_is_refused_with_its_fault(box, cause):
    with pytest.raises(InvalidRequest, match=f"^the box .*{cause}"):
        parse_region(box, "the box")
