"""Collections, each a series of numbered manifests and the files that they name.

No file changes once it has its name, and a manifest's number is never freed: a slow writer could
win it again. So an expired manifest is emptied, and a removed collection ends in a marker.
"""

import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO

import xxhash

from pitviper.errors import InvalidRequest, StoreError
from pitviper.extras import require_extra
from pitviper.index.address import StoreAddress
from pitviper.index.arrays import Arrays
from pitviper.index.cache import Cache
from pitviper.index.folder import Folder, failing_to
from pitviper.index.mapping import MappedFiles, map_verified
from pitviper.index.mapping import StoredFile as StoredFile
from pitviper.index.medium import Chunks, Medium
from pitviper.printable import printable

MAX_NAME_BYTES = 200
REMOVED = b"removed\n"
_MANIFESTS, _FILES, _PREVIEWS, _NOTES = "manifests", "files", "previews", ".indexing"
_OUR_FILE = re.compile(r"\.?[0-9a-f]{20}\.[^/]+$")
_PREVIEW = re.compile(r"([0-9a-f]{32})\.jpg")


def is_valid_name(name: str) -> bool:
    """Whether it can name a collection or a file without leading out of the store."""
    is_one_part = not name.startswith(".") and "/" not in name and "\\" not in name
    return is_one_part and printable(name) == name and 0 < len(name.encode()) <= MAX_NAME_BYTES


def _check_name(name: str) -> str:
    if not is_valid_name(name):
        raise InvalidRequest(
            f"{name!r} is not a valid name: --name takes up to {MAX_NAME_BYTES} bytes of printable text, "
            "with no slash and no leading dot"
        )
    return name


class Store:
    def __init__(self, address: StoreAddress | Path) -> None:
        self.address = address if isinstance(address, StoreAddress) else StoreAddress(str(address))
        self.root = self.address.local_folder
        """A local folder for scratch files and the default database, whose names start with a dot."""
        self.medium: Medium = Folder(self.root)
        self.mapped = MappedFiles()
        self._cache: Cache | None = None
        self._latest: dict[str, int] = {}
        if self.address.is_remote:
            require_extra("s3", "a store on S3")
            from pitviper.index.bucket import Bucket

            self.medium = bucket = Bucket(self.address.location)
            self._cache = Cache(bucket, self.mapped, self.address.cache / "copies", self.address.cache_bytes)

    def collections(self) -> list[str]:
        return sorted(name for name in self.medium.folders() if is_valid_name(name) and self.holds(name))

    def holds(self, collection: str) -> bool:
        generation = self.latest_generation(collection)
        return generation > 0 and not self.is_removal(collection, generation)

    def check_room_for(self, collection: str) -> None:
        """A collection is never kept among the user's own files."""
        if not self.latest_generation(collection):
            parts = set(self.medium.names(collection))
            if parts - {_MANIFESTS, _FILES}:
                raise StoreError(
                    f"{self.medium.locate(collection)} holds other files: choose another --store or --name"
                )

    def latest_generation(self, collection: str) -> int:
        """The highest manifest number, or 0 if there is none."""
        generation = self._latest.get(collection)
        # Numbers have no gaps, so once one is known the ever longer list need not be read again.
        if generation and self.medium.size(_manifest_key(collection, generation)):
            while self.medium.size(_manifest_key(collection, generation + 1)) is not None:
                generation += 1
        else:
            names = self.medium.names(f"{_check_name(collection)}/{_MANIFESTS}")
            stems = (name.removesuffix(".json") for name in names)
            generation = max((int(stem) for stem in stems if stem.isdecimal()), default=0)
        if generation:
            self._latest[collection] = generation
        return generation

    def is_removal(self, collection: str, generation: int) -> bool:
        key = _manifest_key(collection, generation)
        return self.medium.size(key) == len(REMOVED) and self.medium.read(key) == REMOVED

    def locate_manifest(self, collection: str, generation: int) -> str:
        return self.medium.locate(_manifest_key(collection, generation))

    def read_manifest(self, collection: str, generation: int) -> bytes:
        """Empty if it has expired, or never was."""
        return self.medium.read(_manifest_key(collection, generation))

    def create_manifest(self, collection: str, generation: int, content: bytes) -> None:
        """Raises CommitConflict if that number is taken."""
        self.medium.create(_manifest_key(collection, generation), [content])

    def expire_manifests(self, collection: str, last: int) -> None:
        """Oldest first, so that those which are left have no gap."""
        first = last + 1
        while first > 1 and self.medium.size(_manifest_key(collection, first - 1)):
            first -= 1
        for generation in range(first, last + 1):
            self.medium.empty(_manifest_key(collection, generation))

    def files(self, collection: str) -> dict[str, float]:
        """When each was written, the unfinished ones too. A file that no store would name so is left out."""
        times = self.medium.times(f"{_check_name(collection)}/{_FILES}")
        return {name: written for name, written in times.items() if _OUR_FILE.match(name)}

    def locate(self, collection: str, file: StoredFile) -> str:
        return self.medium.locate(_file_key(collection, file.name))

    def has(self, collection: str, file: StoredFile) -> bool:
        return self.medium.size(_file_key(collection, file.name)) == file.size

    def write(self, collection: str, label: str, chunks: Chunks) -> StoredFile:
        """Store the chunks under a new name that ends in the label."""
        name, checksum, size = f"{secrets.token_hex(10)}.{label}", xxhash.xxh3_128(), 0

        def measured() -> Iterator[bytes | memoryview]:
            nonlocal size
            for chunk in chunks:
                checksum.update(chunk)
                size += len(chunk)
                yield chunk

        self.medium.write(_file_key(collection, name), measured())
        return StoredFile(name, size, checksum.hexdigest())

    def read_arrays(self, collection: str, file: StoredFile) -> Arrays:
        """A file that is in the cache needs no call to S3."""
        if self._cache:
            return self._cache.arrays(_file_key(collection, file.name), file)
        return self.mapped.open(self.locate(collection, file), file).arrays

    def read_range(self, collection: str, file: StoredFile, start: int, size: int) -> bytes:
        """Part of a file, unverified."""
        key = _file_key(collection, file.name)
        if self._cache:
            return self._cache.read_range(key, file, start, size)
        return self.medium.read_range(key, start, size)

    def verify(self, collection: str, file: StoredFile) -> None:
        if self._cache:
            self._cache.verify(_file_key(collection, file.name), file)
        else:
            map_verified(self.locate(collection, file), file).close()

    def local_path(self, collection: str, file: StoredFile) -> str:
        """Of the file or of its copy, verified. It is not kept mapped: there may be any number of these."""
        if not self._cache:
            self.verify(collection, file)
            return self.locate(collection, file)
        path = self._cache.path(_file_key(collection, file.name), file)
        self.mapped.release([file])
        return path

    def previews(self, collection: str) -> set[str]:
        """The checksums of the pictures that have one. No manifest names a preview: it can be made again."""
        names = self.medium.names(f"{_check_name(collection)}/{_PREVIEWS}")
        return {match[1] for match in map(_PREVIEW.fullmatch, names) if match}

    def read_preview(self, collection: str, checksum: str) -> bytes:
        return self.medium.read(_preview_key(collection, checksum))

    def write_preview(self, collection: str, checksum: str, jpeg: bytes) -> None:
        self.medium.replace(_preview_key(collection, checksum), jpeg)

    def delete_previews(self, collection: str, checksums: Iterable[str]) -> None:
        for checksum in checksums:
            self.medium.delete(_preview_key(collection, checksum))

    def noted(self) -> list[str]:
        """The names that have a note: an indexer's word on its progress, on which no answer depends."""
        return sorted(filter(is_valid_name, self.medium.names(_NOTES)))

    def read_note(self, collection: str) -> bytes:
        return self.medium.read(_note_key(collection))

    def write_note(self, collection: str, content: bytes) -> None:
        self.medium.replace(_note_key(collection), content)

    def delete_notes(self, collection: str) -> None:
        self.medium.delete(_note_key(collection))
        self.medium.delete(_receipt_key(collection))

    def read_receipt(self, collection: str) -> bytes:
        """An indexer's word to the next one, that a table has been applied."""
        return self.medium.read(_receipt_key(collection))

    def write_receipt(self, collection: str, content: bytes) -> None:
        self.medium.replace(_receipt_key(collection), content)

    def delete(self, collection: str, name: str) -> None:
        if _OUR_FILE.match(name):
            self.medium.delete(f"{_check_name(collection)}/{_FILES}/{name}")
            if self._cache:
                self._cache.forget(name)

    def local_folder(self) -> Path:
        """`root`, made if it is not there yet."""
        with failing_to("write", self.root):
            Folder(self.root).make(self.root)
        return self.root

    def scratch_file(self) -> IO[bytes]:
        """A nameless file that vanishes when closed. The system's own temporary folder may be memory."""
        with failing_to("write", self.root):
            return tempfile.TemporaryFile(dir=self.local_folder(), prefix=".")


def _manifest_key(collection: str, generation: int) -> str:
    return f"{_check_name(collection)}/{_MANIFESTS}/{generation:012d}.json"


def _preview_key(collection: str, checksum: str) -> str:
    return f"{_check_name(collection)}/{_PREVIEWS}/{_check_name(checksum)}.jpg"


def _note_key(collection: str) -> str:
    return f"{_NOTES}/{_check_name(collection)}"


def _receipt_key(collection: str) -> str:
    return f"{_NOTES}/.{_check_name(collection)}.receipt"


@lru_cache(1 << 14)
def _file_key(collection: str, name: str) -> str:
    return f"{_check_name(collection)}/{_FILES}/{_check_name(name)}"
