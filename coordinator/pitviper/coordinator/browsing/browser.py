"""From a history to the next display, on the generation that it has pinned.

Before each step, a share of the chances goes back to all images evenly, in case the person has changed
their mind. That needs the totals of the step before, so a history that is not remembered here is gone
through again from its start. Nothing that is remembered changes an answer.
"""

import threading
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import xxhash
from cachetools import LRUCache
from numpy.typing import NDArray

from pitviper.coordinator.browsing.displays import choose, draws_for
from pitviper.coordinator.browsing.model import Model
from pitviper.coordinator.browsing.surveys import Survey, Surveyor
from pitviper.coordinator.collections.filters import Filter
from pitviper.coordinator.collections.generations import Generation, Pins
from pitviper.coordinator.collections.scopes import Filtered
from pitviper.coordinator.examples import absence_of
from pitviper.coordinator.responses.listing import list_images
from pitviper.coordinator.workers.fanout import Fanout
from pitviper.coordinator.workers.stored_rows import RowReader
from pitviper.errors import InvalidRequest
from pitviper.features.tastes import MASS_UNIT
from pitviper.index.catalog import signed_hash
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.proto.v1.worker_pb2 import Evidence
from pitviper.telemetry.metrics import Stage

_CHANGE_OF_MIND = 1 / 16
# Of those who change their mind, this share may change their taste too.
_CHANGE_OF_TASTE = 0.2
_KEPT_BYTES, _ENTRY_BYTES = 32 << 20, 2000


class _Taken(NamedTuple):
    """A step, and where it left the posterior."""

    evidence: Evidence
    masses: NDArray[np.int64]
    seen: list[int]
    """The places of its images that pass the filters."""
    absent: list[bytes]


class Browser:
    def __init__(self, fanout: Fanout, read_rows: RowReader) -> None:
        self._fanout, self._read_rows, self._lock = fanout, read_rows, threading.Lock()
        self._models: WeakKeyDictionary[Generation, Model] = WeakKeyDictionary()
        self._taken: LRUCache[bytes, _Taken] = LRUCache(
            _KEPT_BYTES, lambda taken: taken.evidence.ByteSize() + sum(map(len, taken.absent)) + _ENTRY_BYTES
        )

    def browse(self, request: wire.BrowseRequest, pins: Pins) -> wire.BrowseResponse:
        among, response = request.among, wire.BrowseResponse()
        if len(among.collections) != 1:
            raise InvalidRequest("browsing needs exactly one collection")
        generation, display = pins[among.collections[0]], response.display
        scope = generation.scope(Filter.of(among))
        places: list[int] = []
        if scope.count:
            surveyor = Surveyor(self._fanout, self._model_of(generation), scope.units)
            taken, survey = self._follow(request, scope, surveyor)
            response.unseen = scope.count - len({place for step in taken for place in step.seen})
            if absent := dict.fromkeys(path for step in taken for path in step.absent):
                names = [wire.ImageName(collection=among.collections[0], path=path) for path in absent]
                display.notices.append(f"{absence_of(names)}, and did not count")
            if response.unseen:
                with Stage("display"):
                    places, probabilities, plausible = choose(survey, surveyor.model, among.top)
                display.scores.extend(probabilities)
                response.plausible = min(round(plausible), response.unseen) if taken else response.unseen
            else:
                display.notices.append("every image has been shown")
        elif generation.manifest.images:
            display.notices.append("no image passes the filters")
        columns = [[place >> 16 for place in places], [place & 0xFFFF for place in places], [0] * len(places)]
        list_images(display, [scope.snapshot], columns, with_annotations=among.annotations)
        display.generations[among.collections[0]] = generation.manifest.generation
        return response

    def _model_of(self, generation: Generation) -> Model:
        if not (model := self._models.get(generation)):
            model = self._models[generation] = Model(generation.snapshot, self._read_rows)
        return model

    def _follow(
        self, request: wire.BrowseRequest, scope: Filtered, surveyor: Surveyor
    ) -> tuple[list[_Taken], Survey]:
        manifest, model = scope.snapshot.manifest, surveyor.model
        start = scope.snapshot.collection, manifest.generation, manifest.counts.name, Filter.of(request.among)
        key, taken = xxhash.xxh3_128_digest(repr(start).encode()), []
        evidence: list[Evidence] = []
        masses = np.full(len(model.request.tastes), scope.count * MASS_UNIT)
        salt = signed_hash(b"%d %d" % (request.seed, len(request.steps)))
        draws, survey = draws_for(request.among.top), None
        for number, step in enumerate(request.steps, 1):
            key = xxhash.xxh3_128_digest(key + step.SerializeToString())
            with self._lock:
                known = self._taken.get(key)
            if not known:
                known = _read_step(step, scope, model, masses, evidence[-1].digest if evidence else b"")
                is_last = number == len(request.steps)
                totals = surveyor.survey([*evidence, known.evidence], draws if is_last else 0, salt)
                known, survey = known._replace(masses=totals.masses), totals if is_last else None
                with self._lock:
                    self._taken[key] = known
            taken.append(known)
            evidence.append(known.evidence)
            masses = known.masses
        return taken, survey or surveyor.survey(evidence, draws, salt)


def _read_step(
    step: wire.BrowseStep, scope: Filtered, model: Model, masses: NDArray[np.int64], after: bytes
) -> _Taken:
    """Its masses are still those from before it."""
    paths = [*step.picked, *step.passed]
    places = scope.snapshot.locate(paths)
    present, picked = [place for place in places if place], sum(map(bool, places[: len(step.picked)]))
    # What is left of a step whose picks have all gone must not read as one in which nothing was picked.
    is_telling = present and (picked or not step.picked)
    seen = [segment << 16 | row for segment, row in present if scope.allowed[segment][row]]
    whole = max(1, int(masses.sum()))
    tastes = (1 - _CHANGE_OF_TASTE) * masses / whole + _CHANGE_OF_TASTE / len(masses)
    evidence = Evidence(
        portraits=model.portraits([(scope.snapshot, p) for p in present]).tobytes() if is_telling else b"",
        picked=picked,
        places=np.array(seen, np.uint32).tobytes(),
        kept=(1 - _CHANGE_OF_MIND) * scope.count * MASS_UNIT / whole,
        renewed=(_CHANGE_OF_MIND * tastes).tolist(),
    )
    evidence.digest = xxhash.xxh3_128_digest(
        (after or model.request.SerializeToString()) + evidence.SerializeToString()
    )
    return _Taken(
        evidence, masses, seen, [path for path, place in zip(paths, places, strict=True) if not place]
    )
