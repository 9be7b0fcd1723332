"""Simulated people who browse corel5k for a picture, each by a measure that browsing does not use."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image
from skimage.color import rgb2lab

from pitviper.gateway.browsing import MAX_STEPS

Judge = Callable[[int, Sequence[int]], np.ndarray]
"""How unlike the target each shown image is. Infinity is for one with nothing in common."""


class Engine(Protocol):
    def display(self) -> list[int]: ...
    def hear(self, shown: list[int], picked: list[int]) -> None: ...


def by_distance(vectors: np.ndarray) -> Judge:
    return lambda target, shown: ((vectors[shown] - vectors[target]) ** 2).sum(axis=1)


def by_tiny_pictures(files: Sequence[Path]) -> Judge:
    """At 8 by 8 pixels, in CIE L*a*b*."""
    tiny = [
        np.asarray(Image.open(file).convert("RGB").resize((8, 8), Image.Resampling.BOX)) for file in files
    ]
    return by_distance(rgb2lab(np.array(tiny)).reshape(len(files), -1))


def by_keywords(keywords: Mapping[str, str], paths: Sequence[bytes]) -> Judge:
    """By the cosine of Corel's keywords, weighed by their rarity."""
    words = {path.encode(): own.split() for path, own in keywords.items()}
    vocabulary = sorted({word for own in words.values() for word in own})
    held = np.array([[word in own for word in vocabulary] for own in (words.get(path, []) for path in paths)])
    vectors = held * np.log(len(paths) / held.sum(axis=0).clip(1))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)

    def judge(target: int, shown: Sequence[int]) -> np.ndarray:
        cosines = vectors[shown] @ vectors[target]
        return np.where(cosines > 0, -cosines, np.inf)

    return judge


def displays_needed(
    engine: Engine, judge: Judge, images: int, trial: int, errors: float, change_after: int
) -> int:
    """Until one holds the target. For the first `change_after`, which do not count, another is in mind.

    Targets have even numbers, as the odd ones served for tuning. An error is a pick at random.
    """
    chance = np.random.default_rng(trial)
    targets = 2 * chance.permutation(images // 2)
    target, seen = targets[0], set()
    for step in range(MAX_STEPS):
        if step == change_after > 0:
            target = next(other for other in targets[1:] if other not in seen)
        shown = engine.display()
        if step >= change_after and target in shown:
            return step + 1 - change_after
        seen.update(shown)
        order = chance.permutation(shown).tolist()
        if chance.random() < errors:
            engine.hear(shown, order[:1])
        else:
            unlikeness = judge(target, order)
            engine.hear(shown, [order[unlikeness.argmin()]] if np.isfinite(unlikeness.min()) else [])
    return -(-images // len(shown))
