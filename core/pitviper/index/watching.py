"""Say when a folder may have changed.

The system's notices give a change away at once. A file server sends none for what other machines
write, so time also counts as a reason to look.
"""

import logging
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import watchfiles

from pitviper.index.scan import is_ignored

_QUIET_MILLISECONDS = 300
_LONGEST_BURST_MILLISECONDS = 3000
# Looking with no notice takes at most a fiftieth of the time, however large and slow the folder is.
_IDLE_PER_BUSY_SECOND = 50
_log = logging.getLogger(__name__)


def occasions(folder: Path, store: Path, table: Path | None, rescan_seconds: float) -> Iterator[None]:
    """Yields now, and then whenever the caller should look again. It never ends."""
    changed, listening = threading.Event(), threading.Event()
    places = [folder.resolve(), *([table.resolve()] if table else [])]
    threading.Thread(target=_listen, args=(places, store.resolve(), changed, listening), daemon=True).start()
    # A change between the first look and the first notice would go unseen.
    listening.wait(rescan_seconds)
    quickest = float("inf")
    while True:
        changed.clear()
        started = time.monotonic()
        yield
        # The quickest round is the one that found nothing to do.
        quickest = min(quickest, time.monotonic() - started)
        changed.wait(max(rescan_seconds, min(_IDLE_PER_BUSY_SECOND * quickest, 60 * rescan_seconds)))


def _listen(places: list[Path], store: Path, changed: threading.Event, listening: threading.Event) -> None:
    def matters(_: watchfiles.Change, path: str) -> bool:
        names = os.fsencode(os.path.relpath(path, places[0])).split(b"/")
        return Path(path) in places or not (Path(path).is_relative_to(store) or any(map(is_ignored, names)))

    try:
        for changes in watchfiles.watch(
            *places,
            watch_filter=matters,
            step=_QUIET_MILLISECONDS,
            debounce=_LONGEST_BURST_MILLISECONDS,
            rust_timeout=_QUIET_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            listening.set()
            if changes:
                changed.set()
    except (OSError, RuntimeError) as error:
        _log.warning("changes to %s will be found by rescans alone: %s", places[0], error)
        changed.set()
        listening.set()
