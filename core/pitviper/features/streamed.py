"""Shrink a PNG or a TIFF while libvips reads it, so that only a few rows are in memory at a time."""

from typing import IO

import numpy as np
import pyvips
from PIL import Image

from pitviper.errors import UnreadablePicture
from pitviper.features.cropping import pixel_edges
from pitviper.features.formats import check_size, reduction
from pitviper.features.groups import Box
from pitviper.features.levels import eight_bits, white_level

# Indexing already has a process on each core, and no file is read twice.
pyvips.concurrency_set(1)
pyvips.cache_set_max(0)


def shrink_streamed(
    file: IO[bytes], format: str, region: Box, side: int
) -> tuple[Image.Image, tuple[int, int]]:
    """The region, small and in 8 bits, and the full size. Nothing is turned, and no profile is applied."""
    file.seek(0)
    source = pyvips.SourceCustom()
    source.on_read(file.read)
    source.on_seek(file.seek)
    load = pyvips.Image.pngload_source if format == "PNG" else pyvips.Image.tiffload_source
    try:
        # Its limits refuse a TIFF that is one large strip. Ours on pixels and bytes still hold.
        image = load(source, access="sequential", fail_on="error", unlimited=True)
        size = image.width, image.height
        check_size(size, format)
        left, top, right, bottom = pixel_edges(region, size)
        return _shrunk(image.crop(left, top, right - left, bottom - top), side), size
    except pyvips.Error as error:
        cause = error.detail.strip().partition("\n")[0] or error.message
        raise UnreadablePicture(f"the {format} is damaged or truncated: {cause}") from error


def _shrunk(image: pyvips.Image, side: int) -> Image.Image:
    across, down = reduction((image.width, image.height), side)
    if image.interpretation in ("lab", "labs"):
        image = image.colourspace("srgb")
    mode = "CMYK" if image.interpretation == "cmyk" else "L" if image.bands < 3 else "RGB"
    has_alpha = image.bands > len(mode) and mode != "CMYK" and image.format in ("uchar", "ushort")
    image = image[: len(mode) + has_alpha]
    if has_alpha:
        # The colour of a transparent pixel must not bleed into its neighbours.
        opaque = 255 if image.format == "uchar" else 65535
        small = image.premultiply(max_alpha=opaque).shrink(across, down).unpremultiply(max_alpha=opaque)
        samples = eight_bits(small.numpy(), opaque)
    else:
        small = image.shrink(across, down)
        samples = small.numpy()
        if samples.dtype != np.uint8:
            # Pillow, which reads the smaller files, takes 16-bit colours at their full scale.
            is_full_scale = mode != "L" and samples.dtype == np.uint16
            samples = eight_bits(samples, 65535 if is_full_scale else white_level(samples))
    return Image.frombytes(mode + "A" * has_alpha, (small.width, small.height), samples.tobytes())
