"""Plain PicHunter, as a baseline: one fixed measure, picks that follow it, and one fixed target."""

import numpy as np
from scipy.special import entr, softmax

_DISPLAYS_TRIED, _TARGETS_TRIED = 20, 200


class PicHunter:
    def __init__(self, distances: np.ndarray, spread: float, size: int, seed: int) -> None:
        self._distances, self._spread, self._size = distances, spread, size
        self._logs, self._chance = np.zeros(len(distances)), np.random.default_rng(seed)

    def display(self) -> list[int]:
        """Of some that are drawn from the posterior, the one that leaves it the least expected entropy."""
        chances = softmax(self._logs)
        clocks = self._chance.standard_exponential((_DISPLAYS_TRIED, len(chances)))
        displays = np.argpartition(-chances / clocks, self._size, axis=1)[:, : self._size]
        targets = self._chance.choice(len(chances), _TARGETS_TRIED, p=chances)
        picks = softmax(-self._distances[displays[:, :, None], targets] / self._spread, axis=1)
        gains = entr(picks.mean(axis=2)).sum(axis=1) - entr(picks).sum(axis=1).mean(axis=1)
        return displays[gains.argmax()].tolist()

    def hear(self, shown: list[int], picked: list[int]) -> None:
        picks = softmax(-self._distances[shown].astype(np.float64) / self._spread, axis=0)
        for image in picked:
            self._logs += np.log(picks[shown.index(image)])
        self._logs[shown] = -np.inf
