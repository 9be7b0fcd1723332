"""Numba's cache of compiled kernels, made quick to read and shared by processes that start together.

It builds on classes that Numba keeps private, which is why `pyproject.toml` caps Numba's version.
"""

import fcntl
import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

_LONGEST_WAIT_SECONDS = 20
_log = logging.getLogger(__name__)


def cache_on_disk(dispatcher: Any) -> None:
    """Raises RuntimeError if no folder is writable."""
    # This is what Numba's own `enable_caching` does, with its own class.
    dispatcher._cache = files = _QuickCache(dispatcher.py_func)
    compile_or_load, lock = dispatcher.compile, f"{files.cache_path}/{dispatcher.__name__}.lock"

    def compile_in_turn(signature: Any) -> Any:
        with _turn_at(lock):
            return compile_or_load(signature)

    dispatcher.compile = compile_in_turn


class _LeanEntries(CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        # Loading an environment imports its module, and each NumPy function that a kernel calls has one.
        *code, environments = super().reduce(compiled)
        return *code, tuple(filter(_is_needed, environments))


class _QuickCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _LeanEntries

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, and SciPy with it. Machine code needs only the runtime.
        rtsys.initialize(context)
        loaded = self._load_overload(signature, context)
        if loaded is None:
            _explain_the_wait()
        return loaded


@cache
def _explain_the_wait() -> None:
    """Only the process that someone at a terminal is waiting for says it."""
    with suppress(OSError):
        if os.tcgetpgrp(2) == os.getpgrp():
            _log.warning("compiling kernels for this processor; later runs will start at once")


def _is_needed(environment: Any) -> bool:
    module = environment.globals["__name__"]
    # Importing that one defines symbols which machine code refers to.
    return bool(environment.consts) or module == "numba.cpython.hashing" or not module.startswith("numba.")


@contextmanager
def _turn_at(lock: str) -> Iterator[None]:
    """One process compiles, and the others then load its work. One that has stalled is passed over."""
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    with ExitStack() as stack:
        with suppress(OSError):
            file = stack.enter_context(open(lock, "ab"))
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.005)
        yield
