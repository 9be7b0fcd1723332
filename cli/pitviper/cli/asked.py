"""What `pitviper search` is asked, and what it finds, whether in a store or at a server."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pitviper import documents
from pitviper.features.cropping import WHOLE, parse_region
from pitviper.features.groups import Box
from pitviper.gateway.options import SearchOptions


class Asked(NamedTuple):
    """The query, as it was typed."""

    name: str
    like: Sequence[str]
    unlike: Sequence[str]
    like_region: Sequence[tuple[str, str]]
    unlike_region: Sequence[tuple[str, str]]
    text: str | None
    folder: Sequence[str]
    keyword: Sequence[str]
    also: Sequence[str]
    only: Sequence[str]
    cursor: str | None
    objects: str | None
    as_user: str | None
    database: str | None

    @property
    def collections(self) -> list[str]:
        return list(dict.fromkeys([self.name, *self.also]))

    def examples(self) -> Iterator[tuple[str, float, Box]]:
        """Each one's image, relevance and region."""
        for whole, parts, relevance, spelling in (
            (self.like, self.like_region, 1.0, "--like-region"),
            (self.unlike, self.unlike_region, -1.0, "--unlike-region"),
        ):
            yield from (
                (image, relevance, parse_region(box, f"the box of {spelling}")) for image, box in parts
            )
            yield from ((image, relevance, WHOLE) for image in whole)


class Found(NamedTuple):
    answer: documents.Answer
    grid: Callable[[int], str]
    """So many of the results, as HTML."""


def read_search(stated: Mapping[str, Any]) -> tuple[Asked, SearchOptions]:
    changes = {option: value for option, value in stated.items() if option not in Asked._fields}
    spellings = {option: f"--{option.replace('_', '-')}" for option in changes}
    return Asked(*(stated[field] for field in Asked._fields)), SearchOptions().changed(changes, spellings)
