"""Divide one query's rows among the workers that hold them, so that all finish at about the same time."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

# With its own set-up, its reply's way between threads and the merge, a further worker was measured
# to delay a query by this many bare calls.
_LEAST_SHARE = 4


class Piece(NamedTuple):
    """Rows of one of a query's parts, from `first` up to `end`."""

    part: int
    first: int
    end: int


class Part[Holder: Hashable](NamedTuple):
    first: int
    end: int
    cost: float
    """Of all its rows, where 1 is what a bare call costs."""
    holders: tuple[Holder, ...]
    is_divisible: bool = True


def divide[Holder: Hashable](
    parts: Sequence[Part[Holder]], loads: Mapping[Holder, int]
) -> dict[Holder, list[Piece]]:
    """Every row is in exactly one piece. `loads` has each holder's calls in hand."""
    alike: dict[tuple[Holder, ...], list[int]] = defaultdict(list)
    for number, part in enumerate(parts):
        alike[part.holders].append(number)
    total = sum(part.cost for part in parts)
    # A busy cluster gains less from splitting a query, and pays for every call.
    least_share = _LEAST_SHARE * (1 + sum(loads.values()) / max(1, len(loads)))
    chosen = set(sorted(loads, key=loads.__getitem__)[: int(total / least_share)])
    for able in alike:
        if chosen.isdisjoint(able):
            chosen.add(min(able, key=loads.__getitem__))
    # When each would finish, if all the rows not yet given out were divided evenly among their holders.
    levels = {holder: loads[holder] * total / len(chosen) for holder in chosen}
    runs = [
        ([holder for holder in holders if holder in chosen], numbers, sum(parts[n].cost for n in numbers))
        for holders, numbers in alike.items()
    ]
    for holders, _, cost in runs:
        for holder in holders:
            levels[holder] += cost / len(holders)
    pieces: dict[Holder, list[Piece]] = defaultdict(list)
    for holders, numbers, cost in runs:
        shares = _fill([levels[holder] - cost / len(holders) for holder in holders], cost)
        for holder, share in zip(holders, shares, strict=True):
            levels[holder] += share - cost / len(holders)
        takers = [(pieces[holder], share) for holder, share in zip(holders, shares, strict=True) if share > 0]
        _cut(parts, numbers, takers or [(pieces[holders[0]], cost)])
    return {holder: given for holder, given in pieces.items() if given}


def _fill(levels: Sequence[float], amount: float) -> list[float]:
    """How much of the amount each level gets, if it is poured as water is: the lowest rise first."""
    surface = 0.0
    for count, level in enumerate(sorted(levels)):
        if count and surface <= level:
            break
        surface = (surface * count + level) / (count + 1) if count else level + amount
    return [max(0.0, surface - level) for level in levels]


def _cut[Holder: Hashable](
    parts: Sequence[Part[Holder]], numbers: Sequence[int], takers: list[tuple[list[Piece], float]]
) -> None:
    """In order, so that few parts are split. The last taker has whatever is left."""
    (pieces, room), *others = takers
    for number in numbers:
        first, end, cost, _, is_divisible = parts[number]
        row_cost = cost / (end - first)
        while first < end:
            rows = end - first
            if others and rows * row_cost > room:
                rows = round(room / row_cost) if is_divisible else rows * (2 * room > cost)
            if rows > 0:
                pieces.append(Piece(number, first, first + rows))
                first, room = first + rows, room - rows * row_cost
            if first < end:
                (pieces, share), *others = others
                room += share
