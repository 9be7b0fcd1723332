"""Keeps Python's garbage collector out of a command's start and end, and away from long lists.

Libraries make hundreds of thousands of objects as they load, and nearly all of those stay.
"""

import atexit
import gc
import threading

_LOADING_SECONDS = 3
_COLLECTIONS_BETWEEN_FULL_ONES = 1000


def spare_start_and_end() -> None:
    gc.disable()
    resuming = threading.Timer(_LOADING_SECONDS, gc.enable)
    resuming.daemon = True
    resuming.start()
    atexit.register(gc.freeze)


def spare_long_lists() -> None:
    """A table's rows are millions of objects that all stay, and each full collection walks them again."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, _COLLECTIONS_BETWEEN_FULL_ONES)
