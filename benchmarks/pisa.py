"""PISA, an engine for sparse vectors, over the block groups of a collection.

It is called through its compiled module. The Python classes around that add a data frame to every
call, and leave out the term-at-a-time algorithm.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from pitviper.features.kinds import Blocks
from pitviper.index.snapshot import Snapshot
from pitviper.proto.v1.worker_pb2 import GroupQuery

# The others want every term in a result, or ignore the weights.
ALGORITHMS = ("ranked_or_taat", "maxscore", "block_max_maxscore", "ranked_or", "wand", "block_max_wand")
ENCODINGS = (
    "block_simdbp",
    "block_streamvbyte",
    "block_maskedvbyte",
    "block_varintg8iu",
    "block_varintgb",
    "block_qmx",
    "block_optpfor",
    "block_simple8b",
    "block_simple16",
    "ef",
    "pefuniform",
)
_BYTES_AT_ONCE = 64


class Setting(NamedTuple):
    encoding: str
    algorithm: str
    levels: int = 255
    """The greatest weight. PISA takes a weight as that many repeats of a term."""
    kept: float = 1
    """The share of the query's terms that it gets, heaviest first."""

    def __str__(self) -> str:
        return f"{self.algorithm} on {self.encoding}, {self.kept:.0%} of the terms in {self.levels} levels"


class Pisa:
    def __init__(self, snapshot: Snapshot, folder: Path) -> None:
        """The index is kept in the folder. Its documents are numbered in the order of the segments' rows."""
        self._snapshot, self._folder, self._contexts = snapshot, folder, {}
        folder.mkdir(parents=True, exist_ok=True)
        self._engine = _engine(folder.parent)
        self._paths = [c.path(row) for c in snapshot.catalogs for row in range(len(c.ids))]
        assert len(self._paths) == snapshot.manifest.images, "the collection has deleted rows"

    def prepare(self, encodings: Sequence[str]) -> None:
        """Plain lists take 8 bytes a posting, so they stay only until they are encoded."""
        missing = [name for name in encodings if not (self._folder / f"{name}.done").exists()]
        if missing:
            self._write_plain_lists()
        for name in missing:
            for unfinished in self._folder.glob(f"*.{name}"):
                unfinished.unlink()
        for name in set(encodings) - self._contexts.keys():
            self._contexts[name] = context = self._engine.RetrievalContext()
            with _printing_to(self._folder / "log"):
                self._engine.prepare_index(context, str(self._folder), name, "quantized", "")
            (self._folder / f"{name}.done").touch()
        for plain in self._folder.glob("inv.*"):
            plain.unlink()

    def search(self, setting: Setting, queries: list[tuple[int, dict]], top: int) -> list[set[bytes]]:
        """The paths of each query's best images. The queries are from `quantised`."""
        room = len(queries) * top
        owners, documents = np.empty(room, np.int32), np.empty(room, object)
        found = self._engine.retrieve(
            self._contexts[setting.encoding],
            setting.algorithm,
            queries,
            k=top,
            pretokenised=True,
            query_weighted=True,
            result_qidxs=owners,
            result_docnos=documents,
            result_ranks=np.empty(room, np.int32),
            result_scores=np.empty(room, np.float32),
        )
        owners, documents = owners[:found], documents[:found]
        return [{self._paths[int(d)] for d in documents[owners == number]} for number, _ in queries]

    def _write_plain_lists(self) -> None:
        """A sequence is its length and its values, all in 32 bits. Every frequency is 1."""
        count, terms = len(self._paths), []
        sizes, ones = np.zeros(count, np.uint32), np.ones(count, np.uint32)
        with (self._folder / "inv.docs").open("wb") as lists, (self._folder / "inv.freqs").open("wb") as tf:
            lists.write(np.array([1, count], np.uint32))
            for term, holders in self._inverted_lists():
                terms.append(term)
                sizes[holders] += 1
                lists.writelines([np.uint32(len(holders)), holders.astype(np.uint32)])
                tf.writelines([np.uint32(len(holders)), ones[: len(holders)]])
        np.concatenate([[count], sizes]).astype(np.uint32).tofile(self._folder / "inv.sizes")
        for lexicon, lines in (("termlex", terms), ("doclex", range(count))):
            listing = self._folder / "inv.lines"
            listing.write_text("".join(f"{line}\n" for line in lines))
            self._engine.build_binlex(str(listing), str(self._folder / f"fwd.{lexicon}"))

    def _inverted_lists(self) -> Iterator[tuple[str, np.ndarray]]:
        """By rising name, as PISA's lexicon needs."""
        for name, group in sorted(self._snapshot.manifest.feature_set.groups.items()):
            if isinstance(kind := group.kind, Blocks):
                for position, values in enumerate(self._positions(name, kind)):
                    ends = np.bincount(values, minlength=kind.values).cumsum()
                    for value, holders in enumerate(np.split(values.argsort(kind="stable"), ends[:-1])):
                        if value >= kind.first_value and len(holders):
                            yield _term(name, position * kind.values + value), holders

    def _positions(self, group: str, kind: Blocks) -> Iterator[np.ndarray]:
        store, collection = self._snapshot.store, self._snapshot.collection
        files = [store.read_arrays(collection, s.groups[group]) for s in self._snapshot.manifest.segments]
        for first in range(0, kind.row_bytes, _BYTES_AT_ONCE):
            for column in np.hstack([f["rows"][:, first : first + _BYTES_AT_ONCE].T.copy() for f in files]):
                yield from (column,) if kind.values > 16 else (column & 15, column >> 4)


def quantised(setting: Setting, queries: Sequence[Sequence[GroupQuery]]) -> list[tuple[int, dict]]:
    return [(number, _weights(setting, groups)) for number, groups in enumerate(queries)]


def _weights(setting: Setting, groups: Sequence[GroupQuery]) -> dict[str, float]:
    terms = [_term(g.name, term) for g in groups for term in np.frombuffer(g.terms, np.int64).tolist()]
    weights = np.concatenate([np.frombuffer(g.weights, np.int32) * float(g.multiplier) for g in groups])
    levels = np.rint(weights * setting.levels / weights.max())
    heaviest = np.argsort(-weights)[: round(setting.kept * len(terms))]
    return {terms[at]: float(levels[at]) for at in heaviest if levels[at]}


def _term(group: str, number: int) -> str:
    return f"{group}{number:06d}"


@contextmanager
def _printing_to(log: Path) -> Iterator[None]:
    """PISA reports its progress from C++, past `sys.stdout`."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    with log.open("ab") as file:
        for stream in saved:
            os.dup2(file.fileno(), stream)
    try:
        yield
    finally:
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)


@cache
def _engine(home: Path) -> ModuleType:
    # Importing the package makes dozens of folders for data sets, by default in the user's home.
    os.environ["IR_DATASETS_HOME"] = os.environ["PYTERRIER_HOME"] = str(home / "unused")
    from pyterrier_pisa import _pisathon

    return _pisathon
