"""The one decoder, for indexing and for queries: any picture file to small, upright, opaque sRGB."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import IO, Any, cast

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from pitviper.annotations.embedded import read_embedded
from pitviper.annotations.fields import Fields
from pitviper.errors import UnreadablePicture
from pitviper.features.cropping import SIDEWAYS, WHOLE, as_stored, pixel_edges
from pitviper.features.formats import DECODERS, PREVIEW_SIDE, SIDE, check_size, reduction
from pitviper.features.groups import Box
from pitviper.features.levels import eight_bits, white_level
from pitviper.features.loading import Pixels, load_pixels, orientation_of, stream_pixels
from pitviper.features.srgb import flatten, to_srgb

__all__ = ["SIDE", "Picture", "decode", "preview_of"]

STRIP_PIXELS = 16_000_000

_PHOTO_PIXELS = 4_000_000
_SIDE_FOR_PREVIEWS = 1024
_PNG_START = b"\x89PNG"
_RESAMPLE = Image.Resampling.BILINEAR
_TURNS: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


# Indexing already has a process on each core.
pillow_heif.register_heif_opener(decode_threads=1, depth_images=False, aux_images=False)
# Editors' histories make XMP of many megabytes, for which Pillow would refuse the picture.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
# Pillow's own guard would refuse large scans that archives really hold.
Image.MAX_IMAGE_PIXELS = None
# Odd metadata is common in old files, and says nothing about the pixels.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")


@dataclass(frozen=True)
class Picture:
    """What extractors see."""

    _squashed: Image.Image
    _detailed: Callable[[], Image.Image]
    size: tuple[int, int]
    """Of the original or its region, upright."""
    pixels: int
    """In the whole original, which is what decoding it costs."""
    annotations: Fields = field(default_factory=dict)
    """The text that the file itself holds."""
    _measures: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def image(self) -> Image.Image:
        """RGB, under 4 * SIDE each way, and perhaps out of proportion."""
        return self._detailed()

    @cached_property
    def planes(self) -> NDArray[np.uint8]:
        """Red, green and blue, squashed to SIDE by SIDE whatever the proportions."""
        planes = b"".join(self._squashed.tobytes("raw", band) for band in "RGB")
        return np.frombuffer(planes, np.uint8).reshape(3, SIDE, SIDE)

    def measure[Measure](self, function: Callable[[NDArray[np.uint8]], Measure]) -> Measure:
        """`function(planes)`, computed once however many groups derive from it."""
        if function not in self._measures:
            self._measures[function] = function(self.planes)
        return cast(Measure, self._measures[function])

    def thumbnail(self) -> bytes:
        """A JPEG of at most SIDE pixels on its longer side."""
        if (longer := max(self.size)) > SIDE:
            # The square already has the right length on one side, which halves the resampling.
            width, height = (max(1, round(SIDE * side / longer)) for side in self.size)
            small = self._squashed.resize((width, height), _RESAMPLE)
        else:
            small = self.image
        return _as_jpeg(small)


def preview_of(file: IO[bytes]) -> bytes:
    """A JPEG of at most PREVIEW_SIDE pixels on its longer side."""
    picture = decode(file, side=_SIDE_FOR_PREVIEWS)
    decoded = (have / whole for have, whole in zip(picture.image.size, picture.size, strict=True))
    scale = min(PREVIEW_SIDE / max(picture.size), *decoded)
    width, height = (max(1, round(scale * side)) for side in picture.size)
    return _as_jpeg(picture.image.resize((width, height), Image.Resampling.BICUBIC))


def _as_jpeg(image: Image.Image) -> bytes:
    encoded = io.BytesIO()
    # Pillow would otherwise copy the original's comment.
    image.save(encoded, "JPEG", quality=80, comment=b"")
    return encoded.getvalue()


def decode(file: IO[bytes], region: Box = WHOLE, side: int = SIDE) -> Picture:
    """The first frame of a picture file, or a region of it. Raises UnreadablePicture with the reason.

    A larger `side` keeps more detail in its `image`.
    """
    try:
        image, (pixels, whole, is_cropped) = _open(file, region, side)
        orientation = orientation_of(image)
        stored = as_stored(region, orientation)
        small = _shrink(pixels, WHOLE if is_cropped else stored, side)
        left, top, right, bottom = pixel_edges(stored, whole)
        width, height = right - left, bottom - top
        as_shown = partial(_as_shown, profile=image.info.get("icc_profile"), orientation=orientation)
        detailed = cache(partial(as_shown, small))
        if width * height > _PHOTO_PIXELS:
            # A camera's profile costs more than the features do, so it is applied to the fewest pixels.
            squashed = as_shown(small.resize((SIDE, SIDE), _RESAMPLE))
        else:
            squashed = detailed().resize((SIDE, SIDE), _RESAMPLE)
        size = (height, width) if orientation in SIDEWAYS else (width, height)
        # A file's words tell of all of it, and would draw a search away from the region.
        words = read_embedded(image) if region == WHOLE else {}
        return Picture(squashed, detailed, size, whole[0] * whole[1], words)
    except UnreadablePicture:
        raise
    except UnidentifiedImageError:
        raise UnreadablePicture("not a picture in a known format") from None
    except Exception as error:  # Decoders report damage through a dozen unrelated types.
        raise UnreadablePicture(" ".join(str(error).split()) or type(error).__name__) from error


def _open(file: IO[bytes], region: Box, side: int) -> tuple[Image.Image, Pixels]:
    """An image that holds the file's metadata, and its pixels."""
    try:
        image = Image.open(file, formats=DECODERS)
    except UnidentifiedImageError:
        file.seek(0)
        start = file.read(4)
        if start not in (_PNG_START, *TiffImagePlugin.PREFIXES):
            raise
        # Pillow has no mode for some TIFFs, such as colours in floats, and gives up on a PNG's damaged text.
        pixels = stream_pixels(file, "PNG" if start == _PNG_START else "TIFF", region, side)
        return pixels.image, pixels
    check_size(image.size, image.format)
    return image, load_pixels(image, file, region, side)


def _as_shown(image: Image.Image, profile: bytes | None, orientation: object) -> Image.Image:
    rgb = to_srgb(image, profile)
    if image.has_transparency_data:
        rgb = flatten(rgb, image.getchannel("A"))
    return rgb.transpose(_TURNS[orientation]) if orientation in _TURNS else rgb


def _shrink(image: Image.Image, region: Box, side: int) -> Image.Image:
    """In 8 bits, and under 4 * side each way. A large one goes in strips, so it is never copied whole."""
    is_deep_grey = image.mode == "F" or image.mode.startswith("I")
    convert = _deep_grey_converter(image) if is_deep_grey else _to_bands
    left, top, right, bottom = pixel_edges(region, image.size)
    across, down = reduction((right - left, bottom - top), side)
    rows = max(1, STRIP_PIXELS // (right - left) // down) * down
    if rows >= image.height and region == WHOLE:
        return convert(image) if across == down == 1 else convert(image).reduce((across, down))
    boxes = ((left, row, right, min(row + rows, bottom)) for row in range(top, bottom, rows))
    strips = [convert(image.crop(box)).reduce((across, down)) for box in boxes]
    size = strips[0].width, sum(strip.height for strip in strips)
    return Image.frombytes(strips[0].mode, size, b"".join(strip.tobytes() for strip in strips))


def _to_bands(image: Image.Image) -> Image.Image:
    """The image in a mode that can be resampled, with any transparency as a band."""
    grey = image.mode in ("1", "L", "LA")
    if image.has_transparency_data:
        return image.convert("LA" if grey else "RGBA")
    if image.mode in ("RGB", "L", "CMYK", "LAB"):
        return image
    return image.convert("L" if grey else "RGB")


def _deep_grey_converter(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    white = white_level(np.asarray(image.resize((SIDE, SIDE), Image.Resampling.NEAREST)))
    zero_is_white = getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0

    def convert(part: Image.Image) -> Image.Image:
        greys = eight_bits(np.asarray(part), white)
        return Image.fromarray(255 - greys if zero_is_white else greys)

    return convert
