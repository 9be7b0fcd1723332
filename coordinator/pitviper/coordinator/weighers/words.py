"""Weights for words: in every scheme, the intersection of frequencies times the word's rarity."""

from collections.abc import Sequence

import numpy as np

from pitviper.coordinator.schemes import Floats, Scheme, word_rarity
from pitviper.coordinator.weighers.weighed import SCALE, Pruning, Weighed
from pitviper.features.kinds import WORD
from pitviper.index.counts import TermCounts
from pitviper.proto.v1.worker_pb2 import GroupQuery, WordMatch

_SHIFT = 6


class WordWeigher:
    def __init__(self, counts: TermCounts, images: int) -> None:
        self._counts, self._images = counts, images

    def weigh(self, rows: Sequence[bytes], factors: Floats, _: Scheme, __: Pruning) -> Weighed | None:
        known = self._counts.terms
        if not any(rows) or not len(known):
            return None
        words = np.frombuffer(b"".join(rows), WORD)
        parts = factors.repeat([len(row) // WORD.itemsize for row in rows]) * words["frequency"]
        lines = known.searchsorted(words["term"]).clip(max=len(known) - 1)
        # A word that no image holds can match nothing.
        is_held = known[lines] == words["term"]
        lines, numbers = np.unique(lines[is_held], return_inverse=True)
        if not len(lines):
            return None
        parts = parts[is_held] * (1 << _SHIFT)
        liked, unliked = np.bincount(numbers, parts.clip(0)), np.bincount(numbers, (-parts).clip(0))
        rarity = word_rarity(self._counts.images[lines] / self._images)
        # Caps are rounded up by at most a half each, and the scale leaves room for that.
        weights = np.floor(rarity * (SCALE / ((np.maximum(liked, unliked) + 1) * rarity).sum()))
        norm = float(max((liked * weights).sum(), (unliked * weights).sum()))
        q = np.rint(liked - unliked)
        query = GroupQuery(
            terms=known[lines].tobytes(),
            weights=(np.sign(q) * weights).astype(np.int32).tobytes(),
            words=WordMatch(caps=np.abs(q).astype(np.int32).tobytes(), shift=_SHIFT),
        )
        return Weighed(query, norm, SCALE / max(norm, 1), 0)
