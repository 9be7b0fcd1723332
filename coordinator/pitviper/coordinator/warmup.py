"""Compile the coordinator's kernels, or load them from Numba's cache, before a query has to wait."""

import numpy as np

from pitviper.coordinator.browsing.warmup import compile_browsing
from pitviper.coordinator.schemes import DEFAULT_SCHEME, scheme_named
from pitviper.coordinator.weighers.blocks import BlockWeigher
from pitviper.coordinator.weighers.objects import ObjectWeigher
from pitviper.coordinator.weighers.weighed import Pruning
from pitviper.coordinator.workers.placement import Layout
from pitviper.features.kinds import Blocks
from pitviper.features.objects.row import ROW_BYTES
from pitviper.index.counts import TermCounts
from pitviper.proto.hits import decode_hits, merge
from pitviper.proto.selection import compile_selection


def compile_kernels(layout: Layout) -> None:
    weigher = BlockWeigher(Blocks(1, 2), TermCounts(np.zeros(1, np.uint64), np.ones(1, np.int64)), 2)
    weigher.weigh([b"\0"], np.ones(1), scheme_named(DEFAULT_SCHEME), Pruning(100, 0))
    weigher.likenesses([b"\0"])
    ObjectWeigher().weigh([b"\1" * ROW_BYTES] * 2, [1, 1], "", ())
    compile_browsing()
    merge([decode_hits(b"", 1)], 1)
    if layout.shard_by == "features":
        compile_selection()
