"""Compile the coordinator's kernels, or load them from Numba's cache, before a query has to wait."""

import numpy as np

from pitviper.coordinator.browsing.warmup import compile_browsing
from pitviper.coordinator.pruning import by_bin, heavy_bins, leading, telling_terms
from pitviper.coordinator.schemes import DEFAULT_SCHEME, scheme_named
from pitviper.coordinator.weighers.blocks import BlockWeigher
from pitviper.coordinator.weighers.histograms import HistogramWeigher
from pitviper.coordinator.weighers.objects import ObjectWeigher
from pitviper.coordinator.weighers.weighed import Pruning
from pitviper.coordinator.workers.placement import Layout
from pitviper.features.kinds import Blocks, Histogram
from pitviper.features.objects.row import ROW_BYTES
from pitviper.index.counts import TermCounts
from pitviper.proto.hits import decode_hits, merge
from pitviper.proto.selection import compile_selection


def compile_kernels(layout: Layout) -> None:
    counts = TermCounts(np.zeros(1, np.uint64), np.ones(1, np.int64))
    blocks, histogram = BlockWeigher(Blocks(1, 2), counts, 2), HistogramWeigher(Histogram(1), counts, 2)
    for weigher in blocks, histogram, histogram.damped:
        weigher.weigh([b"\0"], np.ones(1), scheme_named(DEFAULT_SCHEME), Pruning(100, 0))
    blocks.likenesses([b"\0"])
    # Read-only like the arrays of queries: Numba compiles apart for those.
    terms, weights, floats = np.frombuffer(b"", np.int64), np.frombuffer(b"", np.int32), np.empty(0)
    telling_terms(terms, weights, floats, 0.0)
    by_bin(terms, floats, 1, 1, 1)
    heavy_bins(weights, floats, weights, 0.0)
    leading(floats, floats, 0.0)
    ObjectWeigher().weigh([b"\1" * ROW_BYTES] * 2, [1, 1], "", ())
    compile_browsing()
    merge([decode_hits(b"", 1)], 1)
    if layout.shard_by == "features":
        compile_selection()
