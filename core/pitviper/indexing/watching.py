"""Say when a folder may have changed.

The system's notices give a change away at once. A file server sends none for what other machines
write, so time also counts as a reason to look.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import watchfiles

from pitviper.indexing.scan import is_ignored

_QUIET_MILLISECONDS = 300
_LONGEST_BURST_MILLISECONDS = 3000
# Looking with no notice takes at most a fiftieth of the time, however large and slow the folder is.
_IDLE_PER_BUSY_SECOND = 50
_log = logging.getLogger(__name__)


def occasions(folder: Path, store: Path, table: Path | None, rescan_seconds: float) -> Iterator[None]:
    """Yields now, and then whenever the caller should look again. It never ends."""
    changed, root, store = threading.Event(), folder.resolve(), store.resolve()

    def is_in_folder(path: Path) -> bool:
        names = os.fsencode(os.path.relpath(path, root)).split(b"/")
        return not path.is_relative_to(store) and not any(map(is_ignored, names))

    watched: list[tuple[Path, bool, Callable[[Path], bool]]] = [(root, True, is_in_folder)]
    if table:
        # Editors save by renaming, which a watch on the file itself would not outlive.
        watched.append((table.resolve().parent, False, table.resolve().__eq__))
    for place in watched:
        threading.Thread(
            target=_listen, args=(*place, changed, listening := threading.Event()), daemon=True
        ).start()
        # A change between the first look and the first notice would go unseen.
        listening.wait(rescan_seconds)
    quickest, has_idled = float("inf"), False
    while True:
        changed.clear()
        started = time.monotonic()
        yield
        # The quickest round is one that found nothing to do, but only once there has been a quiet spell.
        quickest = min(quickest, time.monotonic() - started)
        spared = min(_IDLE_PER_BUSY_SECOND * quickest, 60 * rescan_seconds) if has_idled else 0
        has_idled |= not changed.wait(max(rescan_seconds, spared))


def _listen(
    folder: Path,
    is_deep: bool,
    matters: Callable[[Path], bool],
    changed: threading.Event,
    listening: threading.Event,
) -> None:
    try:
        for changes in watchfiles.watch(
            folder,
            recursive=is_deep,
            watch_filter=lambda _, path: matters(Path(path)),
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
        _log.warning("changes to %s will be found by rescans alone: %s", folder, error)
        changed.set()
        listening.set()
