"""How a folder is to be indexed. It imports nothing heavy, because `--help` shows these defaults."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pitviper.index import MAX_ROWS

DEFAULT_FEATURES = ("viper", "text", "objects")


@dataclass(frozen=True)
class IndexOptions:
    name: str | None = None
    """The default is the folder's own name."""
    features: Sequence[str] = ()
    """Added to those that the collection has. With none, a new collection gets DEFAULT_FEATURES."""
    annotations: Path | None = None
    encoding: str | None = None
    """Of that table, unless it is UTF-8 or has a byte order mark."""
    follow_links: bool | None = None
    """None leaves it as it was in the last run."""
    previews: bool | None = None
    """Whether the store keeps a JPEG of screen size of each picture. None leaves that as it was."""
    allow_mass_removal: bool = False
    processes: int = 1
    ray: str | None = None
    """The address of a Ray cluster, which then does the work in place of `processes`."""
    grace: float | None = None
    """None is the collection's own. One of GRACE_SECONDS or more becomes that."""
    segment_rows: int = MAX_ROWS
