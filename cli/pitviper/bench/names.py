"""From the names that people write to the images that the servers have."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pitviper.annotations.text import one_line
from pitviper.bench.cells import Spellings
from pitviper.bench.listing import Listing, find_images


class Found(NamedTuple):
    names: dict[Spellings, str]
    reasons: dict[Spellings, str]
    """Why each of the others is no image."""


class Images:
    """Those that any of the servers has."""

    def __init__(self, listings: Sequence[Listing]) -> None:
        self.names = {name for listing in listings for name in listing.urls}
        self.on_every_server = self.names.intersection(*(listing.urls for listing in listings))
        self._folder = listings[0].folder

    def find(self, written: Iterable[Spellings], source: Path) -> Found:
        found, left = Found({}, {}), set(written)
        for attempt in range(max(map(len, left), default=0)):
            texts = {spellings: spellings[attempt] for spellings in left if attempt < len(spellings)}
            names, reasons = find_images(sorted(set(texts.values())), self.names, self._folder, source)
            for spellings, text in texts.items():
                if name := names.get(text) or self._oddly_spaced.get(text):
                    found.names[spellings] = name
                    found.reasons.pop(spellings, None)
                    left.remove(spellings)
                else:
                    found.reasons[spellings] = reasons[text]
        return found

    @cached_property
    def _oddly_spaced(self) -> dict[str, str]:
        """A table's cell loses the kind and the number of its spaces."""
        return {plain: name for name in sorted(self.names) if (plain := one_line(name)) != name}
