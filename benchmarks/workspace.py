"""The pictures and stores that the benchmarks share. Stores are built by the command, as users do."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.derive import derive_pictures
from pitviper.index.store import Store
from tests.support.processes import COMMAND

LARGE = 250_000


@dataclass(frozen=True)
class Workspace:
    data: Path
    work: Path

    def derived(self, count: int) -> Path:
        folder = self.work / f"derived-{count}"
        derive_pictures(sorted(self.data.glob("corel[15]k/*/*")), folder, count)
        return folder

    def store_of(self, folder: Path) -> Path:
        return self.work / "stores" / folder.name

    def indexed(self, folder: Path) -> Store:
        """A store that holds this folder alone, under its own name."""
        root = self.store_of(folder)
        subprocess.run(index_command(folder, root), check=True, capture_output=True)
        return Store(root)


def index_command(folder: Path, store: Path) -> list[str]:
    return [*COMMAND, "index", str(folder), "--features", "viper", "--store", str(store)]
