"""A vector query on one core against Faiss, and extraction against a float32 transformers loop."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from benchmarks.figure import Figure
from benchmarks.queries import recall_of
from benchmarks.workspace import LARGE, Workspace
from pitviper.cli.searching import local_service
from pitviper.features.groups import learned_groups_of
from pitviper.features.kinds import Vectors
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query
from pitviper.index.catalog import SourceFile
from pitviper.index.manifest import FeatureSet, Group, Origin
from pitviper.index.rows import MAX_ROWS
from pitviper.index.segment import IndexedImage, SegmentBuilder
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store
from pitviper.index.writer import Change, Writer
from pitviper.indexing.extraction import Task, extract_files

NAME, QUERIES, TOP = "vectors", 100, 30
IN_THE_GRAPH = 50_000
PICTURES = {"dinov2": 48, "siglip": 16}


def measure(workspace: Workspace) -> Iterator[Figure]:
    yield from measure_queries(workspace)
    yield from measure_extraction(workspace)


def measure_queries(workspace: Workspace) -> Iterator[Figure]:
    import faiss

    faiss.omp_set_num_threads(1)
    vectors, queries = _derived_vectors(workspace), range(0, IN_THE_GRAPH, IN_THE_GRAPH // QUERIES)
    with tempfile.TemporaryDirectory() as folder:
        service = local_service(_store_of(vectors, Path(folder)))

        def search(number: int, *, exact: bool) -> list[int]:
            query = Query([NAME], [Example(Indexed(NAME, b"%d" % number))])
            return [int(r.path) for r in service.search(query, SearchOptions(top=TOP, exact=exact)).results]

        # Faiss gets the same measure, the cosine about the mean, on the numbers before they were rounded.
        vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        faiss.normalize_L2(vectors)
        flat = faiss.IndexFlatIP(vectors.shape[1])
        flat.add(vectors)
        theirs, truths = _timed(lambda n: flat.search(vectors[n : n + 1], TOP)[1][0], queries)
        for label, exact, targets in (("default", False, (4, 0.99)), ("exact", True, (None, None))):
            ours, answers = _timed(partial(search, exact=exact), queries)
            detail = f"{ours * 1e3:.2f} ms against {theirs * 1e3:.1f}"
            yield Figure(
                f"{len(vectors):,} vectors, {label}: times Faiss flat", theirs / ours, detail, targets[0]
            )
            yield Figure(f"{label}: share of its top {TOP}", recall_of(answers, truths), at_least=targets[1])
    some = vectors[:IN_THE_GRAPH]
    graph = faiss.IndexHNSWFlat(vectors.shape[1], 32, faiss.METRIC_INNER_PRODUCT)
    started = time.process_time()
    graph.add(some)
    built, size = time.process_time() - started, len(faiss.serialize_index(graph)) / len(some)
    graph.hnsw.efSearch = 64
    seconds, answers = _timed(lambda n: graph.search(some[n : n + 1], TOP)[1][0], queries)
    recall = recall_of(answers, faiss.knn(some[queries], some, TOP, faiss.METRIC_INNER_PRODUCT)[1])
    detail = f"recall {recall:.3f}, built in {built:.0f} s, {size:,.0f} bytes each"
    yield Figure(f"Faiss HNSW, {len(some):,} vectors: ms", seconds * 1e3, detail)


def _derived_vectors(workspace: Workspace) -> np.ndarray:
    """Not embeddings of pictures: each is a real one of corel5k, mixed with two others, plus noise."""
    snapshot = Snapshot(workspace.learned(workspace.data / "corel5k", "dinov2"), "corel5k")
    rows = [
        snapshot.row("dinov2", place) for place in snapshot.live_places(np.arange(snapshot.manifest.images))
    ]
    real = _of_length_one(np.array([np.frombuffer(row, np.int8) for row in rows], np.float32))
    chance = np.random.default_rng(0)
    vectors = chance.standard_normal((LARGE, real.shape[1]), np.float32) * np.float32(
        0.3 / real.shape[1] ** 0.5
    )
    for greatest in (None, 1.0, 0.5):
        shares = chance.uniform(0, greatest, (LARGE, 1)).astype(np.float32) if greatest else 1
        vectors += real[chance.integers(len(real), size=LARGE)] * shares
    return _of_length_one(vectors)


def _of_length_one(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _store_of(vectors: np.ndarray, root: Path) -> Store:
    store, kind = Store(root), Vectors(vectors.shape[1])
    features = FeatureSet(names=(), groups={NAME: Group(version="1", kind=kind)})
    for first in range(0, len(vectors), MAX_ROWS):
        with closing(SegmentBuilder(store, features)) as builder:
            for number, vector in enumerate(vectors[first : first + MAX_ROWS], first):
                source = SourceFile(b"%d" % number, 1, 1)
                builder.add(IndexedImage(source, bytes(16), {NAME: kind.row(vector)}, b"none"))
            Writer(store, NAME).commit(Change(builder, origin=Origin(quoted_folder="/nowhere")))
    return store


def _timed(search: Callable[[int], object], queries: range) -> tuple[float, list]:
    """The median CPU time, and the answers."""
    seconds, answers = [], []
    for number in queries:
        started = time.process_time()
        answers.append(search(number))
        seconds.append(time.process_time() - started)
    return median(seconds), answers


def measure_extraction(workspace: Workspace) -> Iterator[Figure]:
    """Both sides read the files, on one thread, and in turns."""
    import torch
    import transformers

    torch.set_num_threads(1)
    is_native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    for feature, count in PICTURES.items():
        (group,) = learned_groups_of([feature])
        paths = sorted(workspace.data.glob("corel1k/*/*"))[:: 1000 // count]
        name = group.version.split()[1].partition("@")[0]
        model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
        tower, seconds = getattr(model, "vision_model", model), np.zeros(2)
        batches = [paths[first : first + 8] for first in range(0, count, 8)]
        # The first turn loads and compiles.
        for turn, batch in enumerate([paths[:1], *batches]):
            started = time.process_time()
            extract_files(b"", [Task(bytes(path), 1) for path in batch], [feature])
            between = time.process_time()
            pixels = np.stack([Image.open(path).convert("RGB").resize((224, 224)) for path in batch])
            with torch.inference_mode():
                tower(pixel_values=torch.from_numpy(pixels).permute(0, 3, 1, 2) / 127.5 - 1)
            seconds += (between - started, time.process_time() - between) if turn else 0
        ours, theirs = seconds / count * 1e3
        detail = f"{ours:.0f} ms a picture against {theirs:.0f}"
        yield Figure(f"{feature}: times the float32 loop", theirs / ours, detail, 2 if is_native else 0.95)
