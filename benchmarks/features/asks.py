"""Seeded searches, in no interface's terms. None is asked twice, so no cache of a query can answer it."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageDraw

from benchmarks.features.annotated import word

TOP = 30


class Ask(NamedTuple):
    like: tuple[str, ...] = ()
    unlike: tuple[str, ...] = ()
    upload: Path | None = None
    region: tuple[float, ...] = ()
    """Of the first liked image."""
    text: str = ""
    folder: str = ""
    keyword: str = ""
    algorithm: str = "adefault"
    top: int = TOP
    exact: bool = False
    explain: bool = False
    annotations: bool = False
    learning: str = "off"
    skipped: int = 0
    """The results on the pages before this one, which are not timed."""
    cursor: str = ""

    @property
    def marks(self) -> list[tuple[str, int]]:
        return [*((path, 1) for path in self.like), *((path, -1) for path in self.unlike)]

    @property
    def options(self) -> dict[str, Any]:
        names = "algorithm", "top", "exact", "explain", "annotations", "learning"
        return {name: getattr(self, name) for name in names}


class Inventor:
    def __init__(self, folder: Path, outsiders: list[Path], scratch: Path) -> None:
        self.collection, self.chance = folder.name, random.Random(folder.name)
        self._paths = [str(path.relative_to(folder)) for path in sorted(folder.glob("*/*"))]
        self._outsiders, self._scratch = self.chance.sample(outsiders, len(outsiders)), scratch

    def images(self, count: int = 1) -> tuple[str, ...]:
        return tuple(self.chance.sample(self._paths, count))

    def folder(self) -> str:
        return self.images()[0].partition("/")[0]

    def words(self, count: int, rarest: int) -> str:
        return " ".join(word(int(rarest ** self.chance.random())) for _ in range(count))

    def region(self) -> tuple[float, ...]:
        return round(self.chance.uniform(0, 0.5), 3), round(self.chance.uniform(0, 0.5), 3), 0.5, 0.5

    def outsider(self) -> Path:
        return self._outsiders.pop()

    def sketch(self) -> Path:
        """A few closed outlines on white, as the page's canvas gives them."""
        canvas, chance = Image.new("RGB", (512, 512), "white"), self.chance
        for _ in range(3):
            left, top = chance.randrange(300), chance.randrange(300)
            corners = [(left + chance.randrange(200), top + chance.randrange(200)) for _ in range(4)]
            ImageDraw.Draw(canvas).polygon(corners, outline="black", width=5)
        canvas.save(file := self._scratch / f"{chance.getrandbits(64)}.png")
        return file


SEARCHES: dict[str, Callable[[Inventor], Ask]] = {
    "`adefault`, 1 example": lambda new: Ask(new.images()),
    "`adefault`, 14 good and 6 bad": lambda new: Ask(new.images(14), new.images(6)),
    "`adefault`, exact": lambda new: Ask(new.images(), exact=True),
    "`viper`": lambda new: Ask(new.images(), algorithm="viper"),
    "`objects`": lambda new: Ask(new.images(), algorithm="objects"),
    "`objects`, 3 good and 2 bad": lambda new: Ask(new.images(3), new.images(2), algorithm="objects"),
    "three words": lambda new: Ask(text=new.words(3, 1000)),
    "three words and an example": lambda new: Ask(new.images(), text=new.words(3, 1000)),
    "in a folder": lambda new: Ask(new.images(), folder=new.folder()),
    "with a keyword": lambda new: Ask(new.images(), keyword=new.words(1, 100)),
    "random sample": lambda new: Ask(),
    "second page": lambda new: Ask(new.images(), skipped=TOP),
    "jump past 900 results": lambda new: Ask(new.images(), skipped=900),
    "900 results, with annotations": lambda new: Ask(new.images(), top=900, annotations=True),
    "explained": lambda new: Ask(new.images(), explain=True),
    "with what was learnt": lambda new: Ask(new.images(), learning="all"),
    "uploaded example": lambda new: Ask(upload=new.outsider()),
    "crop": lambda new: Ask(new.images(), region=new.region()),
    "sketch": lambda new: Ask(upload=new.sketch(), algorithm="objects"),
}
