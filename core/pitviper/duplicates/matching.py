"""Whether two pictures are copies of each other."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pitviper.duplicates.alignment import Warp, align_pairs
from pitviper.duplicates.candidates import Pairs
from pitviper.duplicates.plain import close_up, worst_blemish
from pitviper.duplicates.sketches import Sketches
from pitviper.duplicates.strictness import BUSY, DRAWN, Tolerance

_MOST_SLANT = 0.15


class Matcher:
    def __init__(self, sketches: Sketches, tolerance: Tolerance, thumbnail: Callable[[int], bytes]) -> None:
        self.sketches, self._tolerance = sketches, tolerance

        @lru_cache(256)
        def closely(picture: int, pixels: int) -> Image.Image:
            return close_up(thumbnail(picture), sketches.box[picture], pixels)

        self._closely = closely

    def fits(self, pairs: Pairs) -> NDArray[np.float64]:
        """By the sketches alone: above 0 for a match, and at most 1. It improves the warps in place."""
        tolerance, warps = self._tolerance, pairs.warps
        mismatches = align_pairs(self.sketches.coarse, self.sketches.fine, *pairs, tolerance.covered)
        slants = np.maximum(abs(warps[:, 0, 1]), abs(warps[:, 1, 0]))
        is_allowed = (_overlaps(warps) >= tolerance.overlap) & (slants < _MOST_SLANT)
        fits: NDArray[np.float64] = np.where(is_allowed, 1 - mismatches / tolerance.mismatch, 0).clip(0)
        return fits

    def confirms(self, one: int, other: int, warp: Warp) -> bool:
        """For a pair that fits."""
        style = self._tolerance.styles[min(self.sketches.style[one], self.sketches.style[other])]
        if style == BUSY:
            return True
        # The mirror image of an arrow, a clock or a tricolour is another one.
        if style == DRAWN and warp[0, 0] < 0:
            return False
        pixels = min(self.sketches.grade[[one, other]].tolist())
        close_ups = self._closely(one, pixels), self._closely(other, pixels)
        blemish = worst_blemish(*close_ups, warp, is_drawn=style == DRAWN)
        return blemish <= self._tolerance.blemish


def _overlaps(warps: Warp) -> NDArray[np.float64]:
    """The lesser of the shares that each picture has in common with the other, were neither turned."""
    sides, centres = abs(warps[:, (0, 1), (0, 1)]), warps[:, :, 2]
    common = (np.minimum(centres + sides / 2, 0.5) - np.maximum(centres - sides / 2, -0.5)).clip(0).prod(1)
    shares: NDArray[np.float64] = common / np.maximum(sides.prod(1), 1)
    return shares
