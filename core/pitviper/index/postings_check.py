"""Whether a group's inverted lists say exactly what its rows do. It shares no logic with their builder."""

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel
from pitviper.features.kinds import UNIT, WORD, Blocks, Histogram, Kind, Objects, Vectors
from pitviper.index.arrays import Arrays
from pitviper.index.blocks import NO_BITMAP, value_at
from pitviper.index.rows import ROWS_PER_LINE, TILE_ROWS, padded


def lists_match_rows(kind: Kind, file: Arrays, rows: int) -> bool:
    if isinstance(kind, Histogram):
        columns = file["columns"]
        is_padded = columns.shape == (kind.bins, padded(rows)) and not columns[:, rows:].any()
        return is_padded and np.array_equal(columns[:, :rows].T, file["rows"])
    if isinstance(kind, Objects):
        shape = padded(rows) // TILE_ROWS, kind.row_bytes, TILE_ROWS
        untiled = np.concatenate(file["tiles"], axis=1).T
        return file["tiles"].shape == shape and np.array_equal(untiled[:rows], file["rows"])
    if isinstance(kind, Vectors):
        return _sketches_match(kind, file, rows)
    return _blocks_match(kind, file, rows) if isinstance(kind, Blocks) else _words_match(file, rows)


def _sketches_match(kind: Vectors, file: Arrays, rows: int) -> bool:
    shapes = (rows, kind.dimensions), (padded(rows) // TILE_ROWS, -(-kind.dimensions // 16), TILE_ROWS)
    if (file["rows"].shape, file["sketches"].shape) != shapes:
        return False
    word, pair = np.divmod(np.arange(kind.dimensions), 16)
    for first in range(0, rows, TILE_ROWS):
        deviations = kind.units(file["rows"][first : first + TILE_ROWS]) * (np.sqrt(kind.dimensions) / UNIT)
        levels = file["sketches"][first // TILE_ROWS].T[: len(deviations), word] >> 2 * pair & 3
        if not np.array_equal(levels, np.digitize(deviations, [-1, 0, 1])):
            return False
    return True


def _words_match(file: Arrays, rows: int) -> bool:
    words, sizes = file["row_bytes"].view(WORD), np.diff(file["row_starts"])
    terms, order = file["terms"].repeat(np.diff(file["starts"])), file["postings"].argsort(kind="stable")
    return (
        len(sizes) == rows
        and bool((file["terms"][1:] > file["terms"][:-1]).all())
        and np.array_equal(file["postings"][order], np.arange(rows).repeat(sizes // WORD.itemsize))
        and np.array_equal(terms[order], words["term"])
        and np.array_equal(file["frequencies"][order], words["frequency"])
    )


def _blocks_match(kind: Blocks, file: Arrays, rows: int) -> bool:
    directory, bitmaps, postings = file["directory"], file["bitmaps"], file["postings"]
    numbers, starts = directory.T
    # The kernel indexes by all of these.
    if not (
        file["rows"].shape == (rows, kind.row_bytes)
        and len(directory) == kind.vocabulary_size + 1
        and bitmaps.shape[1] * 32 == padded(rows)
        and np.array_equal(numbers[numbers != NO_BITMAP], np.arange(len(bitmaps)))
        and (starts[0], starts[-1]) == (0, len(postings))
        and (np.diff(starts) >= 0).all()
    ):
        return False
    stored = len(postings) + sum(int(np.bitwise_count(bitmap.view(np.uint32)).sum()) for bitmap in bitmaps)
    return stored == _find_all(
        file["rows"], kind.positions, kind.values, kind.first_value, directory, bitmaps, postings
    )


@kernel
def _find_all(
    rows: NDArray[np.uint8],
    positions: int,
    values: int,
    first_value: int,
    directory: NDArray[np.int32],
    bitmaps: NDArray[np.int32],
    postings: NDArray[np.uint16],
) -> int:
    """How many terms the rows hold, or -1 if one of them is not in its list."""
    cursors, found = directory[:, 1].copy(), 0
    for line in range(0, len(rows), ROWS_PER_LINE):
        for position in range(positions):
            for offset in range(min(ROWS_PER_LINE, len(rows) - line)):
                value = value_at(rows, line + offset, position, values)
                if value < first_value:
                    continue
                if value >= values:
                    return -1
                term = position * values + value
                if directory[term, 0] != NO_BITMAP:
                    if not bitmaps[directory[term, 0], line // 32 + offset % 16] >> (offset // 16) & 1:
                        return -1
                elif cursors[term] == directory[term + 1, 1] or postings[cursors[term]] != line + offset:
                    return -1
                else:
                    cursors[term] += 1
                found += 1
    return found
