"""The algorithm `browse`: from its elements and the session's trail to what is asked of the service."""

import secrets
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pitviper.errors import InvalidRequest
from pitviper.gateway.browsing import BROWSE, LARGEST_DISPLAY, MAX_SEED, USUAL_DISPLAY, Browse, check_size
from pitviper.gateway.log.steps import details_of
from pitviper.gateway.mrml.algorithms import algorithm_id_in, collections_in
from pitviper.gateway.mrml.attributes import RESULT_OPTIONS, name_in, stated_options, with_options
from pitviper.gateway.mrml.steps import folders_in, graded_urls, keywords_in
from pitviper.gateway.mrml.trails import Trail, decode_trail
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.pictures.sources import Pictures
from pitviper.gateway.queries import Query
from pitviper.gateway.records.sessions import Session
from pitviper.gateway.records.settings import Configured, Settings
from pitviper.gateway.requests import Describe, check_limit
from pitviper.mrml.reader import Element

_OPTIONS = {option: RESULT_OPTIONS[option] for option in ("top", "annotations")}
_USUAL = Configured(options=SearchOptions(top=USUAL_DISPLAY), is_browsing=True)
_MOVES = {"none": Trail.passed, "undo": Trail.undone}
# Some clients send every image that they have shown.
_MAX_MARKS = 25_000


class BrowsingStep(NamedTuple):
    asked: Browse
    trail: Trail
    """It lacks only the new display."""
    notices: Sequence[str]
    details: dict[str, str]


def is_browsing(algorithm: Element) -> bool:
    return algorithm_id_in(algorithm, "algorithm-type", "algorithm-id") == BROWSE


def read_browsing(algorithm: Element, otherwise: Sequence[str], describe: Describe) -> tuple[str, Configured]:
    """The id that the client gave it, and how it is configured."""
    if algorithm.find("algorithm") is not None:
        raise InvalidRequest(f"the algorithm {BROWSE!r} takes no nested algorithms")
    collections = collections_in(algorithm)
    describe(_the_one(collections or otherwise))
    options = with_options(_USUAL.options, stated_options(algorithm, _OPTIONS))
    check_size(min(options.top, LARGEST_DISPLAY))
    configured = Configured(options=options, collections=collections, is_browsing=True)
    return algorithm_id_in(algorithm, "algorithm-id", "algorithm-type"), configured


def browsing_in(settings: Settings, algorithm_id: str) -> Configured | None:
    """None for an algorithm that ranks."""
    configured = settings.algorithms.get(algorithm_id, _USUAL if algorithm_id == BROWSE else None)
    return configured if configured and configured.is_browsing else None


def read_browsing_step(
    element: Element, configured: Configured, session: Session, default: Callable[[], str], pictures: Pictures
) -> BrowsingStep:
    if not session.id:
        raise InvalidRequest("browsing needs a session, which keeps its steps: send open-session first")
    if element.get("pv-text", "").strip() or element.find("pv-only") is not None:
        raise InvalidRequest("browsing takes no pv-text or pv-only: narrow it by pv-keywords or pv-folder")
    options = with_options(configured.options, stated_options(element, _OPTIONS))
    named = collections_in(element) or configured.collections
    trail, notices = _continued(element, session, named, pictures)
    trail = trail or Trail(_the_one(named or session.settings.collections or [default()]), _seed_in(element))
    if options.top > LARGEST_DISPLAY:
        notices.append(f"a display has at most {LARGEST_DISPLAY} images")
    query = Query([trail.collection], folders=folders_in(element), keywords=keywords_in(element))
    size = min(options.top, LARGEST_DISPLAY)
    asked = Browse(
        trail.collection, trail.steps, size, trail.seed, query.folders, query.keywords, options.annotations
    )
    details = details_of(query, options, algorithm_id_in(element, "algorithm-id"))
    return BrowsingStep(asked, trail, notices, details | {"algorithm-type": BROWSE})


def _continued(
    element: Element, session: Session, named: Sequence[str], pictures: Pictures
) -> tuple[Trail | None, list[str]]:
    """The trail with this step's answer, and notices. None starts afresh."""
    move, graded = name_in(element, "pv-browse").strip().lower(), graded_urls(element)
    if move and move not in _MOVES:
        raise InvalidRequest(f"pv-browse must be {' or '.join(_MOVES)}, and not {move!r}")
    if not move and not graded:
        return None, []
    check_limit(len(graded), _MAX_MARKS, "marks")
    trail = decode_trail(session.browsing) if session.browsing else None
    if not trail or (named and _the_one(named) != trail.collection):
        raise InvalidRequest(
            "this session is not browsing that collection: start with a step that has no marks"
        )
    if move:
        return _MOVES[move](trail), ["there is no step to undo"] if move == "undo" and not trail.steps else []
    images = [(pictures.indexed(url, [trail.collection]), relevance) for url, relevance, _ in graded]
    marks = {image.path: grade for image, grade in images if image and image.collection == trail.collection}
    trail = trail.marked(marks, {path for path, relevance in marks.items() if relevance > 0})
    shown = {(trail.collection, path) for step in trail.steps for path in step.shown}
    has_strays = any(image not in shown for image, _ in images)
    return trail, ["marks on images that this browsing has not shown did not count"] if has_strays else []


def _the_one(collections: Sequence[str]) -> str:
    if len(collections) > 1:
        raise InvalidRequest(f"browsing takes one collection, and not {len(collections)}")
    return collections[0]


def _seed_in(element: Element) -> int:
    if not (stated := name_in(element, "pv-seed").strip()):
        return secrets.randbelow(MAX_SEED + 1)
    if not stated.isdecimal():
        raise InvalidRequest(f"pv-seed must be a whole number, and not {stated!r}")
    return int(stated)
