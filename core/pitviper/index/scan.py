"""Walk a folder for picture files, holding no more than the folders still to visit."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from pitviper.features.formats import media_type
from pitviper.index.catalog import SourceFile

# File servers and desktops keep previews and deleted files in these, and in hidden folders.
_HOUSEKEEPING = {b"@eaDir", b"@Recycle", b"#recycle", b"#snapshot", b"$RECYCLE.BIN", b"__MACOSX"}


class Failure(NamedTuple):
    path: bytes
    reason: str


@dataclass
class Scan:
    folder: bytes
    skipped: Counter[str] = field(default_factory=Counter)
    """Files that are not pictures, by extension, and symbolic links."""
    unreadable: dict[bytes, str] = field(default_factory=dict)
    """The reason for each path. A folder's ends in a slash."""

    def __iter__(self) -> Iterator[SourceFile]:
        pending = [b""]
        while pending:
            prefix = pending.pop()
            try:
                with os.scandir(os.path.join(self.folder, prefix)) as entries:
                    for entry in entries:
                        if source := self._visit(entry, prefix + entry.name, pending):
                            yield source
            except OSError as error:
                self.unreadable[prefix or b"./"] = str(error.strerror)

    def could_not_see(self, path: bytes) -> bool:
        """Whether this path's absence from the scan proves nothing."""
        folders = accumulate(name + b"/" for name in path.split(b"/")[:-1])
        return any(place in self.unreadable for place in (b"./", *folders, path))

    def _visit(self, entry: os.DirEntry[bytes], path: bytes, pending: list[bytes]) -> SourceFile | None:
        if entry.name.startswith(b".") or entry.name in _HOUSEKEEPING:
            return None
        if entry.is_symlink():
            # A link inside the folder repeats a file, and one out of it would publish another's.
            self.skipped["symbolic link"] += 1
        elif entry.is_dir():
            pending.append(path + b"/")
        elif not entry.is_file() or not media_type(path):
            self.skipped[os.path.splitext(path)[1].lower().decode(errors="replace") or "no extension"] += 1
        else:
            try:
                status = entry.stat()
                # Wrapped into 64 bits, which dates such as Windows' 1601 do not fit.
                return SourceFile(path, status.st_size, (status.st_mtime_ns + 2**63) % 2**64 - 2**63)
            except OSError as error:
                self.unreadable[path] = str(error.strerror)
        return None


def describe_skipped(skipped: Counter[str]) -> str:
    return ", ".join(f"{kind} ({count:,})" for kind, count in skipped.most_common())
