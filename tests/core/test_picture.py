import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageDraw

from pitviper.errors import UnreadablePicture
from pitviper.features import picture
from pitviper.features.picture import decode
from tests.support.pictures import encoded, scene

ORIGINAL = scene(1, size=(600, 400))


def decoded(content):
    return decode(io.BytesIO(content))


def difference(content, twin=ORIGINAL):
    return np.abs(decoded(content).planes.astype(int) - decoded(encoded(twin)).planes).mean()


@pytest.mark.parametrize("format", ["JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF", "HEIF", "JPEG2000", "PPM"])
def test_each_format_gives_the_same_picture(format):
    assert difference(encoded(ORIGINAL, format)) < 3


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "PNG"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_every_orientation_comes_out_upright(orientation, format):
    turns = [
        "FLIP_LEFT_RIGHT",
        "ROTATE_180",
        "FLIP_TOP_BOTTOM",
        "TRANSPOSE",
        "ROTATE_90",
        "TRANSVERSE",
        "ROTATE_270",
    ]
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(ORIGINAL.transpose(Image.Transpose[turns[orientation - 2]]), format, exif=exif)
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
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert difference(encoded(ORIGINAL.convert("CMYK"), "JPEG")) < 3
    assert difference(encoded(ORIGINAL.convert("CMYK"), "JPEG", icc_profile=srgb)) < 3
    assert difference(encoded(ORIGINAL.convert("LAB"), "TIFF")) < 3


def test_an_embedded_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_and_blue_swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    stored = Image.merge("RGB", ORIGINAL.split()[::-1])
    assert difference(encoded(stored, icc_profile=red_and_blue_swapped)) < 1


def test_one_overshooting_float_does_not_darken_the_rest():
    grey = ORIGINAL.convert("L")
    levels = np.asarray(grey, np.float32) / 255
    levels[:3, :3] = 1.2
    assert difference(encoded(Image.fromarray(levels), "TIFF"), grey) < 1


def test_a_deep_tiff_in_which_zero_is_white_is_not_a_negative():
    grey, file = ORIGINAL.convert("L"), io.BytesIO()
    tifffile.imwrite(file, 65535 - np.asarray(grey, np.uint16) * 257, photometric="miniswhite")
    assert difference(file.getvalue(), grey) < 1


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


def test_a_small_picture_is_not_enlarged_for_its_thumbnail():
    assert Image.open(io.BytesIO(decoded(encoded(scene(1, size=(90, 60)))).thumbnail())).size == (90, 60)


def test_a_tiny_file_that_claims_ten_gigapixels_is_refused():
    png = bytearray(encoded(Image.new("L", (1, 1))))
    png[16:24] = struct.pack(">II", 100_000, 100_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(UnreadablePicture, match="100000 x 100000 pixels is past the limit"):
        decoded(png)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"plain text", "known format"),
        (encoded(ORIGINAL, "EPS"), "known format"),
        (encoded(ORIGINAL, "JPEG")[:3000], "truncated"),
    ],
    ids=["text", "eps", "half"],
)
def test_what_cannot_be_decoded_gives_its_reason(content, reason):
    with pytest.raises(UnreadablePicture, match=reason):
        decoded(content)
