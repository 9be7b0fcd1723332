"""Read files under the folders that the operator allows, and nowhere else, wherever a link leads."""

import os
import stat
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from pitviper.errors import NotFound, UnreadablePicture
from pitviper.printable import printable

# Without O_NONBLOCK, opening a named pipe would wait for a writer.
_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class AllowedFolders:
    def __init__(self, folders: Iterable[Path]) -> None:
        self._roots = []
        for folder in folders:
            if not folder.is_dir():
                raise NotFound(f"--allow-folder {folder} is not a folder")
            self._roots.append(os.path.join(os.fsencode(folder.resolve()), b""))

    def covers(self, path: bytes) -> bool:
        return self._locate(path) is not None

    def read(self, path: bytes, count: Callable[[int], None]) -> bytes:
        """`count` is told the size first, and may refuse it."""
        failure = f"cannot read {printable(path)[:300]}"
        if (located := self._locate(path)) is None:
            raise UnreadablePicture(f"{failure}: it is in no allowed folder")
        root, rest = located
        try:
            with ExitStack() as stack:
                descriptor = None
                # A part at a time, so that a link put in the way since the check is not followed.
                for part in (root, *rest.split(b"/")):
                    descriptor = os.open(part, _FLAGS, dir_fd=descriptor)
                    stack.callback(os.close, descriptor)
                assert descriptor is not None
                status = os.fstat(descriptor)
                if not stat.S_ISREG(status.st_mode):
                    raise UnreadablePicture(f"{failure}: it is not a plain file")
                count(status.st_size)
                with open(descriptor, "rb", closefd=False) as file:
                    return file.read(status.st_size)
        except OSError as error:
            raise UnreadablePicture(f"{failure}: {error.strerror}") from None

    def _locate(self, path: bytes) -> tuple[bytes, bytes] | None:
        if not self._roots or b"\0" in path:
            return None
        real = os.path.realpath(path)
        return next(((root, real.removeprefix(root)) for root in self._roots if real.startswith(root)), None)
