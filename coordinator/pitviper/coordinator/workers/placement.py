"""Which workers hold each shard. It is a pure function, so coordinators agree without talking."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from math import ceil
from typing import Literal

import xxhash

ROWS_WORTH_A_CALL = 16_384
"""Scoring this many against one example takes as long as a bare call does."""

# A worker may hold this much more than its share, which is what keeps moves few.
_SLACK = 1.1


@dataclass(frozen=True)
class Layout:
    replicas: int = 2
    shard_by: Literal["images", "features"] = "images"
    homes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a collection that is kept to certain workers, patterns of their names."""
    rows_worth_a_call: int = ROWS_WORTH_A_CALL

    def admits(self, collection: str, worker: str) -> bool:
        patterns = self.homes.get(collection)
        return not patterns or any(fnmatchcase(worker, pattern) for pattern in patterns)

    def copies(self, shards: int, rows: int, workers: int) -> int:
        """More than the replicas where a few shards are worth dividing among more workers."""
        useful = min(workers, rows // self.rows_worth_a_call)
        return min(workers, max(self.replicas, ceil(useful / max(1, shards))))


def place(sizes: Mapping[str, int], workers: Sequence[str], copies: int) -> dict[str, list[str]]:
    """Rendezvous hashing with bounded loads: a shard goes to its favourite workers that have room."""
    room = _SLACK * copies * sum(sizes.values()) / max(1, len(workers))
    loads, placed = Counter[str](), {}
    # Large ones first, so that a small new segment displaces nothing. Their sizes differ by chance.
    for shard in sorted(sizes, key=lambda shard: (-sizes[shard].bit_length(), shard)):
        size = sizes[shard]
        ranked = sorted(
            (loads[worker] if loads[worker] + size > room else 0, _dislike(shard, worker), worker)
            for worker in workers
        )
        placed[shard] = [worker for *_, worker in ranked[:copies]]
        loads.update(dict.fromkeys(placed[shard], size))
    return placed


def _dislike(shard: str, worker: str) -> int:
    return xxhash.xxh3_64_intdigest(f"{shard}/{worker}".encode())
