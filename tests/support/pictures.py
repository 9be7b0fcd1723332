"""Pictures that the tests draw."""

import io
import os
import random
import struct
import sys
import zlib

import tifffile
from PIL import Image, ImageDraw

from pitviper.features.picture import decode

THEMES = {"red": (200, 40, 30), "green": (40, 170, 60), "blue": (30, 60, 200), "yellow": (230, 210, 40)}

ODD_NAMES = [
    b"a b & c #1 100%.png",
    b"quote\"s 'and' <tag>.png",
    b"line\nbreak \x1b[31m.png",
    "émoji \U0001f40d.png".encode(),
    "9.41\u202fAM.png".encode(),
    b"literal%20percent.png",
    # macOS refuses names that are not UTF-8.
    *([] if sys.platform == "darwin" else [b"latin-1 \xe9\xff.png"]),
]


def scene(seed, ground=(120, 150, 200), size=(320, 240)):
    chance = random.Random(seed)
    image = Image.new("RGB", size, ground)
    draw = ImageDraw.Draw(image)
    for _ in range(12):
        x, y = chance.randrange(size[0]), chance.randrange(size[1])
        box = (
            x,
            y,
            x + chance.randint(size[0] // 20, size[0] // 5),
            y + chance.randint(size[1] // 20, size[1] // 5),
        )
        chance.choice([draw.ellipse, draw.rectangle])(box, fill=tuple(chance.randrange(256) for _ in "RGB"))
    return image


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def draw_folder(folder, per_theme, seed=0, odd_names=False):
    """`red/0.jpg` and so on. Pictures of one theme share their background."""
    for theme, ground in THEMES.items():
        for number in range(per_theme):
            save(scene(f"{seed} {theme} {number}", ground), folder / theme / f"{number}.jpg")
    for name in ODD_NAMES if odd_names else ():
        save(scene(name, (128, 128, 128)), folder / "odd" / os.fsdecode(name))


def oriented(image, orientation, format="JPEG"):
    """A file that shows `image` upright only if its EXIF orientation is obeyed."""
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
    stored = image.transpose(Image.Transpose[turns[orientation - 2]]) if orientation > 1 else image
    return encoded(stored, format, exif=exif.tobytes())


def tiff(samples, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **options)
    return file.getvalue()


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def decoded(content):
    return decode(io.BytesIO(content))


def distance(one, other):
    """The mean difference in levels between what extractors see of two files."""
    return abs(decoded(one).planes.astype(int) - decoded(other).planes).mean()
