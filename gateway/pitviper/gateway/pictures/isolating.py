"""Where a gateway's work on a picture runs. A server passes `IsolatedDecoders.run`."""

from collections.abc import Callable, Sequence
from typing import Protocol


class Isolate(Protocol):
    def __call__[Result](self, features: Sequence[str], work: Callable[[], Result], /) -> Result:
        """The models of the features are fetched first. A crash is an UnreadablePicture."""


def run_here[Result](features: Sequence[str], work: Callable[[], Result], /) -> Result:
    return work()
