"""`pitviper search`: the gateway's service, a coordinator and a worker, all in this process.

Starting worker processes would take longer than one query could gain from them.
"""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from pitviper.cli.results import print_json, print_results
from pitviper.coordinator.cluster import Cluster
from pitviper.coordinator.service import Coordinator
from pitviper.errors import NotFound, UnreadablePicture
from pitviper.features.cropping import parse_region
from pitviper.gateway.locations import example_at
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query, Upload, object_numbers
from pitviper.gateway.service import SearchService
from pitviper.index.address import StoreAddress
from pitviper.index.naming import path_within, relative_path
from pitviper.index.store import Store
from pitviper.printable import printable
from pitviper.proto.links import LocalLink
from pitviper.proto.v1.coordinator_pb2 import Collection
from pitviper.worker.service import Worker


class Asked(NamedTuple):
    """The query, as it was typed."""

    like: Sequence[str]
    unlike: Sequence[str]
    like_region: Sequence[tuple[str, str]]
    unlike_region: Sequence[tuple[str, str]]
    text: str | None
    folder: Sequence[str]
    keyword: Sequence[str]
    also: Sequence[str]
    only: Sequence[str]
    cursor: str | None
    objects: str | None


def local_service(store: Store) -> SearchService:
    cluster = Cluster.of({"worker": LocalLink(Worker(store).handlers)})
    return SearchService(Coordinator(store, cluster), store=lambda: store)


def run_search(address: StoreAddress, name: str, stated: Mapping[str, Any], *, as_json: bool) -> None:
    asked = Asked(*(stated[field] for field in Asked._fields))
    changes = {option: value for option, value in stated.items() if option not in Asked._fields}
    options = SearchOptions().changed(
        changes, {option: f"--{option.replace('_', '-')}" for option in changes}
    )
    store = Store(address)
    service = local_service(store)
    collections = [service.collection(name) for name in dict.fromkeys([name, *asked.also])]
    with ExitStack() as files:
        images = _Images(collections, service, files)
        query = Query(
            collections=[collection.name for collection in collections],
            examples=[
                *images.examples(asked.like, asked.like_region, 1.0, "--like-region"),
                *images.examples(asked.unlike, asked.unlike_region, -1.0, "--unlike-region"),
            ],
            text=asked.text or "",
            folders=[relative_path(os.fsencode(f), c.folder) for f in asked.folder for c in collections],
            keywords=asked.keyword,
            only=list(map(images.indexed, asked.only)),
            cursor=asked.cursor or "",
            objects=object_numbers(asked.objects or "", "--objects"),
        )
        try:
            answer = service.search(query, options)
        except NotFound as error:
            if not images.unknown:
                raise
            raise NotFound(
                f"{images.unknown[0]} is neither a file nor an image of collection {name!r}"
            ) from error
    for notice in answer.notices:
        print(f"pitviper: {printable(notice)}", file=sys.stderr)
    show = print_json if as_json else print_results
    show(answer, with_collections=len(collections) > 1, with_cursor=asked.cursor is not None)


class _Images:
    def __init__(self, collections: Sequence[Collection], service: SearchService, files: ExitStack) -> None:
        self._collections, self._service, self._files = collections, service, files
        self.unknown: list[str] = []

    def examples(
        self, whole: Sequence[str], parts: Sequence[tuple[str, str]], relevance: float, spelling: str
    ) -> Iterator[Example]:
        for image, box in parts:
            yield Example(self._picture(image), relevance, parse_region(box, f"the box of {spelling}"))
        for image in whole:
            yield Example(self._picture(image), relevance)

    def _picture(self, image: str) -> Indexed | Upload:
        """A file on disk comes first, as the shell completes those. Otherwise it is an indexed image."""
        try:
            return Upload(image, self._files.enter_context(open(image, "rb")), self._original_of(image))
        except OSError as error:
            if os.path.exists(image):
                raise UnreadablePicture(f"cannot read {image}: {error.strerror}") from error
        if image.startswith(("http://", "https://", "file:", "data:")):
            service, names = self._service, [c.name for c in self._collections]
            return example_at(printable(image), names, lambda name: service.collection(name).folder)
        return self.indexed(image)

    def indexed(self, image: str) -> Indexed:
        """In the first collection that has it. If none has, the search may still find its last rows."""
        choices = [Indexed(c.name, relative_path(os.fsencode(image), c.folder)) for c in self._collections]
        for choice in choices:
            with suppress(NotFound):
                self._service.thumbnail(choice)
                return choice
        if not os.path.exists(image):
            self.unknown.append(image)
        return choices[0]

    def _original_of(self, file: str) -> Indexed | None:
        paths = ((c.name, path_within(os.fsencode(file), c.folder)) for c in self._collections)
        return next((Indexed(name, path) for name, path in paths if path), None)
