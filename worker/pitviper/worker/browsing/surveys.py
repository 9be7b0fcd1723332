"""From a history to the totals of its posterior, and a sample of it. The posterior itself stays here."""

import numpy as np
from numpy.typing import NDArray

from pitviper.index.store import Store
from pitviper.proto.files import stored
from pitviper.proto.v1.worker_pb2 import SurveyRequest, SurveyResponse, Unit
from pitviper.worker.browsing.chances import survey
from pitviper.worker.browsing.galleries import Gallery, gallery_of
from pitviper.worker.browsing.posteriors import Posteriors
from pitviper.worker.checks import require


class Surveyor:
    def __init__(self, store: Store) -> None:
        self._store, self._posteriors = store, Posteriors()

    def survey(self, request: SurveyRequest) -> SurveyResponse:
        require(request.aspects and request.tastes and request.units, "a survey lacks a part")
        require(all(len(t.weights) == len(request.aspects) for t in request.tastes), "a taste does not fit")
        masses, found = np.empty((len(request.units), len(request.tastes)), np.int64), []
        for unit, own_masses in zip(request.units, masses, strict=True):
            catalog = self._store.read_arrays(request.collection, stored(unit.catalog))
            require(
                "ids" in catalog and 0 < len(catalog["ids"]) == unit.end_row, "a unit is not a whole segment"
            )
            galleries = self._galleries(request, unit)
            if (chances := self._posteriors.after(request, unit, galleries)) is None:
                return SurveyResponse(needs_all_steps=True)
            priorities = survey(chances, catalog["ids"], request.salt, own_masses)
            rows = np.flatnonzero(priorities >= _floor(priorities, request.draws))
            found.append((unit.segment, rows, priorities[rows], chances[:, rows].T, galleries))
        floor = _floor(np.concatenate([priorities for _, _, priorities, _, _ in found]), request.draws)
        response = SurveyResponse(masses=masses.tobytes())
        for segment, rows, priorities, chances, galleries in found:
            kept = priorities >= floor
            response.priorities += priorities[kept].tobytes()
            response.places += (segment << 16 | rows[kept]).astype(np.uint32).tobytes()
            response.chances += (chances[kept].astype(np.uint32) << 16).tobytes()
            response.portraits += np.hstack(
                [gallery.portraits(rows[kept]) for gallery in galleries]
            ).tobytes()
        return response

    def _galleries(self, request: SurveyRequest, unit: Unit) -> list[Gallery]:
        galleries = []
        for aspect in request.aspects:
            require(all(group in unit.groups for group in aspect.groups), "a group has no file")
            named = [unit.groups[group] for group in aspect.groups]
            files = [self._store.read_arrays(request.collection, stored(file)) for file in named]
            galleries.append(gallery_of(aspect, files, tuple(file.checksum for file in named), unit.end_row))
        return galleries


def _floor(priorities: NDArray[np.int64], draws: int) -> int:
    """The least priority that is drawn."""
    if not draws:
        return np.iinfo(np.int64).max
    return max(1, int(np.partition(priorities, -draws)[-draws])) if len(priorities) > draws else 1
