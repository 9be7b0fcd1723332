"""In Chromium, the time from a click on "More like this" to a window full of painted results."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure
from benchmarks.workspace import LARGE, Workspace
from tests.support.processes import Server

SEARCHES = 15
_CLICKS = ("the first mark", "a further mark")
_WINDOW = {"width": 1440, "height": 900}
# A task that a frame's callback starts runs once that frame is painted.
_STOPWATCH = """() => {
    const isPainted = () => {
        const grid = document.querySelector(".grid:not(.stale)");
        const isInView = (image) => image.parentNode.getBoundingClientRect().top < innerHeight;
        return grid?.getBoundingClientRect().bottom >= innerHeight
            && [...grid.querySelectorAll("img")].filter(isInView).every((image) => image.naturalWidth);
    };
    window.milliseconds = new Promise((resolve) => addEventListener("click", async (click) => {
        do await new Promise(requestAnimationFrame); while (!isPainted());
        setTimeout(() => resolve(performance.now() - click.timeStamp));
    }, { once: true }));
}"""


def measure(workspace: Workspace) -> Iterator[Figure]:
    for folder in (workspace.data / "corel1k", workspace.derived(LARGE)):
        yield from _measure_on(workspace.with_objects(folder).root, folder.name, SEARCHES)


def _measure_on(store: Path, name: str, searches: int) -> Iterator[Figure]:
    # Imported here, so that the other benchmarks run without a browser.
    from tests.support.browser import Tab, chromium

    times: dict[str, list[float]] = {click: [] for click in _CLICKS}
    with Server(store) as server, chromium() as browser:
        for _ in range(searches):
            # With an empty cache, so that the new results' thumbnails must be fetched.
            with browser.new_context(viewport=_WINDOW) as context:
                tab = Tab(context.new_page(), server.origin).open()
                for click in _CLICKS:
                    path = tab.shown()[3]
                    tab.page.evaluate(_STOPWATCH)
                    tab.press_on(path, "More like this")
                    times[click].append(tab.page.evaluate("milliseconds"))
                assert not tab.faults, tab.faults
    for click, taken in times.items():
        yield Figure(f"{name}, {click}: ms", float(np.median(taken)), f"at most {max(taken):.0f} ms")
