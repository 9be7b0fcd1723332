"""A file of named, flat arrays that are used in place, without copying.

The file is MAGIC, the length of a JSON header as 8 little-endian bytes, the header, and the
arrays. The header gives each array's type, shape and offset from the first array. Every array
starts on a cache line.
"""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

MAGIC = b"PITVIPER"
_PREFIX_BYTES = len(MAGIC) + 8
_ALIGNMENT = 64


def encode_arrays(arrays: Arrays) -> Iterator[bytes | memoryview]:
    header, offset = {}, 0
    for name, array in arrays.items():
        header[name] = (array.dtype.str, array.shape, offset)
        offset += array.nbytes + -array.nbytes % _ALIGNMENT
    text = json.dumps(header).encode()
    text += b" " * (-(_PREFIX_BYTES + len(text)) % _ALIGNMENT)
    yield MAGIC + len(text).to_bytes(8, "little") + text
    for array in arrays.values():
        yield array.ravel().view(np.uint8).data
        yield bytes(-array.nbytes % _ALIGNMENT)


def decode_arrays(content: memoryview) -> Arrays:
    start = _PREFIX_BYTES + int.from_bytes(content[len(MAGIC) : _PREFIX_BYTES], "little")
    return {
        name: np.frombuffer(content, dtype, math.prod(shape), start + offset).reshape(shape)
        for name, (dtype, shape, offset) in json.loads(bytes(content[_PREFIX_BYTES:start])).items()
    }
