"""Make a large folder of distinct pictures from small ones, by seeded crops, flips and colour shifts."""

import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from PIL import Image, ImageOps

_PER_FOLDER = 1000


def derive_pictures(sources: list[Path], folder: Path, count: int) -> None:
    """Picture n is the same in every run, and subfolders that are complete are kept."""
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(_derive_subfolder, sources, folder), range(count // _PER_FOLDER)))


def _derive_subfolder(sources: list[Path], folder: Path, number: int) -> None:
    finished, unfinished = folder / f"{number:04d}", folder / f".{number:04d}"
    if finished.exists():
        return
    unfinished.mkdir(parents=True, exist_ok=True)
    for seed in range(number * _PER_FOLDER, (number + 1) * _PER_FOLDER):
        with Image.open(sources[seed % len(sources)]) as source:
            on_white = Image.alpha_composite(Image.new("RGBA", source.size, "white"), source.convert("RGBA"))
            _vary(on_white.convert("RGB"), random.Random(seed)).save(
                unfinished / f"{seed:07d}.jpg", quality=90
            )
    unfinished.rename(finished)


def _vary(image: Image.Image, chance: random.Random) -> Image.Image:
    width, height = (round(side * chance.uniform(0.7, 1)) for side in image.size)
    left, top = chance.randint(0, image.width - width), chance.randint(0, image.height - height)
    image = image.crop((left, top, left + width, top + height))
    if chance.random() < 0.5:
        image = ImageOps.mirror(image)
    gains = [chance.uniform(0.85, 1.15) for _ in "RGB"]
    return image.point([min(255, round(level * gain)) for gain in gains for level in range(256)])
