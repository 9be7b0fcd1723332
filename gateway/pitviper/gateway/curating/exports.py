"""A list of images as a spreadsheet, or as an archive of their originals. Both are made as they are sent.

No name or annotation can act as a formula, and no entry of an archive leads out of its folder or shares
another's name on any file system.
"""

import csv
import io
import os
import re
import time
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import batched
from typing import IO, NamedTuple

from pitviper.annotations.fields import Fields, decode_annotations, merged
from pitviper.annotations.text import one_line
from pitviper.errors import InvalidRequest, NotFound, PitviperError
from pitviper.gateway.meta.paths import shown_path
from pitviper.gateway.pictures.images import Images
from pitviper.gateway.queries import Indexed
from pitviper.gateway.requests import check_limit
from pitviper.printable import printable
from pitviper.proto.v1.coordinator_pb2 import Description

MAX_IMAGES = 10_000
MAX_ZIP_BYTES = 20 << 30
CONTENTS = "contents.csv"

_DESCRIBED_AT_ONCE = 500
_CHUNK_BYTES = 1 << 20
_MAX_CELL = 32_000
_MAX_STEM_BYTES = 200
_GONE = "it is no longer in the collection"
_NO_ORIGINAL = "the server cannot read the original, so this is a smaller copy"
# Where Excel splits at semicolons, it ignores the quotes of all but the first cell.
_BEFORE_FORMULA = re.compile(r'(?:^|(?<=;))(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20])')
_UNSAFE_IN_NAMES = re.compile(r'[<>:"/\\|?*]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))', re.IGNORECASE)


class Entry(NamedTuple):
    image: Indexed
    described: Description

    @property
    def fields(self) -> Fields:
        return merged(decode_annotations(self.described.annotations))


def entries_of(images: Images, listed: Sequence[Indexed]) -> list[Entry]:
    """Each once. One of a collection that the viewer may not see refuses them all."""
    check_limit(len(listed), MAX_IMAGES, "images")
    entries = list[Entry]()
    for batch in batched(dict.fromkeys(listed), _DESCRIBED_AT_ONCE, strict=False):
        entries += map(Entry, batch, images.descriptions(batch), strict=True)
    return entries


def as_csv(entries: Sequence[Entry], url_of: Callable[[Indexed], str]) -> Iterator[bytes]:
    return _table(
        entries, "url", [(url_of(e.image), "") if e.described.is_indexed else ("", _GONE) for e in entries]
    )


def as_zip(images: Images, entries: Sequence[Entry]) -> Iterator[bytes]:
    """One that is past the limit is refused now, and not as it is read."""
    if (size := sum(entry.described.size for entry in entries)) > MAX_ZIP_BYTES:
        raise InvalidRequest(
            f"the originals have {size / 2**30:,.1f} GiB, past the limit of {MAX_ZIP_BYTES >> 30} GiB"
        )
    return _archive(images, entries)


def _table(entries: Sequence[Entry], heading: str, places: Sequence[tuple[str, str]]) -> Iterator[bytes]:
    """Each place is what goes under the heading, and a remark."""
    names = list(dict.fromkeys(name for entry in entries for name in entry.fields))
    own = ["collection", "path", "bytes", heading, "remark"]
    # Without the mark, Excel reads the text in the machine's own code page.
    yield "\ufeff".encode() + _line(
        [*own, *(f"{name} (annotation)" if name in own else one_line(name) for name in names)]
    )
    for entry, place in zip(entries, places, strict=True):
        (collection, path), fields = entry.image, entry.fields
        about = collection, printable(shown_path(path)), str(entry.described.size or "")
        yield _line([*about, *place, *(_cell(fields.get(name, ())) for name in names)])


def _cell(values: Iterable[str]) -> str:
    return one_line("; ".join(values))


def _line(cells: Iterable[str]) -> bytes:
    text = io.StringIO()
    safe = (_BEFORE_FORMULA.sub("'", cell)[:_MAX_CELL] for cell in cells)
    csv.writer(text, quoting=csv.QUOTE_ALL).writerow(safe)
    return text.getvalue().encode()


class _Outlet(io.RawIOBase):
    """It cannot seek, so the archive is written from start to end."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, content: bytes, /) -> int:  # type: ignore[override]
        self._pieces.append(bytes(content))
        return len(content)

    def drained(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def _archive(images: Images, entries: Sequence[Entry]) -> Iterator[bytes]:
    outlet, names, places = _Outlet(), _Names(), []
    with zipfile.ZipFile(outlet, "w") as archive:
        for entry in entries:
            file, remark = _opened(images, entry)
            name = names.of(entry.image, b".small.jpg" if remark else b"") if file else ""
            places.append((name, remark))
            if file:
                is_large = entry.described.size > zipfile.ZIP64_LIMIT / 2
                with file, archive.open(_info(name), "w", force_zip64=is_large) as member:
                    for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
                        member.write(chunk)
                        yield outlet.drained()
        archive.writestr(_info(CONTENTS), b"".join(_table(entries, "file", places)))
    yield outlet.drained()


def _opened(images: Images, entry: Entry) -> tuple[IO[bytes] | None, str]:
    try:
        if relayed := images.relayed(entry.image):
            return io.BytesIO(relayed.content), ""
    except PitviperError as error:
        return None, str(error)
    with suppress(NotFound):
        if entry.described.is_indexed:
            with suppress(OSError):
                if path := images.original(*entry):
                    return open(path, "rb"), ""
            return io.BytesIO(images.smaller_copy(*entry)), _NO_ORIGINAL
    return None, _GONE


def _info(name: str) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(name, time.localtime()[:6])
    info.external_attr = 0o100644 << 16
    return info


class _Names:
    """Within an archive. Windows and macOS tell no letter cases apart, and refuse some names."""

    def __init__(self) -> None:
        self._taken, self._folders = {CONTENTS}, dict[tuple[bytes, ...], str]()
        self._copies = Counter[str]()

    def of(self, image: Indexed, ending: bytes) -> str:
        *folders, name = image.collection.encode(), *shown_path(image.path).split(b"/")
        prefix = ""
        for depth, folder in enumerate(folders):
            if (key := tuple(folders[: depth + 1])) not in self._folders:
                self._folders[key] = self._free(prefix, folder) + "/"
            prefix = self._folders[key]
        return self._free(prefix, name + ending)

    def _free(self, prefix: str, wanted: bytes) -> str:
        stem, extension = os.path.splitext(unicodedata.normalize("NFC", printable(wanted)))
        stem = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
        plain = name = prefix + _UNSAFE_IN_NAMES.sub("_", stem + extension[:10])
        while name.casefold() in self._taken:
            self._copies[plain.casefold()] += 1
            name = prefix + _UNSAFE_IN_NAMES.sub(
                "_", f"{stem} ({self._copies[plain.casefold()] + 1}){extension[:10]}"
            )
        self._taken.add(name.casefold())
        return name
