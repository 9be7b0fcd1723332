"""What marks have taught, as tables of whole numbers. So what was added can be taken away again exactly.

A line is two numbers that say what it is about, and then its counts. Lines are sorted, and none is all zeros.
The counts are FOR and AGAINST: the pairs of two positive marks that agree, and of a positive and a negative.
"""

import io
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.int64]
Tally = dict[str, Table]

FIRST, SECOND, FOR, AGAINST = range(4)
UNIT = 1 << 12
"""The count for one mark."""

COMPANIONS = "companions"
"""A line is about two images, by their content, with the lesser first."""
GROUP, FEATURES = "group/", "features/"
"""`group/NAME` has one line, and `features/NAME/VERSION` a line for each term."""


def table_of(
    first: NDArray[np.integer], second: NDArray[np.integer] | int, *counts: NDArray[np.number]
) -> Table:
    """The counts are in marks. It is in no order until it is `summed`."""
    keys = np.broadcast_arrays(first.astype(np.int64), second)
    return np.column_stack([*keys, *(np.rint(count * UNIT).astype(np.int64) for count in counts)])


def summed(tallies: Iterable[Tally]) -> Tally:
    parts: dict[str, list[Table]] = {}
    for tally in tallies:
        for name, table in tally.items():
            if len(table):
                parts.setdefault(name, []).append(table)
    tables = {name: _merged(np.concatenate(parts[name])) for name in sorted(parts)}
    return {name: table for name, table in tables.items() if len(table)}


def negated(tally: Tally) -> Tally:
    return {name: np.hstack([table[:, :FOR], -table[:, FOR:]]) for name, table in tally.items()}


def pack(tally: Tally) -> bytes:
    file = io.BytesIO()
    # A column at a time, because its numbers are alike and so compress well.
    columns: dict[str, Any] = {name: np.asfortranarray(table) for name, table in tally.items()}
    np.savez(file, **columns)
    return zlib.compress(file.getbuffer(), 1)


def unpack(content: bytes) -> Tally:
    return dict(np.load(io.BytesIO(zlib.decompress(content))))


def _merged(lines: Table) -> Table:
    lines = lines[np.lexsort((lines[:, SECOND], lines[:, FIRST]))]
    starts = np.flatnonzero(np.append(True, (lines[1:, :FOR] != lines[:-1, :FOR]).any(axis=1)))
    counts = np.add.reduceat(lines[:, FOR:], starts)
    return np.asarray(np.hstack([lines[starts, :FOR], counts])[counts.any(axis=1)])
