"""What is asked of the service by someone who remembers a picture, and what it shows them next.

Nothing is kept between calls: a display is a pure function of the whole history and the manifest.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pitviper.errors import InvalidRequest
from pitviper.gateway.answers import answer_of
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Query, Result
from pitviper.gateway.requests import Describe, check_limit, request_for
from pitviper.proto.v1 import coordinator_pb2 as wire

BROWSE = "browse"
"""Its id among MRML's algorithms."""
USUAL_DISPLAY, LEAST_DISPLAY, LARGEST_DISPLAY = 9, 2, 50
MAX_STEPS = 500
MAX_SEED = 2**32 - 1


class Step(NamedTuple):
    shown: Sequence[bytes]
    """The paths of one display."""
    picked: Sequence[bytes] = ()
    """Those of them that are most like the remembered picture. None says that all are far from it."""


class Browse(NamedTuple):
    collection: str
    steps: Sequence[Step] = ()
    """Oldest first. To undo one, leave it out."""
    size: int = USUAL_DISPLAY
    seed: int = 0
    folders: Sequence[bytes] = ()
    keywords: Sequence[str] = ()
    annotations: bool = False


class Display(NamedTuple):
    results: list[Result]
    """Likeliest first, each scored by its probability of being the picture. Empty once all were shown."""
    notices: Sequence[str]
    unseen: int
    """The images that pass the filters and that no step has shown."""
    plausible: int
    """About how many of those are still in question."""


def browse_request(asked: Browse, describe: Describe) -> wire.BrowseRequest:
    check_size(asked.size)
    if not 0 <= asked.seed <= MAX_SEED:
        raise InvalidRequest(f"a seed must be from 0 to {MAX_SEED:,}, and not {asked.seed:,}")
    check_limit(len(asked.steps), MAX_STEPS, "steps of browsing")
    query = Query([asked.collection], folders=asked.folders, keywords=asked.keywords)
    options = SearchOptions(top=asked.size, annotations=asked.annotations)
    steps = (_step_on_wire(number, step) for number, step in enumerate(asked.steps, 1))
    return wire.BrowseRequest(among=request_for(query, options, describe), steps=steps, seed=asked.seed)


def check_size(size: int) -> None:
    if not LEAST_DISPLAY <= size <= LARGEST_DISPLAY:
        raise InvalidRequest(
            f"a display has from {LEAST_DISPLAY} to {LARGEST_DISPLAY} images, and not {size:,}"
        )


def display_of(response: wire.BrowseResponse, asked: Browse) -> Display:
    answer = answer_of(response.display, SearchOptions(annotations=asked.annotations), lambda _: ())
    return Display(answer.results, answer.notices, response.unseen, response.plausible)


def _step_on_wire(number: int, step: Step) -> wire.BrowseStep:
    check_limit(len(step.shown), LARGEST_DISPLAY, f"images shown in step {number}")
    picked = set(step.picked)
    if strays := picked.difference(step.shown):
        stray = min(strays)[:500].decode(errors="backslashreplace")
        raise InvalidRequest(f"{stray!r} is picked in step {number}, which did not show it")
    return wire.BrowseStep(picked=sorted(picked), passed=sorted(set(step.shown) - picked))
