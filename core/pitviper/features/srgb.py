"""Colours as a viewer shows them: in sRGB, and with transparency on a ground that hides nothing."""

import io
import random
from functools import lru_cache, reduce

import numpy as np
from PIL import Image, ImageChops, ImageCms

_WHITE, _MID_GREY, _DARK_GREY = (255, 255, 255), (150, 150, 150), (64, 64, 64)
_NOTICEABLE = 0.02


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
    return Image.composite(rgb, Image.new("RGB", rgb.size, _ground_for(rgb, alpha)), alpha)


def _ground_for(rgb: Image.Image, alpha: Image.Image) -> tuple[int, int, int]:
    """White, unless the artwork or a whole part of it would vanish there."""
    opaque = np.asarray(alpha) >= 128
    # Compression may have darkened a few of its pixels.
    tinted = opaque & (np.asarray(reduce(ImageChops.darker, rgb.split())) < 216)
    area, tinted_area = np.count_nonzero(opaque), np.count_nonzero(tinted)
    if tinted_area < _NOTICEABLE * area:
        return _DARK_GREY
    if area - tinted_area <= _NOTICEABLE * area:
        return _WHITE
    from scipy import ndimage

    parts, _ = ndimage.label(opaque)
    areas = np.bincount(parts.ravel())
    is_white = np.bincount(parts[tinted], minlength=len(areas)) < _NOTICEABLE * areas
    return _MID_GREY if areas[1:][is_white[1:]].sum() > _NOTICEABLE * area else _WHITE
