"""`pitviper search`: the gateway's service, a coordinator and a worker, all in this process.

Starting worker processes would take longer than one query could gain from them.
"""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from pitviper.cli.terminal import print_table
from pitviper.coordinator.service import Coordinator
from pitviper.errors import NotFound, UnreadablePicture
from pitviper.gateway.locations import example_at
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query, Upload
from pitviper.gateway.service import SearchService
from pitviper.index.store import Store
from pitviper.printable import printable
from pitviper.proto.v1.coordinator_pb2 import Collection
from pitviper.worker.scoring import score


def run_search(
    root: Path,
    name: str,
    like: Sequence[str],
    unlike: Sequence[str],
    stated: Mapping[str, object],
    *,
    as_json: bool,
) -> None:
    options = SearchOptions().changed(stated, {option: f"--{option}" for option in stated})
    store = Store(root)
    service = SearchService(Coordinator(store, [partial(score, store)]))
    collection = service.collection(name)
    with ExitStack() as files:
        examples = [
            Example(_picture(image, collection, service, files), relevance)
            for images, relevance in ((like, 1.0), (unlike, -1.0))
            for image in images
        ]
        results = [(r.path, r.score) for r in service.search(Query([name], examples), options).results]
    if as_json:
        print(json.dumps({"results": [{"path": os.fsdecode(p), "score": round(s, 6)} for p, s in results]}))
    else:
        rows = [
            (str(rank), f"{score:z.4f}", printable(path)) for rank, (path, score) in enumerate(results, 1)
        ]
        print_table(("rank", "score", "path"), ">><", rows)


def _picture(
    image: str, collection: Collection, service: SearchService, files: ExitStack
) -> Indexed | Upload:
    """A file on disk comes first, as the shell completes those. Otherwise it is an indexed image."""
    try:
        return Upload(image, files.enter_context(open(image, "rb")))
    except OSError as error:
        if os.path.exists(image):
            raise UnreadablePicture(f"cannot read {image}: {error.strerror}") from error
    if image.startswith(("http://", "https://", "file:", "data:")):
        return example_at(printable(image), collection.name, lambda _: collection.folder)
    # A full path still names its image when the folder is no longer there.
    path = os.path.normpath(os.fsencode(image)).removeprefix(os.path.join(collection.folder, b""))
    indexed = Indexed(collection.name, path)
    try:
        service.thumbnail(indexed)
    except NotFound:
        raise NotFound(f"{image} is neither a file nor an image of collection {collection.name!r}") from None
    return indexed
