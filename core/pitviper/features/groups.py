"""Feature groups, the unit of extension.

A package offers a tuple of groups under an entry point in `pitviper.features`, and users choose it
by that entry point's name in `--features`. Pitviper's own groups are found the same way.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from pitviper.errors import InvalidRequest
from pitviper.features.kinds import Kind

if TYPE_CHECKING:
    from pitviper.features.picture import Picture


@dataclass(frozen=True)
class FeatureGroup:
    name: str
    version: int
    """Raise it whenever `extract` changes its output: rows of two versions are never compared."""
    kind: Kind
    extract: Callable[["Picture"], bytes]


def groups_of(features: Iterable[str]) -> list[FeatureGroup]:
    return [group for name in features for group in _load(name)]


@cache
def _load(name: str) -> tuple[FeatureGroup, ...]:
    installed = entry_points(group="pitviper.features")
    if name not in installed.names:
        raise InvalidRequest(f"unknown features {name!r}; installed: {', '.join(sorted(installed.names))}")
    return tuple(installed[name].load())
