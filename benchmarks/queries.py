"""Seeded MRML queries over a folder's images."""

import random
from pathlib import Path

from tests.support.mrml import step, url


def image_urls(folder: Path) -> list[str]:
    return [url(str(path.relative_to(folder)), folder.name) for path in sorted(folder.glob("*/*"))]


def random_queries(folder: Path, count: int, examples: int, top: int, session: str = "") -> list[bytes]:
    """Every third example is negative."""
    urls = image_urls(folder)
    chance = random.Random(examples)
    marks = (
        [(image, -1 if n % 3 == 2 else 1) for n, image in enumerate(chance.sample(urls, examples))]
        for _ in range(count)
    )
    return [f'<mrml session-id="{session}">{step(*graded, size=top)}</mrml>'.encode() for graded in marks]
