"""One survey of the posterior, answered by the workers as one worker would have answered it.

A segment is never divided, so that a worker meets the rows whose chances it has kept.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pitviper.coordinator.browsing.model import Model
from pitviper.coordinator.workers.dispatch import Task, Work
from pitviper.coordinator.workers.division import Piece
from pitviper.coordinator.workers.fanout import Fanout
from pitviper.features.portraits import Bytes
from pitviper.features.tastes import Singles
from pitviper.proto.v1.worker_pb2 import Evidence, SurveyRequest, SurveyResponse, Unit

# Enough for a replica that others have relieved for a few steps to catch up.
_RECENT_STEPS = 6
# Of a portrait, as many bytes as cost one row of a usual search.
_USUAL_BYTES = 70


class Survey(NamedTuple):
    masses: NDArray[np.int64]
    """The sum of each taste's chances, in MASS_UNITs."""
    priorities: Singles
    """Of the drawn images, falling. The rest has a line for each of them."""
    places: NDArray[np.uint32]
    chances: Singles
    portraits: Bytes


class Surveyor(NamedTuple):
    fanout: Fanout
    model: Model
    units: Sequence[Unit]

    def survey(self, steps: Sequence[Evidence], draws: int = 0, salt: int = 0) -> Survey:
        replies = self._ask(steps, max(0, len(steps) - _RECENT_STEPS), draws, salt, 1)
        if any(reply.needs_all_steps for _, reply in replies):
            replies = self._ask(steps, 0, draws, salt, len(steps))
        tastes = len(self.model.request.tastes)
        # Two workers may both have answered for a segment.
        masses = {
            piece.part: own
            for pieces, reply in replies
            for piece, own in zip(
                pieces, np.frombuffer(reply.masses, np.int64).reshape(-1, tastes), strict=True
            )
        }

        def joined(field: str, dtype: DTypeLike) -> NDArray[Any]:
            return np.frombuffer(b"".join(getattr(reply, field) for _, reply in replies), dtype)

        priorities = joined("priorities", np.int64)
        best = np.unique(-priorities, return_index=True)[1][:draws]
        return Survey(
            np.sum(list(masses.values()), axis=0),
            (priorities[best] >> 32).astype(np.int32).view(np.float32),
            joined("places", np.uint32)[best],
            joined("chances", np.float32).reshape(-1, tastes)[best],
            joined("portraits", np.uint8).reshape(-1, self._size)[best],
        )

    @property
    def _size(self) -> int:
        return sum(aspect.size for aspect in self.model.aspects)

    def _ask(
        self, steps: Sequence[Evidence], first: int, draws: int, salt: int, passes: int
    ) -> list[tuple[Sequence[Piece], SurveyResponse]]:
        def request_for(pieces: Sequence[Piece]) -> SurveyRequest:
            request = SurveyRequest(steps=steps[first:], draws=draws, salt=salt)
            request.MergeFrom(self.model.request)
            request.after = steps[first - 1].digest if first else b""
            request.units.extend(self.units[piece.part] for piece in pieces)
            return request

        cluster = self.fanout.cluster
        # Sharded by features, the holder of the largest group fetches the others, as any worker may.
        group = max(self.model.aspects, key=lambda aspect: aspect.size).groups[0]
        cost = passes * self._size / _USUAL_BYTES / cluster.layout.rows_worth_a_call
        tasks = [
            Task(cluster.key_of(unit.catalog.name, group), 0, unit.end_row, unit.end_row * cost, False)
            for unit in self.units
        ]
        return self.fanout.run(Work(self.model.request.collection, tasks, "Survey", request_for))
