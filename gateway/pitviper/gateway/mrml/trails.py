"""What a session remembers of its browsing, since a step carries only marks, and how a step changes it."""

import json
import os
import zlib
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

from pitviper.errors import InvalidRequest
from pitviper.gateway.browsing import Step


class Trail(NamedTuple):
    collection: str
    seed: int
    steps: Sequence[Step] = ()
    shown: Sequence[bytes] = ()
    """The display that has had no answer yet."""

    def marked(self, marks: Collection[bytes], positive: Collection[bytes]) -> Self:
        """The marks answer the latest display that holds one of them, and any later steps are dropped.

        So a client may resend its earlier marks, repeat a step whose reply it lost, or go back a page.
        """
        displays = [*(step.shown for step in self.steps), self.shown]
        for number, shown in reversed(list(enumerate(displays))):
            if any(path in marks for path in shown):
                answered = Step(shown, [path for path in shown if path in positive])
                return self._replace(steps=[*self.steps[:number], answered])
        raise InvalidRequest(
            "no marked image has been shown in this browsing: mark one that was, or start with no marks"
        )

    def passed(self) -> Self:
        return self._replace(steps=[*self.steps, Step(self.shown)]) if self.shown else self

    def undone(self) -> Self:
        return self._replace(steps=self.steps[:-1])


def encode_trail(trail: Trail) -> bytes:
    # Only paths are bytes, and JSON escapes those of them that are not UTF-8.
    return zlib.compress(json.dumps(trail, default=os.fsdecode).encode(), 1)


def decode_trail(content: bytes) -> Trail:
    collection, seed, steps, shown = json.loads(zlib.decompress(content))
    return Trail(collection, seed, [Step(*map(_paths, step)) for step in steps], _paths(shown))


def _paths(names: Sequence[str]) -> list[bytes]:
    return list(map(os.fsencode, names))
