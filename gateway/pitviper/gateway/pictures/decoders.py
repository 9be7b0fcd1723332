"""From a picture that a query brings to its rows. A server does this where a crash cannot take it down."""

import hashlib
import io
import os
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from queue import Empty, LifoQueue
from typing import IO, TYPE_CHECKING, NamedTuple

from cachetools import LRUCache

from pitviper.annotations.fields import searchable_text
from pitviper.cores import CORES
from pitviper.errors import Overloaded, PitviperError, Unavailable, UnreadablePicture
from pitviper.features.cropping import WHOLE
from pitviper.features.groups import Box, TextGroup, groups_of, learned_groups_of
from pitviper.features.isolation import ChildPool
from pitviper.indexing.options import DEFAULT_FEATURES

if TYPE_CHECKING:
    from pitviper.features.picture import Picture

SECONDS_PER_PICTURE = 60
_WAIT_SECONDS = 30
_WARM_UP_SECONDS = 3
_REMEMBERED_BYTES = 64 << 20
_ONE_PIXEL = b"P5 1 1 255 \0"


class Extracted(NamedTuple):
    rows: dict[str, tuple[str, bytes]]
    """For each group, its version and the row."""
    pixels: int


Source = IO[bytes] | bytes
"""An open file, or the path of one, which may be too large to hold in memory."""
Extract = Callable[[Source, Sequence[str], Box], Extracted]
"""Takes a file, features as `--features` names them, and a region."""
Caption = Callable[[str, str], bytes]
"""Takes words, and a feature whose model can give them a row."""


def decode_source(file: Source, region: Box) -> Picture:
    # Imported here, so that a search by indexed images does not load the decoders.
    from pitviper.features.picture import decode

    try:
        with open(file, "rb") if isinstance(file, bytes) else nullcontext(file) as opened:
            return decode(opened, region)
    except OSError as error:
        raise UnreadablePicture(str(error.strerror)) from error


def extract_here(file: Source, features: Sequence[str], region: Box = WHOLE) -> Extracted:
    picture = decode_source(file, region)
    texts = searchable_text({"embedded": picture.annotations})
    rows = {
        group.name: (
            group.version,
            group.extract(texts) if isinstance(group, TextGroup) else group.row_of(picture),
        )
        for group in groups_of(features)
    }
    return Extracted(rows, picture.pixels)


def caption_here(text: str, feature: str) -> bytes:
    (group,) = learned_groups_of([feature])
    return group.extract_text(text) if group.extract_text else b""


class IsolatedDecoders:
    """A process for each core, with one picture at a time, so that a crash fails only that picture."""

    def __init__(self) -> None:
        # Clients send all their examples again at each step of a search.
        self._remembered: LRUCache[Hashable, Extracted] = LRUCache(_REMEMBERED_BYTES, _size_of)
        self._lock = threading.Lock()
        self._all = [ChildPool(1) for _ in range(CORES)]
        # The last one used comes first, so the others start only once pictures come at the same time.
        self._idle: LifoQueue[ChildPool] = LifoQueue()
        for child in self._all:
            self._idle.put(child)
        # A little later, so that it does not slow the server's own start.
        self._warming = threading.Timer(_WARM_UP_SECONDS, self._warm_up)
        self._warming.daemon = True
        self._warming.start()

    def extract(self, file: Source, features: Sequence[str], region: Box = WHOLE) -> Extracted:
        key = _identity_of(file), tuple(features), region
        with self._lock:
            if known := self._remembered.get(key):
                return known
        sent = file if isinstance(file, bytes) else io.BytesIO(file.read())
        extracted = self.run(features, partial(extract_here, sent, features, region))
        with self._lock:
            self._remembered[key] = extracted
        return extracted

    def caption(self, text: str, feature: str) -> bytes:
        try:
            return self.run([feature], partial(caption_here, text, feature))
        except UnreadablePicture:
            raise Unavailable("the model that reads words crashed, ran out of memory or hung") from None

    def run[Result](self, features: Sequence[str], work: Callable[[], Result]) -> Result:
        # Here, because a download may take longer than a child is given.
        for group in learned_groups_of(features):
            group.fetch()
        try:
            child = self._idle.get(timeout=_WAIT_SECONDS)
        except Empty:
            raise Overloaded("too many pictures are waiting to be decoded: try again") from None
        try:
            return child.run_within(SECONDS_PER_PICTURE, work)
        finally:
            self._idle.put(child)

    def close(self) -> None:
        self._warming.cancel()
        for child in self._all:
            child.close()

    def _warm_up(self) -> None:
        with suppress(PitviperError):
            self.extract(io.BytesIO(_ONE_PIXEL), DEFAULT_FEATURES)


def _identity_of(file: Source) -> Hashable:
    if isinstance(file, bytes):
        try:
            found = os.stat(file)
        except OSError as error:
            raise UnreadablePicture(str(error.strerror)) from error
        return file, found.st_size, found.st_ctime_ns
    # A hash that nobody can forge, or one client could decide what another's picture finds.
    file.seek(0)
    digest: bytes = hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]
    file.seek(0)
    return digest


def _size_of(extracted: Extracted) -> int:
    return sum(500 + len(row) for _, row in extracted.rows.values())
