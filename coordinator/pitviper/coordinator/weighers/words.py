"""Weights for words: in every scheme, the intersection of frequencies times the word's rarity."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitviper.coordinator.schemes import Floats, Scheme, word_rarity
from pitviper.coordinator.weighers.weighed import SCALE, Pruning, Weighed
from pitviper.features.kinds import WORD
from pitviper.index.counts import TermCounts
from pitviper.proto.v1.worker_pb2 import GroupQuery, WordMatch

_SHIFT = 6


class WordWeigher:
    def __init__(
        self, counts: TermCounts, images: int, favours: Callable[[NDArray[np.uint64]], Floats] | None = None
    ) -> None:
        """`favours` gives the factors of some terms' rarities."""
        self._counts, self._images, self._favours = counts, images, favours

    def favouring(self, favours: Callable[[NDArray[np.uint64]], Floats]) -> WordWeigher:
        return WordWeigher(self._counts, self._images, favours)

    def weigh(self, rows: Sequence[bytes], factors: Floats, _: Scheme, __: Pruning) -> Weighed | None:
        known = self._counts.terms
        if not any(rows):
            return None
        words, owners, lines, numbers = self._held(rows)
        if not len(lines):
            return None
        parts = factors[owners] * words["frequency"] * (1 << _SHIFT)
        liked, unliked = np.bincount(numbers, parts.clip(0)), np.bincount(numbers, (-parts).clip(0))
        rarity = self._rarity(lines)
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

    def likenesses(self, rows: Sequence[bytes]) -> Floats:
        """The cosines of the rows, by their words' rarity."""
        _, owners, lines, numbers = self._held(rows)
        rarity = self._rarity(lines)
        lengths = np.sqrt(np.bincount(owners, rarity[numbers], len(rows))).clip(1e-9)
        # Most words are one row's alone, and add only to its length.
        is_shared = np.bincount(numbers) > 1
        columns, kept = is_shared.cumsum() - 1, is_shared[numbers]
        holds = np.zeros((len(rows), int(is_shared.sum())))
        holds[owners[kept], columns[numbers[kept]]] = 1
        cosines: Floats = (holds * rarity[is_shared]) @ holds.T / lengths / lengths[:, None]
        np.fill_diagonal(cosines, 1)
        return cosines

    def _rarity(self, lines: NDArray[np.intp]) -> Floats:
        rarity = word_rarity(self._counts.images[lines] / self._images)
        return rarity * self._favours(self._counts.terms[lines]) if self._favours else rarity

    def _held(self, rows: Sequence[bytes]) -> tuple[NDArray[Any], ...]:
        """The words that any image holds, their rows, the counts' lines for them, and each one's of those."""
        words, known = np.frombuffer(b"".join(rows), WORD), self._counts.terms
        owners = np.arange(len(rows)).repeat([len(row) // WORD.itemsize for row in rows])
        lines = known.searchsorted(words["term"])
        is_held = lines < known.searchsorted(words["term"], "right")
        return words[is_held], owners[is_held], *np.unique(lines[is_held], return_inverse=True)
