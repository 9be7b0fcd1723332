"""Scored lists as `ScoreResponse.hits` lays them out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Hits = NDArray[np.int64]

TOTAL, IMAGE_ID, SEGMENT, ROW, FIRST_GROUP = range(5)


def decode_hits(content: bytes, groups: int) -> Hits:
    return np.frombuffer(content, np.int64).reshape(-1, FIRST_GROUP + groups)


def merge(lists: Sequence[Hits], top: int) -> Hits:
    hits = np.concatenate(lists)
    # Rows differ between layouts and image ids do not, so every layout breaks ties alike.
    return hits[np.lexsort((hits[:, IMAGE_ID], -hits[:, TOTAL]))[:top]]
