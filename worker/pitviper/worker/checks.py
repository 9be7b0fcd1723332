"""How a worker refuses a request. Kernels index without checks, so nothing malformed may reach one."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pitviper.errors import InvalidRequest


def require(condition: object, problem: str) -> None:
    if not condition:
        raise InvalidRequest(f"malformed scoring request: {problem}")


def array_of(content: bytes, dtype: DTypeLike) -> NDArray[Any]:
    require(len(content) % np.dtype(dtype).itemsize == 0, "an array has a partial element")
    return np.frombuffer(content, dtype)
