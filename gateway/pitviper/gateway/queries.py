"""What is asked of the search service, and what it answers."""

from collections.abc import Mapping, Sequence
from typing import IO, NamedTuple

from pitviper.annotations.fields import Fields
from pitviper.features.groups import Box

_NEUTRAL = 0.001


class Indexed(NamedTuple):
    collection: str
    path: bytes


class Upload(NamedTuple):
    label: str
    """What an error calls it."""
    file: IO[bytes]
    indexed_as: Indexed | None = None
    """If that image exists, its words count, as they may come from outside the file."""


class Example(NamedTuple):
    picture: Indexed | Upload
    relevance: float = 1.0


class Query(NamedTuple):
    """With no words, and no examples or only neutral ones, it asks for a random sample."""

    collections: Sequence[str]
    examples: Sequence[Example] = ()
    text: str = ""
    folders: Sequence[bytes] = ()
    """A result lies in one of these sub-folders, at any depth."""
    keywords: Sequence[str] = ()
    """A result's annotations hold every word of these."""
    only: Sequence[Indexed] = ()
    """If there are any, no other image is a result."""
    cursor: str = ""
    """From the answer to the same query and options, for its next page."""


class GroupShare(NamedTuple):
    """What a feature group adds to a score, and what its matched blocks or words add, largest first."""

    group: str
    share: float
    blocks: Mapping[Box, float]
    words: Mapping[str, float]


class Result(NamedTuple):
    collection: str
    path: bytes
    score: float
    thumbnail_location: str | None = None
    """Where the image's annotations say that its thumbnail is."""
    annotations: Fields | None = None
    explanation: Sequence[GroupShare] | None = None
    """The shares add up to the score."""


class Answer(NamedTuple):
    results: list[Result]
    """Best first."""
    notices: Sequence[str]
    cursor: str | None
    """For the next page, if there is one."""
    generations: Mapping[str, int]


def is_neutral(relevance: float) -> bool:
    return abs(relevance) <= _NEUTRAL
