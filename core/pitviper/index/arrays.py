"""A file of named, flat arrays that are used in place, without copying.

The file is MAGIC, the length of a JSON header as 8 little-endian bytes, the header, and the
arrays. The header gives each array's type, shape and offset from the first array. Every array
starts on a cache line.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from pitviper.errors import StoreError

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Streamed:
    """An array that is made piece by piece as it is written, and is never whole in memory."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pieces: Iterable[NDArray[Any]]


NewArrays = Mapping[str, NDArray[Any] | Streamed]

MAGIC = b"PITVIPER"
_PREFIX_BYTES = len(MAGIC) + 8
_ALIGNMENT = 64


def encode_arrays(arrays: NewArrays) -> Iterator[bytes | memoryview]:
    header, offset = {}, 0
    for name, array in arrays.items():
        header[name] = (array.dtype.str, array.shape, offset)
        offset += _size(array) + -_size(array) % _ALIGNMENT
    text = json.dumps(header).encode()
    text += b" " * (-(_PREFIX_BYTES + len(text)) % _ALIGNMENT)
    yield MAGIC + len(text).to_bytes(8, "little") + text
    for array in arrays.values():
        for piece in array.pieces if isinstance(array, Streamed) else [array]:
            yield piece.ravel().view(np.uint8).data
        yield bytes(-_size(array) % _ALIGNMENT)


def _size(array: NDArray[Any] | Streamed) -> int:
    return math.prod(array.shape) * array.dtype.itemsize


class _Stored(dict[str, NDArray[Any]]):
    def __init__(self, location: str) -> None:
        self._location = location

    def __missing__(self, name: str) -> NoReturn:
        raise StoreError(
            f"{self._location} lacks the array {name!r}, so another version of Pitviper wrote it: "
            "`pitviper remove` its collection, and index that afresh"
        )


def decode_arrays(content: memoryview, location: str) -> Arrays:
    """Asking for an array that the file lacks raises StoreError."""
    arrays = _Stored(location)
    start = _PREFIX_BYTES + int.from_bytes(content[len(MAGIC) : _PREFIX_BYTES], "little")
    for name, (dtype, shape, offset) in json.loads(bytes(content[_PREFIX_BYTES:start])).items():
        arrays[name] = np.frombuffer(content, dtype, math.prod(shape), start + offset).reshape(shape)
    return arrays
