"""Follow the store's commits beside the queries, so that none of them waits for the store.

A new generation is searched only once its shards are ready on some worker. While the store is down,
the generations in hand stay.
"""

import logging
import threading
import time

from pitviper.coordinator.collections.generations import RECHECK_SECONDS, Generation, Generations
from pitviper.coordinator.workers.cluster import Cluster
from pitviper.errors import PitviperError, StoreError

_FIRST_POLL_SECONDS, _POLL_SECONDS = 0.002, 0.05
_log = logging.getLogger(__name__)


class Follower:
    def __init__(self, generations: Generations, cluster: Cluster) -> None:
        self._generations, self._cluster = generations, cluster
        self._upcoming: dict[str, Generation] = {}
        self.faults: dict[str, str] = {}
        """By collection, or under no name for the store. Empty where all is well."""
        self._stopping, self._woken = threading.Event(), threading.Event()
        self.why_not_ready = "the store has not been read yet"
        threading.Thread(target=self._keep_following, name="follower", daemon=True).start()

    def close(self) -> None:
        self._stopping.set()
        self._woken.set()

    def expect(self, name: str, generation: int) -> None:
        """A writer waits to see this commit searched."""
        # A generation that is on its way to the workers must get there first.
        if name not in self._upcoming:
            current = self._generations.in_hand(name)
            is_known = current and current.manifest.generation >= generation
            if not (is_known and name in self._generations.names()):
                self._woken.set()

    def _keep_following(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                names = self._generations.list_store()
                self._upcoming = {name: g for name, g in self._upcoming.items() if name in names}
                self.faults = {name: fault for name, fault in self.faults.items() if name in ("", *names)}
                for name in names:
                    self._look_at(name)
                for name in self._cluster.layout.homes.keys() - names if self.why_not_ready else ():
                    _log.warning("--place names %r, which is not a collection yet", name)
                self._note("", "")
                self.why_not_ready = ""
            except Exception as error:  # Nothing else would ever look at the store again.
                self._note("", f"cannot follow the store: {error}")
                # A cache outlasts S3, but no worker can read a folder that has gone.
                if self.why_not_ready or isinstance(error, StoreError):
                    self.why_not_ready = str(error)
            self._adopt_until_next_look()

    def _adopt_until_next_look(self) -> None:
        started = time.monotonic()
        while (waited := time.monotonic() - started) < RECHECK_SECONDS and not self._stopping.is_set():
            for name, generation in list(self._upcoming.items()):
                if self._cluster.is_ready_for(name, generation.manifest) or not self._cluster.peers.up():
                    self._generations.adopt(self._upcoming.pop(name), self._generations.in_hand(name))
            # The shards of an upload or an edit are ready within milliseconds, and its writer is waiting.
            pause = min(_FIRST_POLL_SECONDS + waited / 4, _POLL_SECONDS)
            if self._woken.wait(pause if self._upcoming else RECHECK_SECONDS - waited):
                return

    def _look_at(self, name: str) -> None:
        current = self._generations.in_hand(name)
        try:
            # One generation at a time, or a busy writer could keep the workers from ever catching up.
            newest = self._upcoming.get(name)
            if not newest or not self._generations.is_on_record(newest):
                newest = self._generations.load(name, current)
            newest.prepare()
        except PitviperError as error:
            self._note(name, f"collection {name!r} cannot be brought up to date: {error}")
            # Queries then meet the damage and name it, where they would have gone stale in silence.
            if isinstance(error, StoreError):
                self._generations.forget([name])
            return
        self._note(name, "")
        if current and newest is not current:
            self._upcoming[name] = newest
            self._cluster.want(name, [current.manifest, newest.manifest])
        elif not current:
            self._upcoming.pop(name, None)
            self._generations.adopt(newest, None)

    def _note(self, subject: str, fault: str) -> None:
        if fault and fault != self.faults.get(subject):
            _log.warning("%s", fault)
        self.faults[subject] = fault
