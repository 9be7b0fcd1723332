"""Samples of more than 8 bits, brought to 8. Pillow's own conversion clips them to white."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def white_level(sample: NDArray[Any]) -> float:
    """Files rarely say how many of their bits are in use: the usual full scale next above the brightest."""
    # Floats may overshoot theirs.
    brightest = float(np.percentile(_finite(sample), 99.9 if sample.dtype.kind == "f" else 100))
    scales = (2**bits - 1 for bits in (8, 10, 12, 14, 16))
    return next((scale for scale in scales if scale // 4 < brightest <= scale), max(brightest, 1))


def eight_bits(samples: NDArray[Any], white: float) -> NDArray[np.uint8]:
    levels: NDArray[np.float32] = np.rint(_finite(samples).clip(0, white) * (255 / white))
    return levels.astype(np.uint8)


def _finite(samples: NDArray[Any]) -> NDArray[np.float32]:
    return np.nan_to_num(samples.astype(np.float32), posinf=0, neginf=0)
