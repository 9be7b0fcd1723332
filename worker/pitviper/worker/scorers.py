"""A scorer for each storage kind. Whatever reaches a kernel's unchecked indexing is checked here."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pitviper.errors import InvalidRequest
from pitviper.features.kinds import DAMPED, FULL_SHARE, Blocks
from pitviper.features.objects.matching import score_scene
from pitviper.features.objects.row import ROW_BYTES
from pitviper.index.arrays import Arrays
from pitviper.index.rows import ROWS_PER_LINE, TILE_ROWS, padded
from pitviper.index.vectors import sketch_words
from pitviper.proto.scenes import scene_of
from pitviper.proto.v1.worker_pb2 import GroupQuery, HistogramMatch, WordMatch
from pitviper.worker.damped_kernels import damped_squares, score_damped
from pitviper.worker.kernels import score_block_rows, score_blocks, score_histogram
from pitviper.worker.object_estimates import Estimator, estimate
from pitviper.worker.plain_kernels import block_squares, histogram_squares, score_augmented, score_words
from pitviper.worker.vector_kernels import score_sketches, score_vectors, sketch_tables, squared_distances

_MAX_SHIFT = 23


def require(condition: object, problem: str) -> None:
    if not condition:
        raise InvalidRequest(f"malformed scoring request: {problem}")


def array_of(content: bytes, dtype: DTypeLike) -> NDArray[Any]:
    require(len(content) % np.dtype(dtype).itemsize == 0, "an array has a partial element")
    return np.frombuffer(content, dtype)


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

    def score_range(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> None:
        self._check(file, rows)
        lists = file["directory"], file["bitmaps"], file["postings"]
        score_blocks(*lists, self.terms, self.weights, first - first % ROWS_PER_LINE, padded(end), scores)

    def score_rows(
        self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]
    ) -> None:
        self._check(file, rows)
        score_block_rows(file["rows"], self._table, chosen, scores)

    def squared_lengths(self, file: Arrays, squares: bytes) -> NDArray[np.int64]:
        table = array_of(squares, np.uint32)
        require(len(table) == self._kind.vocabulary_size, "the squares do not fit the vocabulary")
        return block_squares(file["rows"], table.reshape(self._kind.positions, self._kind.values))

    @cached_property
    def _table(self) -> NDArray[np.int32]:
        table = np.zeros(self._kind.vocabulary_size, np.int32)
        table[self.terms] = self.weights
        return table.reshape(self._kind.positions, self._kind.values)

    def _check(self, file: Arrays, rows: int) -> None:
        kind = [self._kind.positions, self._kind.values]
        fits = "kind" in file and file["kind"].tolist() == kind and len(file["rows"]) == rows
        require(fits, "a block query does not fit its file")


class HistogramScorer(_CappedTerms):
    def __init__(self, query: GroupQuery) -> None:
        super().__init__(query, query.histogram)
        self._augmented = query.histogram.augmented

    def score_range(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> None:
        add = score_augmented if self._augmented else score_histogram
        add(self._columns(file, rows), *self._query, first - first % ROWS_PER_LINE, padded(end), scores)

    def score_rows(
        self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]
    ) -> None:
        shares = self._columns(file, rows)[self.terms[:, None], chosen].astype(np.int64)
        matches = np.minimum(shares << self._shift, self._caps[:, None])
        if self._augmented:
            matches = matches * (FULL_SHARE + shares) // (2 * FULL_SHARE)
        scores[: len(chosen)] = self.weights @ matches

    def squared_lengths(self, file: Arrays, squares: bytes) -> NDArray[np.int64]:
        return histogram_squares(file["columns"])

    def _columns(self, file: Arrays, rows: int) -> NDArray[np.uint8]:
        require(
            "columns" in file and file["columns"].shape[1] == padded(rows),
            "a histogram query does not fit its file",
        )
        require(self._vocabulary_needed <= len(file["columns"]), "a term is outside the vocabulary")
        return file["columns"]


class DampedScorer:
    def __init__(self, query: GroupQuery) -> None:
        self.name, self._offset = query.name, query.damped.offset
        self._weights = array_of(query.damped.weights, np.int32)

    def score_range(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> None:
        lines = first - first % ROWS_PER_LINE, padded(end)
        score_damped(self._columns(file, rows), self._weights, self._offset, *lines, scores)

    def score_rows(
        self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]
    ) -> None:
        scores[: len(chosen)] = self._weights @ DAMPED[self._columns(file, rows)[:, chosen]] - self._offset

    def squared_lengths(self, file: Arrays, squares: bytes) -> NDArray[np.int64]:
        measure = array_of(squares, np.int32)
        require(len(measure) == 2 * len(self._weights), "the centre does not fit the histogram")
        return damped_squares(file["columns"], measure.reshape(2, -1))

    def _columns(self, file: Arrays, rows: int) -> NDArray[np.uint8]:
        fits = "columns" in file and file["columns"].shape == (len(self._weights), padded(rows))
        require(fits, "a histogram query does not fit its file")
        return file["columns"]


class WordScorer(_CappedTerms):
    def __init__(self, query: GroupQuery) -> None:
        super().__init__(query, query.words)

    def score_range(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> None:
        require(
            "frequencies" in file and len(file["row_starts"]) == rows + 1,
            "a word query does not fit its file",
        )
        lists = file["terms"], file["starts"], file["postings"], file["frequencies"]
        score_words(*lists, *self._query, first, end, scores)

    def score_rows(
        self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]
    ) -> None:
        # A query's few lists are short, so this costs less than reading the rows would.
        all_scores = np.empty(rows, np.int32)
        self.score_range(file, rows, 0, rows, all_scores)
        scores[: len(chosen)] = all_scores[chosen]

    def squared_lengths(self, file: Arrays, squares: bytes) -> NDArray[np.int64]:
        raise InvalidRequest("malformed scoring request: words have no length")


class ObjectScorer:
    def __init__(self, query: GroupQuery) -> None:
        self.name, self._scene = query.name, scene_of(query.objects)
        self._estimator = Estimator.of(self._scene) if query.objects.estimate else None

    def score_range(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> None:
        self._check(file, rows)
        if self._estimator:
            estimate(*self._estimator, file["tiles"], first, end, scores)
        else:
            score_scene(self._scene, file["rows"], np.arange(first, end), scores[first:])

    def score_rows(
        self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]
    ) -> None:
        self._check(file, rows)
        require(not self._estimator, "candidates cannot be estimated")
        score_scene(self._scene, file["rows"], chosen.astype(np.int64), scores)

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

    def score_range(self, file: Arrays, rows: int, first: int, end: int, scores: NDArray[np.int32]) -> None:
        vectors = self._vectors(file, rows)
        if self._tables:
            score_sketches(*self._tables, file["sketches"], first, end, scores)
        else:
            score_vectors(vectors, self._direction, self._offset, np.arange(first, end), scores[first:])

    def score_rows(
        self, file: Arrays, rows: int, chosen: NDArray[np.uint16], scores: NDArray[np.int32]
    ) -> None:
        require(not self._tables, "candidates cannot be estimated")
        score_vectors(
            self._vectors(file, rows), self._direction, self._offset, chosen.astype(np.int64), scores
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
