"""Collections of random rows, with small vocabularies so that every kind of list and tie occurs."""

from contextlib import closing

import numpy as np
import xxhash
from hypothesis import strategies as st

from pitviper.coordinator.service import Coordinator
from pitviper.coordinator.workers.cluster import Cluster
from pitviper.coordinator.workers.placement import Layout
from pitviper.features.kinds import Blocks, Histogram
from pitviper.index.catalog import SourceFile
from pitviper.index.manifest import FeatureSet, Group, Origin
from pitviper.index.segment import IndexedImage, SegmentBuilder
from pitviper.index.writer import Change, Writer
from pitviper.proto.links import LocalLink
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.worker.service import Worker

NAME = "random"
ORIGIN = Origin(quoted_folder="/nowhere")
KINDS = {
    "bytes": Blocks(9, 40),
    "nibbles": Blocks(13, 10, first_value=1),
    "shares": Histogram(11),
    "packed": Blocks(16, 13),
}
FEATURES = FeatureSet(names=(), groups={name: Group(version="1", kind=kind) for name, kind in KINDS.items()})

layouts = st.fixed_dictionaries(
    {
        "workers": st.integers(1, 7),
        "replicas": st.integers(1, 7),
        "shard_by": st.sampled_from(["images", "features"]),
    }
)


def random_rows(chance):
    def skewed(kind):
        return np.minimum(chance.geometric(0.35, kind.positions) - 1, kind.values - 1).astype(np.uint8)

    return {
        name: kind.row(skewed(kind) if isinstance(kind, Blocks) else chance.dirichlet([0.3] * kind.bins))
        for name, kind in KINDS.items()
    }


def random_images(seed, count):
    """{path: rows}. About a third are copies of others, so that scores tie."""
    chance = np.random.default_rng(seed)
    distinct = [random_rows(chance) for _ in range(count)]
    return {b"%d.jpg" % number: distinct[chance.integers(count)] for number in range(count)}


def builder_of(store, images, features=FEATURES):
    builder = SegmentBuilder(store, features)
    for path, rows in images.items():
        builder.add(
            IndexedImage(
                SourceFile(path, 1, 1),
                xxhash.xxh3_128_digest(repr(rows).encode()),
                rows,
                b"thumbnail of " + path,
            )
        )
    return builder


def commit(store, images, name=NAME, features=FEATURES, removed=()):
    with closing(builder_of(store, images, features)) as builder:
        return Writer(store, name).commit(Change(builder, list(removed), origin=ORIGIN))


def remove(store, paths, name=NAME):
    return Writer(store, name).commit(Change(removed=list(paths)))


def local_coordinator(store, workers=1, **layout):
    """With several workers, it has them read the rows of examples too."""
    links = {f"worker {number}": LocalLink(Worker(store).handlers) for number in range(workers)}
    cluster = Cluster.of(links, Layout(**{"rows_worth_a_call": 1} | layout))
    return Coordinator(store, cluster, is_beside_workers=workers == 1)


def search(coordinator, examples, top):
    """[(path, score)], for `examples` as [(relevance, rows or an indexed path)]."""
    request = wire.SearchRequest(collections=[NAME], top=top, exact=True)
    for relevance, picture in examples:
        if isinstance(picture, bytes):
            request.examples.add(relevance=relevance, indexed=wire.ImageName(collection=NAME, path=picture))
        else:
            rows = {name: wire.Row(version="1", content=row) for name, row in picture.items()}
            request.examples.add(relevance=relevance, extracted=wire.Features(groups=rows))
    response = coordinator.search(request)
    return list(zip(response.paths, response.scores, strict=True))
