import io
import math

import numpy as np
import pytest
from PIL import Image
from scipy.signal import fftconvolve
from skimage import color, data, filters

from pitviper.errors import InvalidRequest
from pitviper.features import colour, texture
from pitviper.features.groups import groups_of
from pitviper.features.picture import decode
from tests.support.oracle import terms_of
from tests.support.pictures import encoded


def picture_of(image):
    return decode(io.BytesIO(encoded(image)))


def terms_by_group(image):
    return {g.name: terms_of(g.kind, g.extract(picture_of(image))) for g in groups_of(["viper"])}


@pytest.fixture(scope="module")
def planes():
    return picture_of(Image.fromarray(data.astronaut())).planes


def test_viper_has_87446_features():
    assert [group.kind.vocabulary_size for group in groups_of(["viper"])] == [56_440, 166, 30_720, 120]


def test_unknown_features_are_refused_with_the_known_ones():
    with pytest.raises(InvalidRequest, match=r"'sift'.*viper"):
        groups_of(["sift"])


def test_colours_agree_with_scikit_image():
    planes = np.random.default_rng(0).integers(0, 256, (3, 512, 512), np.uint8)
    # The nudge puts a colour that lies exactly on an edge into the upper bin, despite rounding.
    hue, saturation, _ = color.rgb2hsv(planes, channel_axis=0) + 1e-9
    value, chroma = planes.max(axis=0).astype(int), np.ptp(planes, axis=0)
    vivid = np.floor(18 * hue) % 18 + 18 * np.minimum(2, np.floor(3 * saturation)) + 54 * (3 * value // 256)
    expected = np.where((saturation < 0.08 + 1e-8) | (chroma <= 3), 162 + value // 64, vivid)
    np.testing.assert_array_equal(colour.quantise(planes), expected)


def test_each_tile_takes_the_commonest_colour_of_its_own_pixels(planes):
    colours = colour.quantise(planes)
    expected = [
        np.bincount(colours[y : y + side, x : x + side].ravel()).argmax()
        for side in (16, 32, 64, 128)
        for y in range(0, 256, side)
        for x in range(0, 256, side)
    ]
    measured = colour.tile_colours(planes)
    assert measured.commonest.tolist() == expected
    np.testing.assert_array_equal(measured.pixels, np.bincount(colours.ravel(), minlength=166))


@pytest.mark.parametrize(("scale", "frequency", "radius"), [(0, 0.375, 4), (1, 0.1875, 8), (2, 0.09375, 17)])
@pytest.mark.parametrize("orientation", range(4))
def test_texture_agrees_with_scikit_images_gabor_filters(planes, scale, frequency, radius, orientation):
    wide = filters.gabor_kernel(frequency, theta=orientation * math.pi / 4, bandwidth=1, n_stds=6).real
    excess = len(wide) // 2 - radius
    padded = np.pad(planes.max(axis=0).astype(float), radius, "symmetric")
    response = fftconvolve(padded, wide[excess:-excess, excess:-excess], "valid")
    expected = np.sqrt((response.reshape(16, 16, 16, 16) ** 2).mean(axis=(1, 3))).ravel()
    np.testing.assert_allclose(texture.tile_energies(planes)[4 * scale + orientation], expected, atol=1e-3)


def test_texture_terms_are_the_bands_of_the_energies(planes):
    bands = np.digitize(texture.tile_energies(planes), range(2, 11))
    terms = terms_by_group(Image.fromarray(data.astronaut()))
    assert set(terms["texture-blocks"]) == {
        10 * place + band for place, band in enumerate(bands.flat) if band
    }
    assert terms["texture-histogram"][10 * 5] == pytest.approx((bands[5] == 0).mean(), abs=1 / 255)


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (300, 200)])
def test_one_flat_colour_has_one_colour_and_no_texture(size):
    terms = terms_by_group(Image.new("RGB", size, (255, 0, 0)))
    pure_red = 18 * 2 + 54 * 2
    assert terms["colour-histogram"] == {pure_red: 1}
    assert set(terms["colour-blocks"]) == {166 * tile + pure_red for tile in range(340)}
    assert terms["texture-blocks"] == {}
    assert terms["texture-histogram"] == dict.fromkeys(range(0, 120, 10), 1)
