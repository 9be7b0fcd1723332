"""Random samples. A seed fixes one order of all the images, so that pages neither repeat nor skip any."""

import random
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from pitviper.coordinator.collections.scopes import Scope


def draw(scopes: Sequence[Scope], seed: int, first: int, end: int) -> list[tuple[int, int, int]]:
    """The images from `first` to `end` of that order: each one's segment, row and number of its scope."""
    starts = list(accumulate((scope.count for scope in scopes), initial=0))
    chance, drawn = random.Random(seed), []
    # Fisher and Yates's shuffle, stopped early, of a list that exists only where it has changed.
    swapped: dict[int, int] = {}
    for turn in range(min(end, starts[-1])):
        pick = chance.randrange(turn, starts[-1])
        number, swapped[pick] = swapped.get(pick, pick), swapped.get(turn, turn)
        if turn >= first:
            home = bisect_right(starts, number) - 1
            drawn.append((*scopes[home].place(number - starts[home]), home))
    return drawn
