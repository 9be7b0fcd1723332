"""The light edits that copies have been through, each by a seeded amount."""

import random
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

Edit = Callable[[Image.Image, random.Random], Image.Image]


def _resize(image: Image.Image, chance: random.Random) -> Image.Image:
    return ImageOps.scale(image, chance.choice([0.3, 0.4, 0.5, 0.75, 1.5, 2]))


def _enhance(kind: type[ImageEnhance.Brightness | ImageEnhance.Contrast]) -> Edit:
    return lambda image, chance: kind(image).enhance(1 + chance.choice([-1, 1]) * chance.uniform(0.1, 0.3))


def _cast(image: Image.Image, chance: random.Random) -> Image.Image:
    gains = [chance.uniform(0.8, 1.2) for _ in "RGB"]
    return image.point([min(255, round(level * gain)) for gain in gains for level in range(256)])


def _crop(image: Image.Image, chance: random.Random) -> Image.Image:
    width, height = (round(side * chance.uniform(0.85, 0.98)) for side in image.size)
    left, top = chance.randint(0, image.width - width), chance.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def _border(image: Image.Image, chance: random.Random) -> Image.Image:
    width = round(min(image.size) * chance.uniform(0.02, 0.1))
    return ImageOps.expand(image, width, chance.choice(["white", "black", "tan"]))


def _caption(image: Image.Image, chance: random.Random) -> Image.Image:
    draw, height = ImageDraw.Draw(image := image.copy()), image.height * chance.uniform(0.07, 0.14)
    top = chance.choice([0, image.height - height])
    if chance.random() < 0.5:
        draw.rectangle((0, top, image.width, top + height), "black")
    words = f"Summer of {chance.randint(1950, 2020)}, plate {chance.randint(1, 99)}"
    draw.text((8, top), words, "white", ImageFont.load_default(0.8 * height))
    return image


def _watermark(image: Image.Image, chance: random.Random) -> Image.Image:
    mask, font = Image.new("L", image.size), ImageFont.load_default(image.width * chance.uniform(0.08, 0.15))
    middle = [side * chance.uniform(0.35, 0.65) for side in image.size]
    ImageDraw.Draw(mask).text(middle, "© ARCHIVE", chance.randint(80, 160), font, "mm", stroke_width=1)
    return Image.composite(Image.new("RGB", image.size, "white"), image, mask)


def _rotate(image: Image.Image, chance: random.Random) -> Image.Image:
    return image.rotate(chance.choice([-1, 1]) * chance.uniform(1, 4), Image.Resampling.BICUBIC)


EDITS: dict[str, Edit] = {
    "resized": _resize,
    "recompressed": lambda image, _: image,
    "brightness": _enhance(ImageEnhance.Brightness),
    "contrast": _enhance(ImageEnhance.Contrast),
    "colour cast": _cast,
    "greyscale": lambda image, _: image.convert("L"),
    "sharpened": lambda image, chance: image.filter(ImageFilter.UnsharpMask(2, chance.randint(80, 200))),
    "blurred": lambda image, chance: image.filter(ImageFilter.GaussianBlur(chance.uniform(0.7, 2))),
    "cropped": _crop,
    "border": _border,
    "caption": _caption,
    "watermark": _watermark,
    "rotated": _rotate,
    "mirrored": lambda image, _: ImageOps.mirror(image),
}


def save_edited(image: Image.Image, kind: str, chance: random.Random, path: Path) -> None:
    quality = chance.randint(15, 50) if kind == "recompressed" else chance.randint(70, 92)
    EDITS[kind](image, chance).save(path, quality=quality)
