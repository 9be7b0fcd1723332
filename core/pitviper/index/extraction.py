"""Extract features on all cores, in processes whose crashes and hangs cost only the file at fault."""

import faulthandler
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import IO

import xxhash

from pitviper.errors import Unavailable, UnreadablePicture
from pitviper.features.groups import PictureGroup, groups_of
from pitviper.index.catalog import SourceFile
from pitviper.index.scan import Failure
from pitviper.index.segment import IndexedImage

SECONDS_PER_FILE = 300
_BATCH = 16

Outcome = IndexedImage | Failure


def content_hash(file: IO[bytes]) -> bytes:
    digest = xxhash.xxh3_128()
    while chunk := file.read(1 << 16):
        digest.update(chunk)
    return digest.digest()


def extract_file(folder: bytes, source: SourceFile, features: Sequence[str]) -> Outcome:
    # Imported here, so that a rescan which finds nothing new does not load the decoders.
    from pitviper.features.picture import decode

    if not source.size:
        return Failure(source.path, "the file is empty")
    try:
        with open(os.path.join(folder, source.path), "rb") as file:
            digest = content_hash(file)
            file.seek(0)
            picture = decode(file)
    except OSError as error:
        return Failure(source.path, str(error.strerror))
    except UnreadablePicture as error:
        return Failure(source.path, str(error))
    rows = {
        group.name: group.extract(picture) for group in groups_of(features) if isinstance(group, PictureGroup)
    }
    return IndexedImage(source, digest, rows, picture.thumbnail())


class ExtractionPool:
    def __init__(self, folder: bytes, features: Sequence[str], processes: int) -> None:
        self._folder, self._features, self._processes = folder, features, processes
        self._executor: ProcessPoolExecutor | None = None

    def extract(self, sources: Iterable[SourceFile]) -> Iterator[Outcome]:
        """Outcomes in the order of the sources, with only a few batches in memory at a time."""
        remaining = iter(sources)
        running: deque[tuple[list[SourceFile], Future[list[Outcome]]]] = deque()
        while True:
            while len(running) < 8 * self._processes and (batch := list(islice(remaining, _BATCH))):
                running.append((batch, self._submit(batch)))
            if not running:
                return
            try:
                yield from running[0][1].result()
                running.popleft()
            except BrokenProcessPool:
                self._restart()
                while running:
                    yield from map(self._extract_alone, running.popleft()[0])

    def close(self) -> None:
        if self._executor:
            # Waiting for them could take minutes, and they write nothing that needs finishing.
            for process in self._executor._processes.values():
                process.kill()
            self._executor.shutdown(cancel_futures=True)
            self._executor = None

    def _extract_alone(self, source: SourceFile) -> Outcome:
        try:
            return self._submit([source]).result()[0]
        except BrokenProcessPool:
            self._restart()
            return Failure(
                source.path, f"the decoder crashed, ran out of memory or hung for {SECONDS_PER_FILE} s"
            )

    def _restart(self) -> None:
        self.close()
        if self._submit([]).exception():
            raise Unavailable("the processes that extract features cannot start")

    def _submit(self, batch: list[SourceFile]) -> Future[list[Outcome]]:
        if not self._executor:
            # Forking is unsafe in a process that has threads, as one that uses gRPC does.
            context = multiprocessing.get_context("spawn")
            self._executor = ProcessPoolExecutor(self._processes, context, _prepare_process)
        # Ctrl-C reaches the whole process group. Children inherit this mask, so only the parent hears it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return self._executor.submit(
                _extract_batch, self._folder, batch, self._features, SECONDS_PER_FILE
            )
        except BrokenProcessPool as error:
            failed: Future[list[Outcome]] = Future()
            failed.set_exception(error)
            return failed
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _prepare_process() -> None:
    # C decoders print complaints that would tear the progress bar. Their errors are reported.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _extract_batch(
    folder: bytes, batch: list[SourceFile], features: Sequence[str], seconds: float
) -> list[Outcome]:
    outcomes = []
    for source in batch:
        # This watchdog needs no GIL, so it also ends a decoder that is stuck in C.
        faulthandler.dump_traceback_later(seconds, exit=True)
        outcomes.append(extract_file(folder, source, features))
    faulthandler.cancel_dump_traceback_later()
    return outcomes
