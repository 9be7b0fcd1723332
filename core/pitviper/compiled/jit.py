"""The one way in which functions are compiled.

Kernels are serial and release the GIL, so callers get parallelism from threads: Numba's own
thread pool can abort the process when two threads enter it. Kernels do not check their indices.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    try:
        compiled = numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:
        # No folder is writable, as in a read-only container, so each start compiles afresh.
        compiled = numba.njit(function, nogil=True, error_model="numpy")
    return cast(Function, compiled)
