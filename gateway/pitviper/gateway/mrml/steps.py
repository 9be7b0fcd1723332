"""From a `query-step` element to a query, its options, and what the log keeps of them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from pitviper.errors import InvalidRequest
from pitviper.features.cropping import WHOLE, parse_region
from pitviper.features.groups import Box
from pitviper.gateway.examples import MAX_EXAMPLES
from pitviper.gateway.log.entries import Mark
from pitviper.gateway.log.steps import details_of, mark_of
from pitviper.gateway.mrml.algorithms import algorithm_id_in, collections_in, template_named
from pitviper.gateway.mrml.attributes import RESULT_OPTIONS, stated_options, with_options
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.pictures.sources import Allowance, Pictures
from pitviper.gateway.queries import Example, Indexed, Query, is_neutral, object_numbers
from pitviper.gateway.records.settings import Settings
from pitviper.gateway.requests import MAX_LISTED, check_limit
from pitviper.mrml.reader import Element

MARK_LISTS = ("user-relevance-element-list", "user-relevance-list")


class Step(NamedTuple):
    query: Query
    options: SearchOptions
    details: dict[str, str]
    marks: Sequence[Mark]


def read_step(
    element: Element, settings: Settings, default: Callable[[], str], pictures: Pictures, allowance: Allowance
) -> Step:
    algorithm_id = algorithm_id_in(element, "algorithm-id")
    if configured := settings.algorithms.get(algorithm_id):
        options, collections = configured.options, configured.collections
    else:
        options, collections = _options_of(algorithm_id), ()
    options = with_options(options, stated_options(element, RESULT_OPTIONS))
    collections = collections_in(element) or collections or settings.collections or (default(),)
    is_random, graded = _is_random(element), graded_urls(element)
    # Before any of them is fetched.
    check_limit(len(graded), MAX_EXAMPLES, "examples")
    query = Query(
        collections,
        [Example(pictures.at(url, collections, allowance), relevance, box) for url, relevance, box in graded],
        text="" if is_random else element.get("pv-text", ""),
        folders=folders_in(element),
        keywords=keywords_in(element),
        only=_listed(element, collections, pictures),
        cursor=element.get("pv-cursor", ""),
        objects=[] if is_random else object_numbers(element.get("pv-objects", ""), "pv-objects"),
    )
    marks = [mark_of(example, url) for (url, *_), example in zip(graded, query.examples, strict=True)]
    return Step(query, options, details_of(query, options, algorithm_id), marks)


def folders_in(step: Element) -> list[bytes]:
    return [unquote_to_bytes(folder.get("path", "")) for folder in step.iterchildren("pv-folder")]


def keywords_in(step: Element) -> list[str]:
    return [words] if (words := step.get("pv-keywords", "").strip()) else []


def graded_urls(step: Element) -> list[tuple[str, float, Box]]:
    """The marks that count."""
    return [] if _is_random(step) else list(_graded_urls(step))


def _is_random(step: Element) -> bool:
    return step.tag == "cui-random-images" or step.get("query-type") == "at-random"


@cache
def _options_of(template: str) -> SearchOptions:
    return SearchOptions.model_validate(template_named(template).model_dump())


def _graded_urls(step: Element) -> Iterator[tuple[str, float, Box]]:
    # Marks that lack their list would otherwise be answered with a random sample.
    for marks in step, *step.iterchildren(*MARK_LISTS):
        for mark in marks.iterchildren("user-relevance-element"):
            stated = mark.get("user-relevance", "")
            try:
                relevance = float(stated)
            except ValueError:
                raise InvalidRequest(f"user-relevance must be a number, not {stated[:100]!r}") from None
            if not is_neutral(relevance):
                written = mark.get("pv-region", "").strip()
                region = parse_region(written, "pv-region") if written else WHOLE
                yield mark.get("image-location", ""), relevance, region


def _listed(step: Element, collections: Sequence[str], pictures: Pictures) -> list[Indexed]:
    urls = [only.get("image-location", "") for only in step.iterchildren("pv-only")]
    check_limit(len(urls), MAX_LISTED, "listed images")
    images = []
    for url in urls:
        if (image := pictures.indexed(url, collections)) is None:
            raise InvalidRequest(f"pv-only must name an indexed image, not {url[:300]!r}")
        images.append(image)
    return images
