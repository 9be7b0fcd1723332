import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pitviper.errors import UnreadablePicture
from pitviper.features import picture
from tests.support.pictures import decoded, distance, encoded, oriented, png_chunk, scene, tiff
from tests.support.profiles import ADOBE_RGB, PROPHOTO, SRGB, for_press, in_space, press_profile

ORIGINAL = scene(1, size=(600, 400))


def difference(content, twin=ORIGINAL):
    return distance(content, encoded(twin))


@pytest.mark.parametrize("format", ["JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF", "HEIF", "JPEG2000", "PPM"])
def test_each_format_gives_the_same_picture(format):
    assert difference(encoded(ORIGINAL, format)) < 3


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "PNG", "WEBP", "HEIF"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_every_orientation_comes_out_upright(orientation, format):
    content = oriented(ORIGINAL, orientation, format)
    assert difference(content) < 3
    assert Image.open(io.BytesIO(decoded(content).thumbnail())).size == (256, 171)


def test_damaged_metadata_does_not_cost_the_picture():
    assert difference(encoded(ORIGINAL, "JPEG", exif=b"Exif\0\0not a TIFF header")) < 3
    assert difference(encoded(ORIGINAL, "PNG", exif=b"Exif\0\0not a TIFF header")) < 3


@pytest.mark.parametrize(
    ("dtype", "white"),
    [("<u2", 65535), (">u2", 65535), ("<u2", 4095), ("<u2", 1023), ("<u2", 16383), ("f4", 1.0)],
)
def test_deep_greys_match_their_eight_bit_twin(dtype, white):
    grey = ORIGINAL.convert("L")
    deep = Image.fromarray((np.asarray(grey) / 255 * white).astype(dtype))
    assert difference(encoded(deep, "TIFF"), grey) < 1


def test_other_colour_spaces_match_their_srgb_twin():
    assert difference(encoded(ORIGINAL.convert("CMYK"), "JPEG")) < 3
    assert difference(encoded(ORIGINAL.convert("CMYK"), "JPEG", icc_profile=SRGB)) < 3
    assert difference(encoded(ORIGINAL.convert("LAB"), "TIFF")) < 3


@pytest.mark.parametrize("space", ["Adobe RGB", "ProPhoto", "press"])
def test_an_embedded_profile_is_applied(space):
    profile = {"Adobe RGB": ADOBE_RGB, "ProPhoto": PROPHOTO}.get(space) or press_profile()
    stored = for_press(ORIGINAL) if space == "press" else in_space(ORIGINAL, profile)
    assert (
        difference(encoded(stored, "TIFF", icc_profile=profile))
        < 2
        < difference(encoded(stored, "TIFF", icc_profile=None))
    )


def test_a_tiff_with_colours_in_floats_matches_its_twin():
    assert difference(tiff(np.asarray(ORIGINAL, np.float32) / 255, photometric="rgb")) < 1


def test_a_tiff_with_deep_colours_in_planes_matches_its_twin():
    planes = np.asarray(ORIGINAL, np.uint16).transpose(2, 0, 1) * 257
    assert difference(tiff(planes, photometric="rgb", planarconfig="separate")) < 1


def test_a_png_with_damaged_or_enormous_text_is_read():
    clean = encoded(ORIGINAL)
    damaged = png_chunk(b"tEXt", b"Title\0Bus").replace(b"Bus", b"Car")
    enormous = png_chunk(b"zTXt", b"History\0\0" + zlib.compress(bytes(5_000_000)))
    for chunk in (damaged, enormous):
        assert difference(clean[:33] + chunk + clean[33:]) == 0


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)
def test_a_jpeg_may_lack_its_last_bytes_but_not_half(mode, options):
    content = encoded(ORIGINAL.convert(mode), "JPEG", **options)
    for missing in (1, 2, 6):
        assert distance(content[:-missing], content) < 1
    with pytest.raises(UnreadablePicture, match="truncated"):
        decoded(content[: len(content) // 2])


def test_a_large_photo_is_turned_and_converted_as_a_small_one_is():
    stored = in_space(ORIGINAL, PROPHOTO).resize((2700, 1800)).transpose(Image.Transpose.ROTATE_90)
    exif = Image.Exif()
    exif[0x0112] = 6
    content = encoded(stored, "JPEG", exif=exif, icc_profile=PROPHOTO)
    assert difference(content) < 2
    assert difference(encoded(decoded(content).image)) < 2


def test_a_heic_is_read_from_a_preview_that_is_large_enough():
    original = scene(1, size=(800, 600))
    for preview, expected in ((320, (320, 240)), (160, (800, 600))):
        content = encoded(original, "HEIF", thumbnails=[preview], enc_params={"preset": "ultrafast"})
        assert (decoded(content).image.size, decoded(content).size) == (expected, (800, 600))
        assert difference(content, original) < 3


@pytest.mark.parametrize("levels", [1, 2, 6])
def test_a_large_jpeg_2000_of_odd_size_is_read_whatever_its_levels(levels):
    original = scene(1, size=(2057, 2049)).convert("L")
    assert difference(encoded(original, "JPEG2000", num_resolutions=levels), original) < 1


def test_one_overshooting_float_does_not_darken_the_rest():
    grey = ORIGINAL.convert("L")
    levels = np.asarray(grey, np.float32) / 255
    levels[:3, :3] = 1.2
    assert difference(encoded(Image.fromarray(levels), "TIFF"), grey) < 1


def test_a_deep_tiff_in_which_zero_is_white_is_not_a_negative():
    grey = ORIGINAL.convert("L")
    content = tiff(65535 - np.asarray(grey, np.uint16) * 257, photometric="miniswhite")
    assert difference(content, grey) < 1


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "1", "CMYK", "LAB", "F"])
def test_reading_in_strips_changes_nothing(mode, monkeypatch):
    content = encoded(scene(1, size=(1100, 1601)).convert(mode), "TIFF")
    whole = decoded(content).planes
    monkeypatch.setattr(picture, "STRIP_PIXELS", 100_000)
    np.testing.assert_array_equal(decoded(content).planes, whole)


def test_a_panorama_keeps_its_vertical_detail():
    stripes = np.repeat(np.arange(512) // 8 % 2 * 255, 6144).reshape(512, 6144).astype(np.uint8)
    panorama = decoded(encoded(Image.fromarray(stripes)))
    assert panorama.planes.std() > 100
    assert Image.open(io.BytesIO(panorama.thumbnail())).size == (256, 21)


@pytest.mark.parametrize("format", ["PNG", "AVIF"])
@pytest.mark.parametrize("ink", ["black", "white"])
def test_a_logo_on_transparency_stays_visible(ink, format):
    logo = Image.new("RGBA", (200, 200), (0, 0, 0, 0))
    ImageDraw.Draw(logo).ellipse((50, 50, 150, 150), fill=ink)
    planes = decoded(encoded(logo, format)).planes.astype(int)
    assert abs(planes[0, 128, 128] - planes[0, 0, 0]) > 150


def test_a_white_part_of_a_coloured_logo_stays_visible_unless_colour_frames_it():
    logo = Image.new("RGBA", (256, 256), (0, 0, 0, 0))
    ImageDraw.Draw(logo).rectangle((20, 20, 230, 100), fill="white", outline="black", width=20)
    assert decoded(encoded(logo)).planes[0, 255, 0] == 255
    ImageDraw.Draw(logo).ellipse((90, 140, 170, 220), fill="white")
    assert decoded(encoded(logo)).planes[0, [30, 180, 255], 128].tolist() == [0, 255, 150]


def test_a_small_picture_is_not_enlarged_for_its_thumbnail():
    assert Image.open(io.BytesIO(decoded(encoded(scene(1, size=(90, 60)))).thumbnail())).size == (90, 60)


def test_a_tiny_file_that_claims_ten_gigapixels_is_refused():
    png = bytearray(encoded(Image.new("L", (1, 1))))
    png[8:33] = png_chunk(b"IHDR", struct.pack(">II", 100_000, 100_000) + png[24:29])
    with pytest.raises(UnreadablePicture, match="100000 x 100000 pixels is past the limit"):
        decoded(png)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"plain text", "known format"),
        (encoded(ORIGINAL, "EPS"), "known format"),
        (b"II*\0junk", "TIFF is damaged"),
    ],
    ids=["text", "eps", "tiff"],
)
def test_what_cannot_be_decoded_gives_its_reason(content, reason):
    with pytest.raises(UnreadablePicture, match=reason):
        decoded(content)
