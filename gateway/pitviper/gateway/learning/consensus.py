"""How people's tallies add up to a shared one, so that nobody can move it alone.

On each line, a person's counts are parted into what is undecided, what is left for, and what is left against.
People's parts x then count for Σx - √Σx². That is 0 for one person, and never more than the sum of all
but the largest. So one person can only second what others say, and by no more than they say it.
The sums of x and x² are whole numbers, so a person's share can be taken out again exactly.
"""

import numpy as np

from pitviper.proto.tallies import AGAINST, COMPANIONS, FOR, UNIT, Table, Tally

MAX_COMPANION_PAIRS = 250_000
# Also keeps the sum of squares within 64 bits, for tens of millions of people.
_MOST_PER_LINE = 100 * UNIT


def votes_of(own: Tally) -> Tally:
    return {name: _votes(table) for name, table in own.items()}


def agreed_in(votes: Tally) -> Tally:
    tables = {name: _agreed(table) for name, table in votes.items()}
    return {name: table for name, table in tables.items() if len(table)}


def tidied(own: Tally) -> Tally:
    """A withdrawal can overshoot, if an image has left since its marks were counted."""
    tables = {name: np.hstack([table[:, :FOR], table[:, FOR:].clip(0)]) for name, table in own.items()}
    if COMPANIONS in tables:
        # A negative mark only takes back a positive one, so it is kept only beside one.
        pairs = tables[COMPANIONS][tables[COMPANIONS][:, FOR] > 0]
        strongest = np.argsort(pairs[:, AGAINST] - pairs[:, FOR], kind="stable")[:MAX_COMPANION_PAIRS]
        tables[COMPANIONS] = pairs[np.sort(strongest)]
    return {name: table for name, table in tables.items() if len(table)}


def _votes(own: Table) -> Table:
    counts = own[:, FOR:]
    counts = counts * _MOST_PER_LINE // counts.sum(axis=1, keepdims=True).clip(_MOST_PER_LINE)
    undecided = counts.min(axis=1, keepdims=True)
    parts = np.hstack([undecided, counts - undecided])
    return np.hstack([own[:, :FOR], parts, parts * parts])


def _agreed(votes: Table) -> Table:
    sums, squares = np.hsplit(votes[:, FOR:], 2)
    parts = sums - np.rint(np.sqrt(squares)).astype(np.int64)
    counts = parts[:, :1] + parts[:, 1:]
    return np.asarray(np.hstack([votes[:, :FOR], counts])[counts.any(axis=1)])
