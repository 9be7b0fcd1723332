"""Seeded MRML queries over a folder's images."""

import random
from pathlib import Path
from urllib.parse import quote

from tests.support.mrml import step


def random_queries(folder: Path, count: int, examples: int, top: int) -> list[bytes]:
    """Every third example is negative."""
    urls = [
        f"http://localhost/images/{quote(str(p.relative_to(folder.parent)))}"
        for p in sorted(folder.glob("*/*"))
    ]
    chance = random.Random(examples)
    marks = (
        [(url, -1 if n % 3 == 2 else 1) for n, url in enumerate(chance.sample(urls, examples))]
        for _ in range(count)
    )
    return [f"<mrml>{step(*graded, size=top)}</mrml>".encode() for graded in marks]
