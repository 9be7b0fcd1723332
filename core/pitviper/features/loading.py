"""Get few enough of a file's pixels, by the cheapest way that its format allows."""

import math
from contextlib import suppress
from typing import IO, NamedTuple, cast

from PIL import ExifTags, Image, ImageFile
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, PLANAR_CONFIGURATION, TiffImageFile

from pitviper.annotations.embedded import exif_of
from pitviper.features.cropping import as_stored
from pitviper.features.formats import SIDE
from pitviper.features.groups import Box
from pitviper.features.jpeg import load_nearly_whole

HUGE_PIXELS = 50_000_000
"""Past this, a picture is not held whole where its format has another way."""
LARGE_PNG_PIXELS = 4_000_000
"""Past this, libvips gains more on an opaque PNG than it costs to start."""

# Phones store a preview of 320 x 240 beside the picture, which costs a hundredth as much to decode.
_HEIF_PREVIEW = 240
_JPEG2000_LEVELS = 5


class Pixels(NamedTuple):
    image: Image.Image
    size: tuple[int, int]
    """Of the whole picture, lying the same way as `image`."""
    is_cropped: bool = False
    """Whether `image` is only the region that was asked for."""


def load_pixels(image: ImageFile.ImageFile, file: IO[bytes], region: Box, side: int = SIDE) -> Pixels:
    """Afterwards `image` has all its metadata, but perhaps not its pixels or its size."""
    size, count = image.size, image.width * image.height
    zoom = side / SIDE / min(region.width, region.height)
    if isinstance(image, JpegImageFile):
        return Pixels(_load_jpeg(image, file, zoom), size)
    if isinstance(image, Jpeg2KImageFile):
        return Pixels(_load_jpeg2000(image, file, zoom), size)
    if image.format == "PNG" and image.info.get("interlace"):
        if count > HUGE_PIXELS:
            # The first pass has every eighth pixel, and is laid out as a plain PNG is.
            rawmode, _is_interlaced = cast(tuple[str, int], image.tile[0].args)
            image.tile = [image.tile[0]._replace(args=rawmode)]
            _load_png_start(image, (-(-image.width // 8), -(-image.height // 8)))
    elif image.format == "PNG" and count > (HUGE_PIXELS if image.has_transparency_data else LARGE_PNG_PIXELS):
        # Loading one row makes Pillow read on to the text that follows the pixels.
        _load_png_start(image, (image.width, 1))
        return stream_pixels(file, "PNG", as_stored(region, orientation_of(image)), side)
    elif isinstance(image, TiffImageFile) and _is_better_streamed(image):
        return stream_pixels(file, "TIFF", as_stored(region, orientation_of(image)), side)
    elif image.format == "HEIF":
        image.draft(None, (round(_HEIF_PREVIEW * zoom), round(_HEIF_PREVIEW * zoom)))
    image.load()
    return Pixels(image, size)


def stream_pixels(file: IO[bytes], format: str, region: Box, side: int) -> Pixels:
    # Most collections never need libvips.
    from pitviper.features.streamed import shrink_streamed

    return Pixels(*shrink_streamed(file, format, region, side), is_cropped=True)


def orientation_of(image: Image.Image) -> object:
    # Pillow's `exif_transpose` turns the full-size image, and fails on damaged metadata.
    with suppress(Exception):
        return exif_of(image).get(ExifTags.Base.Orientation)
    return None


def _halvings(image: Image.Image, side: float) -> int:
    """As many as leave this much of its shorter side, but enough that it is not huge."""
    to_spare = int(min(image.size) / side).bit_length() - 1
    return max(0, to_spare, math.ceil(math.log(image.width * image.height / HUGE_PIXELS, 4)))


def _is_better_streamed(image: TiffImageFile) -> bool:
    # Pillow garbles deep colours that lie in separate planes, and libvips refuses 8-bit Lab.
    is_planar = image.tag_v2.get(PLANAR_CONFIGURATION) == 2 and len(image.getbands()) > 1
    if is_planar and max(image.tag_v2.get(BITSPERSAMPLE, [1])) > 8:
        return True
    return image.width * image.height > HUGE_PIXELS and image.mode != "LAB"


def _load_jpeg(image: JpegImageFile, file: IO[bytes], zoom: float) -> Image.Image:
    if image.info.get("progressive") and image.width * image.height > HUGE_PIXELS:
        from pitviper.features.progressive import block_means

        file.seek(0)
        return block_means(image, file.read())
    side = min(image.size) >> _halvings(image, SIDE * zoom)
    image.draft(None, (side, side))
    try:
        image.load()
    except OSError as error:
        if "truncated" not in str(error):
            raise
        file.seek(0)
        return load_nearly_whole(file.read(), side)
    return image


def _load_jpeg2000(image: Jpeg2KImageFile, file: IO[bytes], zoom: float) -> Image.Image:
    # A file refuses more halvings than it has levels, and Pillow does not say how many that is.
    for halvings in range(min(_JPEG2000_LEVELS, _halvings(image, 2 * SIDE * zoom)), 0, -1):
        file.seek(0)
        reduced = Jpeg2KImageFile(file)
        reduced.reduce = halvings
        # Pillow rounds the reduced size to the nearest, where the decoder rounds it up.
        reduced._size = -(-image.width >> halvings) << halvings, -(-image.height >> halvings) << halvings
        try:
            return reduced.copy()
        except OSError:
            continue
    return image.copy()


def _load_png_start(image: ImageFile.ImageFile, size: tuple[int, int]) -> None:
    # This is how Pillow's own readers set up a reduced decode.
    image._size = size
    image.tile = [image.tile[0]._replace(extents=(0, 0, *size))]
    image.load()
