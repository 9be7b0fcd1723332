"""Colours as a viewer shows them: in sRGB, and with transparency on a ground that hides nothing."""

import io
import random
from functools import lru_cache, reduce

from PIL import Image, ImageChops, ImageCms

_WHITE, _DARK_GREY = (255, 255, 255), (64, 64, 64)


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    colours = image.convert(image.mode[:-1]) if image.mode in ("LA", "RGBA") else image
    transform = _srgb_transform(profile, colours.mode) if profile and colours.mode != "LAB" else None
    if transform is not None:
        return transform.apply(colours)
    return colours if colours.mode == "RGB" else colours.convert("RGB")


@lru_cache(maxsize=16)
def _srgb_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        # A damaged profile, or one for another colour space: viewers ignore those too.
        return None
    # Most profiles are sRGB under one of its many names, and change nothing.
    probe = Image.frombytes(mode, (128, 128), random.Random(0).randbytes(128 * 128 * len(mode)))
    return None if transform.apply(probe).tobytes() == probe.tobytes() else transform


def flatten(rgb: Image.Image, alpha: Image.Image) -> Image.Image:
    # White artwork would vanish on white. Compression may have darkened a few of its pixels.
    darkest = reduce(ImageChops.darker, rgb.split())
    levels = darkest.histogram(mask=alpha.point([0] * 128 + [255] * 128))
    is_white = 50 * sum(levels[:216]) < sum(levels)
    return Image.composite(rgb, Image.new("RGB", rgb.size, _DARK_GREY if is_white else _WHITE), alpha)
