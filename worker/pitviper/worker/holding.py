"""The shards that coordinators want this worker to have ready. They are loaded beside the queries."""

import logging
import threading
import time
from dataclasses import dataclass

from pitviper.errors import PitviperError, StoreError
from pitviper.index.store import Store
from pitviper.proto.files import stored
from pitviper.proto.v1.worker_pb2 import HoldRequest, HoldResponse, Shard
from pitviper.telemetry.metrics import HELD_SHARDS

# A shard stays this long after the last coordinator has asked for it.
_FORGET_SECONDS = 30
_REVISIT_SECONDS = 5
_WAIT_SECONDS = 0.2
_log = logging.getLogger(__name__)


@dataclass
class _Wanted:
    shard: Shard
    asked_at: float
    is_held: bool = False
    fault: str = ""
    due_at: float = 0


class Holding:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._wanted: dict[str, _Wanted] = {}
        self._changed = threading.Condition()
        self._loader: threading.Thread | None = None

    def hold(self, request: HoldRequest) -> HoldResponse:
        now = time.monotonic()
        with self._changed:
            if not self._loader:
                self._loader = threading.Thread(target=self._keep_loading, name="loader", daemon=True)
                self._loader.start()
            # A shard has fewer files once a feature has been removed.
            known = {key: wanted.shard for key, wanted in self._wanted.items()}
            new = [_Wanted(shard, now) for shard in request.shards if shard != known.get(shard.key)]
            self._wanted |= {wanted.shard.key: wanted for wanted in new}
            for shard in request.shards:
                self._wanted[shard.key].asked_at = now
            if new:
                self._changed.notify_all()
                # Small shards are ready at once, and then this reply says so.
                self._changed.wait_for(lambda: all(wanted.due_at for wanted in new), _WAIT_SECONDS)
            held = [key for key, wanted in self._wanted.items() if wanted.is_held]
            return HoldResponse(held=held, faults={k: w.fault for k, w in self._wanted.items() if w.fault})

    def _keep_loading(self) -> None:
        while True:
            with self._changed:
                now = time.monotonic()
                self._forget([key for key, w in self._wanted.items() if now - w.asked_at > _FORGET_SECONDS])
                HELD_SHARDS.set(sum(wanted.is_held for wanted in self._wanted.values()))
                if not (due := [wanted for wanted in self._wanted.values() if wanted.due_at <= now]):
                    self._changed.wait(1)
            for wanted in due:
                # While a cluster starts, shards move on before their turn comes.
                if wanted.is_held or time.monotonic() - wanted.asked_at < _REVISIT_SECONDS:
                    self._load(wanted)
                with self._changed:
                    wanted.due_at = time.monotonic() + (
                        _REVISIT_SECONDS if wanted.is_held or wanted.fault else 1
                    )
                    self._changed.notify_all()

    def _forget(self, keys: list[str]) -> None:
        if files := {stored(file) for key in keys for file in self._wanted.pop(key).shard.files}:
            kept = {stored(file) for wanted in self._wanted.values() for file in wanted.shard.files}
            self._store.mapped.release(files - kept)

    def _load(self, wanted: _Wanted) -> None:
        """Also again and again: a file that nobody reads is the first to leave the cache."""
        try:
            for file in wanted.shard.files:
                self._store.read_arrays(wanted.shard.collection, stored(file))
            wanted.is_held, wanted.fault = True, ""
        except PitviperError as error:
            # A store that is down will be back, and says nothing against the shard.
            fault = str(error) if isinstance(error, StoreError) else ""
            # One that was ready and is gone has most likely just been collected.
            if fault and fault != wanted.fault and not wanted.is_held:
                _log.warning("cannot load a shard of %r: %s", wanted.shard.collection, fault)
            wanted.is_held, wanted.fault = False, fault
