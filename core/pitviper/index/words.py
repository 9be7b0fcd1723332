"""The file of a group with an open vocabulary: each image's row, and an inverted list for each term in use.

`terms` rises. Term number t's postings, rising, and their frequencies lie from `starts[t]` to
`starts[t + 1]`. Row r's bytes lie from `row_starts[r]` to `row_starts[r + 1]`.
"""

from collections.abc import Iterable

import numpy as np

from pitviper.features.kinds import WORD
from pitviper.index.arrays import Arrays
from pitviper.index.counts import TermCounts


def invert_words(rows: Iterable[bytes]) -> Arrays:
    content, sizes = b"".join(rows), np.fromiter(map(len, rows), np.int64)
    words = np.frombuffer(content, WORD)
    holders = np.arange(len(sizes), dtype=np.uint16).repeat(sizes // WORD.itemsize)
    order = words["term"].argsort(kind="stable")
    terms, starts = np.unique(words["term"][order], return_index=True)
    return {
        "row_bytes": np.frombuffer(content, np.uint8),
        "row_starts": np.cumulative_sum(sizes, include_initial=True),
        "terms": terms,
        "starts": np.append(starts, len(words)),
        "postings": holders[order],
        "frequencies": words["frequency"][order],
    }


def read_words(file: Arrays, row: int) -> bytes:
    start, stop = file["row_starts"][row : row + 2]
    return file["row_bytes"][start:stop].tobytes()


def count_words(rows: Iterable[bytes]) -> TermCounts:
    return TermCounts(*np.unique(np.frombuffer(b"".join(rows), WORD)["term"], return_counts=True))
