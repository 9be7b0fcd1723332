"""Divide a collection's rows into runs of equal length, one for each worker that is worth calling."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

ROWS_WORTH_A_CALL = 16_384
"""Scoring fewer rows takes less time than the extra call does."""


class RowRange(NamedTuple):
    segment: int
    first: int
    end: int


def divide(segment_rows: Sequence[int], workers: int, rows_worth_a_call: int) -> list[list[RowRange]]:
    """Every row is in exactly one run. The same sizes give the same runs, so workers stay warm."""
    total = sum(segment_rows)
    runs = max(1, min(workers, total // rows_worth_a_call))
    starts = list(accumulate(segment_rows, initial=0))

    def between(first: int, end: int) -> list[RowRange]:
        ranges = (
            RowRange(segment, max(0, first - starts[segment]), min(rows, end - starts[segment]))
            for segment, rows in enumerate(segment_rows)
        )
        return [rows for rows in ranges if rows.first < rows.end]

    return [between(total * run // runs, total * (run + 1) // runs) for run in range(runs)]
