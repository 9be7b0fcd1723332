"""A scorer for each storage kind. Whatever reaches a kernel's unchecked indexing is checked here.

A scorer gives back the kernel's call, to be made later: a kernel sweeps the processor's caches, so
Python that runs between two kernels takes several times as long as Python that runs before them.
"""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from pitviper.compiled.simd import LANES, empty_aligned
from pitviper.errors import InvalidRequest
from pitviper.features.kinds import Blocks
from pitviper.features.objects.matching import score_scene
from pitviper.features.objects.row import ROW_BYTES
from pitviper.index.arrays import Arrays
from pitviper.index.rows import MAX_ROWS, ROWS_PER_LINE, TILE_ROWS, padded
from pitviper.index.vectors import sketch_words
from pitviper.proto.scenes import scene_of
from pitviper.proto.v1.worker_pb2 import GroupQuery, HistogramMatch, WordMatch
from pitviper.worker.block_kernels import score_blocks
from pitviper.worker.checks import array_of, require
from pitviper.worker.column_kernels import estimate_columns, score_columns
from pitviper.worker.object_estimates import Estimator, estimate
from pitviper.worker.plain_kernels import block_squares, histogram_squares, score_augmented, score_words
from pitviper.worker.row_kernels import (
    NIBBLES_PER_WORD,
    damped_squares,
    score_block_rows,
    score_damped_rows,
    score_histogram_rows,
    score_nibble_rows,
)
from pitviper.worker.vector_kernels import score_sketches, score_vectors, sketch_tables, squared_distances

Job = Callable[[], None]

_MAX_SHIFT = 23
_ROWS, _NO_CAPS = np.arange(MAX_ROWS), np.frombuffer(b"", np.int32)


def _whole_lines(first: int, end: int) -> tuple[int, int]:
    return first - first % ROWS_PER_LINE, padded(end)


def _bins_of(file: Arrays, rows: int) -> int:
    bins = len(file.get("columns", ()))
    fits = bins and (file["columns"].shape, file["rows"].shape) == ((bins, padded(rows)), (rows, bins))
    require(fits, "a histogram query does not fit its file")
    return bins


class _Terms:
    def __init__(self, query: GroupQuery) -> None:
        self.name = query.name
        self.terms, self.weights = array_of(query.terms, np.uint64), array_of(query.weights, np.int32)
        require(len(self.terms) == len(self.weights), "terms and weights differ in number")
        self._vocabulary_needed = int(self.terms.max()) + 1 if len(self.terms) else 0


class _CappedTerms(_Terms):
    def __init__(self, query: GroupQuery, match: HistogramMatch | WordMatch) -> None:
        super().__init__(query)
        self._caps, self._shift = array_of(match.caps, np.int32), match.shift
        require(len(self._caps) == len(self.terms), "terms and caps differ in number")
        require(self._shift <= _MAX_SHIFT, "the shift overflows")
        self._query = self.terms, self.weights, self._caps, self._shift


class BlockScorer(_Terms):
    def __init__(self, query: GroupQuery) -> None:
        super().__init__(query)
        self._kind = Blocks(query.blocks.positions, query.blocks.values)
        require(self._vocabulary_needed <= self._kind.vocabulary_size, "a term is outside the vocabulary")
        self._packs_into_int32 = self._kind.values <= LANES and not self._kind.positions % NIBBLES_PER_WORD

    def range_job(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> Job:
        self._check(file, rows)
        lists = file["directory"], file["bitmaps"], file["postings"]
        return partial(score_blocks, *lists, self.terms, self.weights, *_whole_lines(first, end), scores)

    def rows_job(self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]) -> Job:
        self._check(file, rows)
        if self._packs_into_int32:
            return partial(score_nibble_rows, file["rows"].view(np.int32), self._table, chosen, scores)
        return partial(score_block_rows, file["rows"], self._table, chosen, scores)

    def squared_lengths(self, file: Arrays, squares: bytes) -> NDArray[np.int64]:
        table = array_of(squares, np.uint32)
        require(len(table) == self._kind.vocabulary_size, "the squares do not fit the vocabulary")
        return block_squares(file["rows"], table.reshape(self._kind.positions, self._kind.values))

    @cached_property
    def _table(self) -> NDArray[np.int32]:
        positions, values = self._kind.positions, self._kind.values
        width, terms = max(values, LANES), self.terms.view(np.int64)
        table = empty_aligned(positions * width)
        table.fill(0)
        table[terms + terms // values * (width - values)] = self.weights
        return table.reshape(positions, width)

    def _check(self, file: Arrays, rows: int) -> None:
        kind = [self._kind.positions, self._kind.values]
        fits = "kind" in file and file["kind"].tolist() == kind and len(file["rows"]) == rows
        require(fits, "a block query does not fit its file")


class HistogramScorer(_CappedTerms):
    def __init__(self, query: GroupQuery) -> None:
        super().__init__(query, query.histogram)
        self._augmented, self._is_estimate = query.histogram.augmented, query.histogram.estimate

    def range_job(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> Job:
        self._check(file, rows)
        columns, lines = file["columns"], _whole_lines(first, end)
        if self._augmented:
            return partial(score_augmented, columns, *self._query, *lines, scores)
        add_up = estimate_columns if self._is_estimate else score_columns
        return partial(add_up, columns, *self._query, 0, *lines, scores)

    def rows_job(self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]) -> Job:
        self._check(file, rows)
        require(not self._is_estimate, "candidates cannot be estimated")
        return partial(
            score_histogram_rows, file["rows"], *self._by_bin, self._shift, self._augmented, chosen, scores
        )

    def squared_lengths(self, file: Arrays, squares: bytes) -> NDArray[np.int64]:
        return histogram_squares(file["columns"])

    @cached_property
    def _by_bin(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        weights, caps = np.zeros((2, self._vocabulary_needed), np.int32)
        weights[self.terms], caps[self.terms] = self.weights, self._caps
        return weights, caps

    def _check(self, file: Arrays, rows: int) -> None:
        require(self._vocabulary_needed <= _bins_of(file, rows), "a term is outside the vocabulary")


class DampedScorer:
    def __init__(self, query: GroupQuery) -> None:
        self.name, self._offset, self._is_estimate = query.name, query.damped.offset, query.damped.estimate
        self._weights = array_of(query.damped.weights, np.int32)

    def range_job(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> Job:
        self._check(file, rows)
        query = *self._weighed_bins, _NO_CAPS, 0, self._offset
        add_up = estimate_columns if self._is_estimate else score_columns
        return partial(add_up, file["columns"], *query, *_whole_lines(first, end), scores)

    def rows_job(self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]) -> Job:
        self._check(file, rows)
        require(not self._is_estimate, "candidates cannot be estimated")
        return partial(score_damped_rows, file["rows"], self._weights, self._offset, chosen, scores)

    def squared_lengths(self, file: Arrays, squares: bytes) -> NDArray[np.int64]:
        measure = array_of(squares, np.int32)
        require(len(measure) == 2 * len(self._weights), "the centre does not fit the histogram")
        return damped_squares(file["rows"], measure.reshape(2, -1))

    @cached_property
    def _weighed_bins(self) -> tuple[NDArray[np.uint64], NDArray[np.int32]]:
        bins = np.flatnonzero(self._weights)
        # Read-only like the arrays of requests: Numba compiles apart for those.
        return array_of(bins.tobytes(), np.uint64), array_of(self._weights[bins].tobytes(), np.int32)

    def _check(self, file: Arrays, rows: int) -> None:
        require(len(self._weights) == _bins_of(file, rows), "a histogram query does not fit its file")


class WordScorer(_CappedTerms):
    def __init__(self, query: GroupQuery) -> None:
        super().__init__(query, query.words)
        self._all_scores = np.empty(MAX_ROWS, np.int32)

    def range_job(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> Job:
        require(
            "frequencies" in file and len(file["row_starts"]) == rows + 1,
            "a word query does not fit its file",
        )
        lists = file["terms"], file["starts"], file["postings"], file["frequencies"]
        return partial(score_words, *lists, *self._query, first, end, scores)

    def rows_job(self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]) -> Job:
        # A query's few lists are short, so this costs less than reading the rows would.
        score_all = self.range_job(file, rows, 0, rows, self._all_scores)

        def score_and_pick() -> None:
            score_all()
            scores[: len(chosen)] = self._all_scores[chosen]

        return score_and_pick

    def squared_lengths(self, file: Arrays, squares: bytes) -> NDArray[np.int64]:
        raise InvalidRequest("malformed scoring request: words have no length")


class ObjectScorer:
    def __init__(self, query: GroupQuery) -> None:
        self.name, self._scene = query.name, scene_of(query.objects)
        self._estimator = Estimator.of(self._scene) if query.objects.estimate else None

    def range_job(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> Job:
        self._check(file, rows)
        if self._estimator:
            return partial(estimate, *self._estimator, file["tiles"], first, end, scores)
        return partial(score_scene, self._scene, file["rows"], _ROWS[first:end], scores[first:])

    def rows_job(self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]) -> Job:
        self._check(file, rows)
        require(not self._estimator, "candidates cannot be estimated")
        return partial(score_scene, self._scene, file["rows"], chosen.astype(np.int64), scores)

    def squared_lengths(self, file: Arrays, squares: bytes) -> NDArray[np.int64]:
        raise InvalidRequest("malformed scoring request: objects have no length")

    def _check(self, file: Arrays, rows: int) -> None:
        fits = "tiles" in file and file["tiles"].shape == (padded(rows) // TILE_ROWS, ROW_BYTES, TILE_ROWS)
        require(fits and file["rows"].shape == (rows, ROW_BYTES), "an object query does not fit its file")


class VectorScorer:
    def __init__(self, query: GroupQuery) -> None:
        self.name, match = query.name, query.vectors
        self._direction, self._offset = array_of(match.direction, np.int16), match.offset
        require(len(self._direction), "a vector has no dimensions")
        self._tables = sketch_tables(self._direction, self._offset) if match.estimate else None

    def range_job(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> Job:
        vectors = self._vectors(file, rows)
        if self._tables:
            return partial(score_sketches, *self._tables, file["sketches"], first, end, scores)
        return partial(
            score_vectors, vectors, self._direction, self._offset, _ROWS[first:end], scores[first:]
        )

    def rows_job(self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]) -> Job:
        require(not self._tables, "candidates cannot be estimated")
        return partial(
            score_vectors,
            self._vectors(file, rows),
            self._direction,
            self._offset,
            chosen.astype(np.int64),
            scores,
        )

    def squared_lengths(self, file: Arrays, squares: bytes) -> NDArray[np.int64]:
        centre = array_of(squares, np.int16)
        require(len(centre) == len(self._direction), "the centre does not fit the vectors")
        return squared_distances(file["rows"].view(np.int8), centre)

    def _vectors(self, file: Arrays, rows: int) -> NDArray[np.int8]:
        dimensions = len(self._direction)
        shapes = (rows, dimensions), (padded(rows) // TILE_ROWS, sketch_words(dimensions), TILE_ROWS)
        fits = "sketches" in file and (file["rows"].shape, file["sketches"].shape) == shapes
        require(fits, "a vector query does not fit its file")
        return file["rows"].view(np.int8)


Scorer = BlockScorer | HistogramScorer | DampedScorer | WordScorer | ObjectScorer | VectorScorer
_SCORERS: dict[str | None, type[Scorer]] = {
    "blocks": BlockScorer,
    "histogram": HistogramScorer,
    "damped": DampedScorer,
    "words": WordScorer,
    "objects": ObjectScorer,
    "vectors": VectorScorer,
}


def scorer_for(query: GroupQuery) -> Scorer:
    kind = query.WhichOneof("kind")
    require(kind, "a group has no kind that this worker knows")
    return _SCORERS[kind](query)
