"""What the files around a picture say of it: its sidecars, and the web pages that show it."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from pitviper.annotations.fields import Fields, combined, encode_annotations
from pitviper.errors import InvalidRequest
from pitviper.index.catalog import signed_hash
from pitviper.indexing.scan import FileState, Scan

UNREAD = 1
"""In place of the hash of surroundings that could not be read, so that the next run tries again."""

# A site's logo is on every page, and is about none of them.
_MOST_PAGES = 10


class Surroundings:
    """A file that cannot be read is noted in the scan, and what it said before stands."""

    def __init__(self, scan: Scan, known_pages: Mapping[str, Any]) -> None:
        self._scan = scan
        self.pages = {p: page for p, page in known_pages.items() if scan.could_not_see(os.fsencode(p))}
        """Each page's size, time and pictures. It is kept between runs, so a page is parsed once."""
        for path, *state in scan.pages:
            page = known_pages.get(os.fsdecode(path))
            if not page or page["state"] != state:
                page = self._read_page(path, state) or page
            if page:
                self.pages[os.fsdecode(path)] = page
        self._mentions: dict[bytes, list[Fields]] = defaultdict(list)
        for _, page in sorted(self.pages.items()):
            for picture, fields in page["pictures"].items():
                # Pages saved on Windows or macOS may spell a file in another case.
                self._mentions[os.fsencode(picture).lower()].append(fields)

    def hashes(self, paths: Sequence[bytes], sidecars: Mapping[bytes, list[FileState]]) -> list[int]:
        """0 for a picture that stands alone."""
        if not sidecars and not self._mentions:
            return [0] * len(paths)
        return [
            self._hash(path, sidecars.get(path)) if path in sidecars or path.lower() in self._mentions else 0
            for path in paths
        ]

    def page_fields(self, picture: bytes) -> Fields:
        return combined(self._mentions.get(picture.lower(), [])[:_MOST_PAGES])

    def sidecar_fields(self, sidecars: Iterable[FileState]) -> list[Fields | None]:
        """None for one that cannot be read."""
        found = []
        for path, *_ in sidecars:
            from pitviper.annotations.xmp import MAX_XMP_BYTES, read_xmp

            found.append(self._read(path, MAX_XMP_BYTES, read_xmp))
        return found

    def _hash(self, path: bytes, sidecars: list[FileState] | None) -> int:
        return signed_hash(repr(sidecars).encode() + encode_annotations({"pages": self.page_fields(path)}))

    def _read_page(self, path: bytes, state: list[Any]) -> dict[str, Any] | None:
        from pitviper.annotations.pages import MAX_PAGE_BYTES, read_page

        pictures = self._read(path, MAX_PAGE_BYTES, lambda content: read_page(content, path))
        if pictures is None:
            return None
        return {"state": state, "pictures": {os.fsdecode(p): fields for p, fields in pictures.items()}}

    def _read[Parsed](self, path: bytes, limit: int, parse: Callable[[bytes], Parsed]) -> Parsed | None:
        try:
            with open(os.path.join(self._scan.folder, path), "rb") as file:
                # One byte past the limit is enough for the parser to name it.
                return parse(file.read(min(limit, os.fstat(file.fileno()).st_size) + 1))
        except OSError as error:
            self._scan.unreadable[path] = str(error.strerror)
        except InvalidRequest as error:
            self._scan.unreadable[path] = str(error)
        return None
