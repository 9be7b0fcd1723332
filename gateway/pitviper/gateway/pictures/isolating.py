"""Where a gateway's work on a picture runs. A server passes `IsolatedDecoders.run`."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

_Result = TypeVar("_Result")


class Isolate(Protocol):
    def __call__(self, features: Sequence[str], work: Callable[[], _Result], /) -> _Result:
        """The models of the features are fetched first. A crash is an UnreadablePicture."""


def run_here(features: Sequence[str], work: Callable[[], _Result], /) -> _Result:
    return work()
