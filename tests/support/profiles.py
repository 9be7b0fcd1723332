"""ICC profiles that the tests build, and pictures converted into their spaces."""

import io
import itertools
import struct

import numpy as np
from PIL import Image, ImageCms

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
_D50 = (0.9642, 1.0, 0.8249)
# Ink spreads on paper, so a press needs less of it than Pillow's plain conversion gives.
_DOT_GAIN = 2.0


def _fixed(*values):
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))


def _profile(kind, space, connection, tags):
    tags = {b"wtpt": b"XYZ \0\0\0\0" + _fixed(*_D50), **tags}
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    header = struct.pack(
        ">I4xI4s4s4s12x4s28x", start + len(body), 0x2100000, kind, space, connection, b"acsp"
    )
    return (header + _fixed(*_D50)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def _rgb_profile(gamma, *primaries):
    curve = struct.pack(">4s4xIH", b"curv", 1, round(gamma * 256))
    tags = {}
    for band, primary in zip((b"r", b"g", b"b"), primaries, strict=True):
        tags |= {band + b"XYZ": b"XYZ \0\0\0\0" + _fixed(*primary), band + b"TRC": curve}
    return _profile(b"mntr", b"RGB ", b"XYZ ", tags)


ADOBE_RGB = _rgb_profile(2.2, (0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446))
PROPHOTO = _rgb_profile(1.8, (0.7977, 0.2880, 0), (0.1352, 0.7119, 0), (0.0313, 0.0001, 0.8249))


def in_space(image, profile):
    return ImageCms.profileToProfile(image, io.BytesIO(SRGB), io.BytesIO(profile))


def press_profile():
    inks = np.array(list(itertools.product(np.linspace(0, 1, 9), repeat=4)))
    printed = np.rint(255 * ((1 - inks[:, :3]) * (1 - inks[:, 3:])) ** _DOT_GAIN).astype(np.uint8)
    lab = Image.merge("RGB", [Image.fromarray(band[None]) for band in printed.T]).convert("LAB")
    grid = np.stack([np.asarray(band)[0] for band in lab.split()], axis=1).tobytes()
    ramp = bytes(range(256))
    table = b"mft1\0\0\0\0\x04\x03\x09\0" + _fixed(*np.eye(3).flat) + 4 * ramp + grid + 3 * ramp
    return _profile(b"prtr", b"CMYK", b"Lab ", {b"A2B0": table})


def for_press(image):
    return image.point(lambda level: round(255 * (level / 255) ** (1 / _DOT_GAIN))).convert("CMYK")
