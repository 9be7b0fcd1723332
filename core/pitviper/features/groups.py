"""Feature groups, the unit of extension.

A package offers a function under an entry point in `pitviper.features`, and users choose it by that
entry point's name in `--features`. It takes the setting that may follow a colon, as in
`text:german`, and returns groups. Pitviper's own groups are found the same way.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import EntryPoints, entry_points
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.errors import InvalidRequest, PitviperError, UnreadablePicture
from pitviper.features.kinds import Kind, Words

if TYPE_CHECKING:
    from pitviper.features.picture import Picture

_ENTRY_POINTS = "pitviper.features"


class Box(NamedTuple):
    """Part of the upright picture, in fractions of its width and height."""

    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class PictureGroup:
    name: str
    version: str
    """Change it whenever `extract` changes its output: rows of two versions are never compared."""
    kind: Kind
    extract: Callable[[Picture], bytes]
    boxes: Sequence[Box] = ()
    """For blocks, where each position lies, so that an explanation can show what matched."""

    @cached_property
    def tiles(self) -> tuple[list[Box], NDArray[np.intp]]:
        """The distinct boxes, and which of them each position has."""
        numbers = {box: number for number, box in enumerate(dict.fromkeys(self.boxes))}
        return list(numbers), np.array([numbers[box] for box in self.boxes], np.intp)

    def row_of(self, picture: Picture) -> bytes:
        """Checked. An extractor that is at fault fails only this picture."""
        try:
            row = self.extract(picture)
        except PitviperError:
            raise
        except Exception as error:
            raise UnreadablePicture(f"the extractor of group {self.name!r} raised {error!r}") from error
        if not isinstance(row, bytes) or not self.kind.is_row(row):
            raise UnreadablePicture(f"what group {self.name!r} extracted is not a row of {self.kind}")
        return row


@dataclass(frozen=True, kw_only=True)
class LearnedGroup(PictureGroup):
    """Its extractor is a model, which has to be fetched, and which is faster on several pictures at once."""

    pinned: str
    """The feature with a setting that names this very model, which is what a collection records."""
    fetch: Callable[[], None]
    """Downloads what is missing, or raises an error that names it. It does not load the model."""
    prepare: Callable[[Picture], Any]
    """What the model needs of a picture. A batch holds only this."""
    extract_batch: Callable[[Sequence[Any]], list[bytes]]
    extract_text: Callable[[str], bytes] | None = None
    """The row that a picture of these words would have."""


@dataclass(frozen=True)
class TextGroup:
    """Its rows come from annotations, so they change without a picture being read."""

    name: str
    version: str
    kind: Words
    extract: Callable[[Sequence[str]], bytes]
    spell: Callable[[Sequence[str]], Mapping[int, str]]
    """A word of the texts for each of their terms."""


FeatureGroup = PictureGroup | TextGroup


def groups_of(features: Iterable[str]) -> list[FeatureGroup]:
    return [group for feature in features for group in _load(feature)]


def learned_groups_of(features: Iterable[str]) -> list[LearnedGroup]:
    return [group for group in groups_of(features) if isinstance(group, LearnedGroup)]


@cache
def is_installed(feature: str) -> bool:
    name = feature.partition(":")[0]
    return name in _installed_with(name).names


def unpinned(feature: str) -> str:
    """As a user would name it: without the revision of its model."""
    return feature.rpartition("@")[0] or feature


@cache
def _load(feature: str) -> tuple[FeatureGroup, ...]:
    name, _, setting = feature.partition(":")
    installed = _installed_with(name)
    if name not in installed.names:
        raise InvalidRequest(f"unknown features {name!r}; installed: {', '.join(sorted(installed.names))}")
    try:
        return tuple(installed[name].load()(setting))
    except PitviperError:
        raise
    except Exception as error:
        raise InvalidRequest(f"the features {name!r} cannot be loaded: {error!r}") from error


def _installed_with(name: str) -> EntryPoints:
    """Looking reads a file of every package, so it is repeated only for one that may be newly installed."""
    if name not in _installed().names:
        _installed.cache_clear()
    return _installed()


@cache
def _installed() -> EntryPoints:
    return entry_points(group=_ENTRY_POINTS)
