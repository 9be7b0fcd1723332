"""Where a store is. It imports nothing heavy, because `--help` shows these defaults."""

import os
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs

S3_SCHEME = "s3://"
DEFAULT_STORE = platformdirs.user_data_path("pitviper")
# Not among the system's caches, which get emptied: the default database of a store on S3 lies here too.
DEFAULT_CACHE = DEFAULT_STORE / ".cache"
DEFAULT_CACHE_BYTES = 20 * 10**9


@dataclass(frozen=True)
class StoreAddress:
    """All that another process needs to open the same store."""

    location: str
    """A folder, or `s3://bucket/prefix`."""
    cache: Path = DEFAULT_CACHE
    cache_bytes: int = DEFAULT_CACHE_BYTES

    def __str__(self) -> str:
        return self.location

    @property
    def is_remote(self) -> bool:
        return self.location.startswith(S3_SCHEME)

    @property
    def absolute(self) -> str:
        """The location, for a process with another current folder."""
        return self.location if self.is_remote else os.path.abspath(self.location)

    @property
    def anchored(self) -> StoreAddress:
        """For a process with another current folder."""
        return replace(self, location=self.absolute, cache=self.cache.absolute())

    @property
    def local_folder(self) -> Path:
        if not self.is_remote:
            return Path(self.location)
        # A prefix may be longer than a file name can be.
        bucket, _, prefix = self.location.removeprefix(S3_SCHEME).partition("/")
        return self.cache / f"{bucket}-{zlib.crc32(prefix.encode()):08x}"

    @property
    def arguments(self) -> list[str]:
        """For another `pitviper` command."""
        cache = [f"--cache={os.path.abspath(self.cache)}", f"--cache-size={self.cache_bytes}"]
        return [f"--store={self.absolute}", *(cache if self.is_remote else [])]
