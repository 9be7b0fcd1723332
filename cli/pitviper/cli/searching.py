"""`pitviper search`: the gateway's service, a coordinator and a worker, all in this process.

Starting worker processes would take longer than one query could gain from them.
"""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from urllib.parse import quote

from pitviper import documents
from pitviper.cli.asked import Asked, Found
from pitviper.coordinator.service import Coordinator
from pitviper.coordinator.workers.cluster import Cluster
from pitviper.errors import NotFound, UnreadablePicture
from pitviper.gateway.calls import Learning
from pitviper.gateway.definitions import OFF, USUAL
from pitviper.gateway.documenting import answer_document, image_of
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.pictures.locations import example_at
from pitviper.gateway.queries import Example, Indexed, Query, Upload, object_numbers
from pitviper.gateway.service import SearchService
from pitviper.index.address import StoreAddress
from pitviper.index.naming import path_within, relative_path
from pitviper.index.store import Store
from pitviper.printable import printable
from pitviper.proto.links import LocalLink
from pitviper.proto.v1.coordinator_pb2 import Collection
from pitviper.worker.service import Worker


def local_coordinator(store: Store) -> Coordinator:
    return Coordinator(store, Cluster.of({"worker": LocalLink(Worker(store).handlers)}))


def local_service(store: Store, learning: Learning | None = None) -> SearchService:
    return SearchService(local_coordinator(store), store=lambda: store, learning=learning)


def search_in(address: StoreAddress, asked: Asked, options: SearchOptions) -> Found:
    if options.learning in (OFF, USUAL):
        service = local_service(Store(address))
    else:
        # Imported here, because a database's libraries are slow to load.
        from pitviper.cli.learnt import learning_of

        shelf, viewer = learning_of(address, asked.database, asked.as_user)
        service = local_service(Store(address), shelf).seen_by(viewer)
    collections = list(map(service.collection, asked.collections))
    with ExitStack() as files:
        images = _Images(collections, service, files)
        query = Query(
            collections=[collection.name for collection in collections],
            examples=[Example(images.picture(image), grade, box) for image, grade, box in asked.examples()],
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
                f"{images.unknown[0]} is neither a file nor an image of collection {asked.name!r}"
            ) from error
    folders = {collection.name: collection.folder for collection in collections}
    document = answer_document(answer, lambda name: partial(_file_urls, folders[name]))
    return Found(document, partial(_grid, document, service))


def _file_urls(folder: bytes, path: bytes) -> tuple[str, str]:
    return (f"file://{quote(os.path.join(folder, path))}",) * 2


def _grid(answer: documents.Answer, service: SearchService, most: int) -> str:
    # Imported here, because it brings the HTTP client with it.
    from pitviper.client.gallery import grid_of

    return grid_of(answer, lambda image: service.images.thumbnail(image_of(image)), most)


class _Images:
    def __init__(self, collections: Sequence[Collection], service: SearchService, files: ExitStack) -> None:
        self._collections, self._service, self._files = collections, service, files
        self.unknown: list[str] = []

    def picture(self, image: str) -> Indexed | Upload:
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
                self._service.images.thumbnail(choice)
                return choice
        if not os.path.exists(image):
            self.unknown.append(image)
        return choices[0]

    def _original_of(self, file: str) -> Indexed | None:
        paths = ((c.name, path_within(os.fsencode(file), c.folder)) for c in self._collections)
        return next((Indexed(name, path) for name, path in paths if path), None)
