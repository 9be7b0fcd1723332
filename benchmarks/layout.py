"""Real pictures, split into other segments and served by other numbers of gRPC workers."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.queries import random_queries
from benchmarks.workspace import Workspace
from pitviper.index.indexer import IndexOptions, index_folder
from pitviper.index.rows import MAX_ROWS
from pitviper.index.store import Store
from tests.support.mrml import results
from tests.support.processes import Server

IMAGES = 100_000
# Rows in a segment, and workers.
LAYOUTS = ((MAX_ROWS, 1), (7001, 5))


def measure(workspace: Workspace) -> Iterator[Figure]:
    folder = workspace.derived(IMAGES)
    queries = [
        query.decode() for examples in (1, 5, 20) for query in random_queries(folder, 20, examples, 1000)
    ]
    answers = []
    for rows, workers in LAYOUTS:
        with tempfile.TemporaryDirectory(dir=workspace.work) as root:
            index_folder(Store(Path(root)), folder, IndexOptions(processes=2, segment_rows=rows))
            with Server(root, "--workers", workers) as server:
                answers.append([results(server.ask(query)) for query in queries])
    differing = sum(first != second for first, second in zip(*answers, strict=True))
    yield Figure(
        "queries whose top 1,000 differ", differing, f"of {len(queries)}, on {IMAGES:,} images", at_most=0
    )
