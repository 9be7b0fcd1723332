"""The one way in which functions are compiled.

Kernels are serial and release the GIL, so callers get parallelism from threads: Numba's own
thread pool can abort the process when two threads enter it. Kernels do not check their indices.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba

from pitviper.compiled.caching import cache_on_disk


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    # No kernel is called from C, and that wrapper takes time to compile.
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    # Where no folder is writable, as in a read-only container, each start compiles afresh.
    with suppress(RuntimeError):
        cache_on_disk(compiled)
    return cast(Function, compiled)
