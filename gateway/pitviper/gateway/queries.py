"""What is asked of the search service, and what it answers."""

from collections.abc import Mapping, Sequence
from typing import IO, NamedTuple

from pitviper.annotations.fields import Fields
from pitviper.errors import InvalidRequest
from pitviper.features.cropping import WHOLE
from pitviper.features.groups import Box

_NEUTRAL = 0.001


class Indexed(NamedTuple):
    collection: str
    path: bytes


class Upload(NamedTuple):
    label: str
    """What an error calls it."""
    file: IO[bytes] | bytes
    """Open, or the path of an indexed image's original."""
    indexed_as: Indexed | None = None
    """If that image exists, its words count, as they may come from outside the file."""


class Encoded(NamedTuple):
    content: bytes
    media_type: str


class Example(NamedTuple):
    picture: Indexed | Upload
    relevance: float = 1.0
    region: Box = WHOLE
    """Only this part of the picture counts, and then none of its words do."""

    @property
    def needs_decoding(self) -> bool:
        return isinstance(self.picture, Upload) or self.region != WHOLE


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
    objects: Sequence[int] = ()
    """If there are any, only these objects of the first positive example are looked for."""


class SceneObject(NamedTuple):
    number: int
    box: Box
    colour: str
    """As `#rrggbb`."""
    weights: Mapping[str, float]
    """The object layer's, by feature."""


class Scene(NamedTuple):
    """A query's objects, and the weights that the marks gave to both layers."""

    objects: Sequence[SceneObject]
    weights: Mapping[str, float]
    """The image layer's, by measure."""


class Pair(NamedTuple):
    number: int
    """Of the query's object."""
    partner: int
    box: Box
    """The partner's, in the result."""
    share: float


class GroupShare(NamedTuple):
    """What a feature group adds to a score, and what its matched blocks or words add, largest first."""

    group: str
    share: float
    blocks: Mapping[Box, float]
    words: Mapping[str, float]
    measures: Mapping[str, float]
    """For objects, the share by each measure of the image layer."""
    pairs: Sequence[Pair]
    weight: float
    """The group's share of all the weight, after what the marks taught."""


class Result(NamedTuple):
    collection: str
    path: bytes
    score: float
    thumbnail_location: str | None = None
    """Where the image's annotations say that its thumbnail is."""
    annotations: Fields | None = None
    explanation: Sequence[GroupShare] | None = None
    """The shares add up to the score."""


class Column(NamedTuple):
    """One engine's list, among those that stand side by side."""

    collections: Sequence[str]
    size: int


class Learnt(NamedTuple):
    """What long-term learning gave to an answer."""

    scope: str
    """The narrowest that had anything to give."""
    version: int
    """0 if none had."""


class Answer(NamedTuple):
    results: list[Result]
    """Best first."""
    notices: Sequence[str]
    cursor: str | None
    """For the next page, if there is one."""
    generations: Mapping[str, int]
    scene: Scene | None = None
    """With explanations, if objects were matched."""
    columns: Sequence[Column] = ()
    """If there are any, the results are theirs end to end, and are best first only within each."""
    learnt: Learnt | None = None
    """None while learning is off."""


def object_numbers(listed: str, spelling: str) -> list[int]:
    """From a list such as `0,2`. An error calls it by the caller's own spelling."""
    numbers = listed.replace(",", " ").split()
    if not all(number.isdecimal() and len(number) < 4 for number in numbers):
        raise InvalidRequest(
            f"{spelling} must list the numbers of objects, as in 0,2, and not {listed[:100]!r}"
        )
    return list(map(int, numbers))


def is_neutral(relevance: float) -> bool:
    return abs(relevance) <= _NEUTRAL
