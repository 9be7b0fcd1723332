"""Feature groups, the unit of extension.

A package offers a function under an entry point in `pitviper.features`, and users choose it by that
entry point's name in `--features`. It takes the setting that may follow a colon, as in
`text:german`, and returns groups. Pitviper's own groups are found the same way.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, NamedTuple

from pitviper.errors import InvalidRequest
from pitviper.features.kinds import Kind, Words

if TYPE_CHECKING:
    from pitviper.features.picture import Picture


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
    extract: Callable[["Picture"], bytes]
    boxes: Sequence[Box] = ()
    """For blocks, where each position lies, so that an explanation can show what matched."""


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


@cache
def _load(feature: str) -> tuple[FeatureGroup, ...]:
    name, _, setting = feature.partition(":")
    installed = entry_points(group="pitviper.features")
    if name not in installed.names:
        raise InvalidRequest(f"unknown features {name!r}; installed: {', '.join(sorted(installed.names))}")
    return tuple(installed[name].load()(setting))
