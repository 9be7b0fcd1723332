"""When a call counts as late, and how many late ones may be sent twice."""

FIRST_PATIENCE_SECONDS = 0.05
_TIMES_THE_USUAL = 3
_MEMORY = 0.05
# Hedges add load, so a cluster that is slow because it is busy gets one for every ten calls.
_HEDGES_PER_CALL, _MOST_HEDGES_SAVED = 0.1, 50


class Pace:
    """Threads may race to update it: a lost update only leaves an estimate as it was."""

    def __init__(self) -> None:
        self._seconds_per_cost = 0.001
        self._hedges = float(_MOST_HEDGES_SAVED)

    def note(self, cost: float, seconds: float) -> None:
        # One call that waited for a file says little about the next.
        seconds_per_cost = min(seconds / (1 + cost), _TIMES_THE_USUAL * self._seconds_per_cost)
        self._seconds_per_cost += _MEMORY * (seconds_per_cost - self._seconds_per_cost)
        self._hedges = min(self._hedges + _HEDGES_PER_CALL, _MOST_HEDGES_SAVED)

    def patience(self, cost: float) -> float:
        return max(FIRST_PATIENCE_SECONDS, _TIMES_THE_USUAL * self._seconds_per_cost * (1 + cost))

    def may_hedge(self) -> bool:
        return self._hedges >= 1

    def count_hedge(self) -> None:
        self._hedges -= 1
