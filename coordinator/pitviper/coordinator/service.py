"""The calls of `coordinator.proto`."""

import logging
import os
import random
from collections.abc import Sequence
from functools import partial

import numpy as np

from pitviper.coordinator.fanout import Fanout, Worker
from pitviper.coordinator.generations import Generation, Generations
from pitviper.coordinator.placement import ROWS_WORTH_A_CALL, divide
from pitviper.coordinator.weighting import TOTAL_SCALE, GradedRows, weigh
from pitviper.errors import InvalidRequest, NotFound, PitviperError
from pitviper.index.snapshot import Place, Snapshot
from pitviper.index.store import Store
from pitviper.proto.hits import ROW, SEGMENT, TOTAL, decode_hits, merge
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.proto.v1.worker_pb2 import ScoreRequest

_log = logging.getLogger(__name__)


class Coordinator:
    def __init__(
        self, store: Store, workers: Sequence[Worker], rows_worth_a_call: int = ROWS_WORTH_A_CALL
    ) -> None:
        self._store = store
        self._fanout = Fanout(workers)
        placement = partial(divide, workers=len(workers), rows_worth_a_call=rows_worth_a_call)
        self._generations = Generations(store, placement)

    def search(self, request: wire.SearchRequest) -> wire.SearchResponse:
        pinned = self._generations.current(name := request.collections[0])
        examples = [self._graded_rows(example, pinned) for example in request.examples]
        count = min(request.top, pinned.manifest.images)
        if examples and count:
            paths, scores = self._rank(pinned, examples, count)
            if request.HasField("cutoff"):
                scores = [score for score in scores if round(score, 6) >= request.cutoff]
                paths = paths[: len(scores)]
        else:
            sample = random.sample(range(pinned.manifest.images), count)
            places = pinned.snapshot.live_places(np.array(sample, np.int64))
            paths, scores = list(map(pinned.snapshot.path, places)), [1.0] * count
        return wire.SearchResponse(paths=paths, scores=scores, collections=[name] * len(paths))

    def list_collections(self, request: wire.ListCollectionsRequest) -> wire.ListCollectionsResponse:
        if request.HasField("name"):
            return wire.ListCollectionsResponse(collections=[self._describe(request.name)])
        response = wire.ListCollectionsResponse()
        for name in self._store.collections():
            try:
                response.collections.append(self._describe(name))
            except PitviperError as error:
                _log.warning("collection %r is left out: %s", name, error)
        return response

    def get_thumbnail(self, request: wire.ImageName) -> wire.Thumbnail:
        snapshot = self._generations.current(request.collection).snapshot
        return wire.Thumbnail(jpeg=snapshot.thumbnail(_place_of(request.path, snapshot)))

    def _describe(self, name: str) -> wire.Collection:
        manifest = self._generations.current(name).manifest
        features = manifest.searchable.names
        return wire.Collection(
            name=name,
            images=manifest.images,
            folder=manifest.folder,
            features=features,
            groups=manifest.searchable.groups,
        )

    def _rank(
        self, pinned: Generation, examples: list[GradedRows], top: int
    ) -> tuple[list[bytes], list[float]]:
        groups = weigh(pinned.weighers, examples)
        collection = pinned.snapshot.collection
        requests = [
            ScoreRequest(collection=collection, groups=groups, units=run, top=top) for run in pinned.runs
        ]
        hits = merge(
            [decode_hits(response.hits, len(groups)) for response in self._fanout.score(requests)], top
        )
        paths = pinned.snapshot.paths(hits[:, SEGMENT].tolist(), hits[:, ROW].tolist())
        return paths, (hits[:, TOTAL] / TOTAL_SCALE).tolist()

    def _graded_rows(self, example: wire.Example, pinned: Generation) -> GradedRows:
        wanted = pinned.manifest.searchable
        if example.HasField("indexed"):
            name = example.indexed.collection
            home = pinned if name == pinned.snapshot.collection else self._generations.current(name)
            place = _place_of(example.indexed.path, home.snapshot)
            offered = {
                group: (stored.version, home.snapshot.row(group, place))
                for group, stored in home.manifest.searchable.groups.items()
            }
        else:
            offered = {group: (row.version, row.content) for group, row in example.extracted.groups.items()}
        rows = {}
        for name, group in wanted.groups.items():
            if group.kind.type == "words":
                continue
            version, rows[name] = offered.get(name, (None, b""))
            if version != group.version or not group.kind.is_row(rows[name]):
                raise InvalidRequest(
                    f"collection {pinned.snapshot.collection!r} holds {name} version {group.version}, "
                    "and the example does not"
                )
        return GradedRows(example.relevance, rows)


def _place_of(path: bytes, snapshot: Snapshot) -> Place:
    (place,) = snapshot.locate([path])
    if place is None:
        raise NotFound(f"{os.fsdecode(path)!r} is not in collection {snapshot.collection!r}")
    return place
