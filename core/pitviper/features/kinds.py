"""The storage kinds of feature groups: what a row of bytes means, and which terms it holds.

A term is a feature's number in its own group's vocabulary. The kind is recorded with the index,
so storing, weighing and scoring a group need none of its extractor's code.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import shake_128
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pitviper.features.objects.row import ROW_BYTES

FULL_SHARE = 255
UNIT = 1 << 14
DAMPED = np.array([min(16 * share, 3 * share + 17, share + 58) for share in range(FULL_SHARE + 1)])
"""For each share, about 16 times its square root, in three straight lines that a kernel can follow."""
CENTRE_PLACES = 16
"""A mean of damped shares is counted in this many parts of 1."""
WORD = np.dtype([("term", "<u8"), ("frequency", "u1")])


@dataclass(frozen=True)
class Blocks:
    """One small value at each position. Its term is `position * values + value`, with frequency 1.

    Values under `first_value` yield no term. A row has a byte per position or, when there are at
    most 16 values, half a byte, low half first.
    """

    positions: int
    values: int
    first_value: int = 0
    type: Literal["blocks"] = "blocks"

    @property
    def vocabulary_size(self) -> int:
        return self.positions * self.values

    @property
    def row_bytes(self) -> int:
        return (self.positions + 1) // 2 if self.values <= 16 else self.positions

    def row(self, values: NDArray[np.uint8]) -> bytes:
        if self.values > 16:
            return values.tobytes()
        packed = values[0::2].copy()
        packed[: self.positions // 2] |= values[1::2] << 4
        return packed.tobytes()

    def values_of(self, row: bytes) -> NDArray[np.uint8]:
        packed = np.frombuffer(row, np.uint8)
        if self.values > 16:
            return packed
        return np.stack([packed & 15, packed >> 4], axis=1).ravel()[: self.positions]

    def is_row(self, content: bytes) -> bool:
        """Kernels use the values as indices, unchecked."""
        return len(content) == self.row_bytes and not content.translate(None, self._valid_bytes)

    @cached_property
    def _valid_bytes(self) -> bytes:
        if self.values > 16:
            return bytes(range(self.values))
        return bytes(high << 4 | low for high in range(self.values) for low in range(self.values))


@dataclass(frozen=True)
class Histogram:
    """A share of the picture in each bin, as a byte out of FULL_SHARE. Its term is the bin.

    In a collection's counts, term `bins + bin` holds the sum of the images' DAMPED shares.
    """

    bins: int
    type: Literal["histogram"] = "histogram"

    @property
    def vocabulary_size(self) -> int:
        return self.bins

    @property
    def row_bytes(self) -> int:
        return self.bins

    def row(self, shares: NDArray[np.floating]) -> bytes:
        return np.rint(shares * FULL_SHARE).astype(np.uint8).tobytes()

    def is_row(self, content: bytes) -> bool:
        return len(content) == self.row_bytes


@dataclass(frozen=True)
class Words:
    """Any number of 64-bit terms, each with a frequency out of FULL_SHARE. A row is WORDs, by rising term."""

    type: Literal["words"] = "words"

    def row(self, frequencies: Mapping[int, int]) -> bytes:
        return np.array(sorted(frequencies.items()), WORD).tobytes()

    def is_row(self, content: bytes) -> bool:
        if len(content) % WORD.itemsize:
            return False
        terms = np.frombuffer(content, WORD)["term"]
        return len(terms) < 2 or bool((terms[1:] > terms[:-1]).all())


@dataclass(frozen=True)
class Objects:
    """A picture's objects and its figure, as `objects.row` lays them out. It has no terms."""

    type: Literal["objects"] = "objects"

    @property
    def row_bytes(self) -> int:
        return ROW_BYTES

    def is_row(self, content: bytes) -> bool:
        return len(content) == ROW_BYTES


@dataclass(frozen=True)
class Vectors:
    """A direction, as a signed byte for each dimension. Its length means nothing, and all zeros is none.

    Its terms are the dimensions, and their counts are sums of `units`, which give the collection's mean.
    """

    dimensions: int
    type: Literal["vectors"] = "vectors"

    @property
    def row_bytes(self) -> int:
        return self.dimensions

    def row(self, vector: NDArray[np.floating]) -> bytes:
        """A fixed rotation comes first, or a model's few large dimensions would leave the others no bits."""
        spectrum = np.fft.fft(np.nan_to_num(vector.astype(np.float64), posinf=0, neginf=0) * self._signs)
        rotated = spectrum.real - spectrum.imag
        return np.rint(rotated * (127 / (np.abs(rotated).max() or 1.0))).astype(np.int8).tobytes()

    def is_row(self, content: bytes) -> bool:
        return len(content) == self.dimensions

    @staticmethod
    def units(rows: NDArray[np.uint8]) -> NDArray[np.float64]:
        """Whole numbers, UNIT long. Their squares' sum is exact, so every processor gives the same."""
        vectors = rows.view(np.int8).astype(np.float64)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors).clip(1))
        return np.asarray(np.rint(vectors * (UNIT / lengths[:, None])))

    @cached_property
    def _signs(self) -> NDArray[np.float64]:
        return np.where(np.frombuffer(shake_128(b"signs").digest(self.dimensions), np.int8) < 0, -1.0, 1.0)


FixedKind = Blocks | Histogram | Objects | Vectors
"""The kinds whose rows all have one length."""

Kind = FixedKind | Words
