"""Gather each group's score for every row, and choose the best totals.

Merging each group's own best hits would be wrong: an image can come first in all, and lead in none.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pitviper.coordinator.workers.division import Piece
from pitviper.index.rows import padded
from pitviper.index.snapshot import Snapshot
from pitviper.proto.hits import Hits
from pitviper.proto.selection import BestHits
from pitviper.proto.v1.worker_pb2 import ScoreRequest, ScoreResponse


class Columns:
    def __init__(self, whole: ScoreRequest) -> None:
        self._whole = whole
        self._lines: dict[str, list[int]] = defaultdict(list)
        for line, group in enumerate(whole.groups):
            self._lines[group.name].append(line)
        self.names = list(self._lines)
        """Of the groups. The parts of the work are each unit of the first, each of the second, and so on."""
        self._parts = [(unit, name) for name in self.names for unit in range(len(whole.units))]

    def request_for(self, pieces: Sequence[Piece]) -> ScoreRequest:
        names = {self._parts[piece.part][1] for piece in pieces}
        groups = [group for group in self._whole.groups if group.name in names]
        request = ScoreRequest(collection=self._whole.collection, groups=groups, columns=True)
        for part, first, end in pieces:
            number, name = self._parts[part]
            whole = self._whole.units[number]
            unit = request.units.add(
                catalog=whole.catalog, groups={name: whole.groups[name]}, first_row=first, end_row=end
            )
            if whole.HasField("candidates"):
                unit.candidates = whole.candidates
        return request

    def best(self, replies: Sequence[tuple[Sequence[Piece], ScoreResponse]], snapshot: Snapshot) -> Hits:
        whole, by_unit = self._whole, defaultdict[int, list[tuple[int, int, bytes]]](list)
        for pieces, reply in replies:
            columns = iter(reply.columns)
            for part, first, _ in pieces:
                number, name = self._parts[part]
                by_unit[number] += [(line, first, next(columns)) for line in self._lines[name]]
        best = BestHits.asked_for(whole)
        for number, unit in enumerate(whole.units):
            chosen = np.frombuffer(unit.candidates, np.uint16)
            is_range = not unit.HasField("candidates")
            first, end = (unit.first_row, unit.end_row) if is_range else (0, len(chosen))
            scores = np.empty((len(whole.groups), padded(end)), np.int32)
            for line, start, content in by_unit[number]:
                column = np.frombuffer(content, np.int32)
                scores[line, start * is_range :][: len(column)] = column
            best.offer(
                scores,
                first,
                end,
                chosen,
                unit.segment,
                snapshot.catalogs[unit.segment].ids,
                np.frombuffer(unit.excluded, np.uint8),
            )
        return best.hits()
