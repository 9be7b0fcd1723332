"""Child processes for decoders, so that one which crashes or hangs takes nothing else with it."""

import faulthandler
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from pitviper.errors import Unavailable, UnreadablePicture


class ChildPool:
    """The death of a child fails all work in hand with BrokenProcessPool. One thread may use it at a time."""

    def __init__(self, processes: int) -> None:
        self._processes = processes
        self._executor: ProcessPoolExecutor | None = None

    def submit[**Arguments, Result](
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        if not self._executor:
            # Forking is unsafe in a process that has threads, as one that uses gRPC does.
            context = multiprocessing.get_context("spawn")
            self._executor = ProcessPoolExecutor(self._processes, context, _prepare_process)
        # Ctrl-C reaches the whole process group. Children inherit this mask, so only the parent hears it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return self._executor.submit(function, *args, **kwargs)
        except BrokenProcessPool as error:
            failed: Future[Result] = Future()
            failed.set_exception(error)
            return failed
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def run_within[Result](self, seconds: float, work: Callable[[], Result]) -> Result:
        """Waits for work on one picture. If the child crashes or hangs, that picture is unreadable."""
        self.replace_if_dead()
        try:
            return self.submit(_in_time, work, seconds).result()
        except BrokenProcessPool:
            self.close()
            raise UnreadablePicture(cause_of_death(seconds)) from None

    def replace_if_dead(self) -> None:
        """So that the next work is not blamed for a child that died while it was idle."""
        if self._executor and self._executor._broken:
            self.close()

    def restart(self) -> None:
        self.close()
        if self.submit(os.getpid).exception():
            raise Unavailable("the processes that read pictures cannot start")

    def close(self) -> None:
        # Killing the children fails the work in hand, whose thread then closes the pool too.
        executor, self._executor = self._executor, None
        if executor:
            # Waiting for them could take minutes, and they write nothing that needs finishing.
            for process in executor._processes.values():
                process.kill()
            executor.shutdown(cancel_futures=True)


@contextmanager
def dying_after(seconds: float) -> Iterator[None]:
    """For use in a child. This watchdog needs no GIL, so it also ends a decoder that is stuck in C."""
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def cause_of_death(seconds: float) -> str:
    return f"the decoder crashed, ran out of memory or hung for {seconds:g} s"


def _in_time[Result](work: Callable[[], Result], seconds: float) -> Result:
    with dying_after(seconds):
        return work()


def _prepare_process() -> None:
    # C decoders print complaints that would tear the progress bar. Their errors are reported.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
