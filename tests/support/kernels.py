"""Fill Numba's cache, so that no time limit, a test's or the product's, has to allow for compiling."""

import subprocess
import sys

_WARM_UPS = [
    """
from pitviper.worker.browsing.warmup import compile_browsing
from pitviper.worker.warmup import compile_kernels
compile_kernels()
compile_browsing()
""",
    """
from pitviper.coordinator.warmup import compile_kernels
from pitviper.coordinator.workers.placement import Layout
compile_kernels(Layout())
""",
    """
import os, pathlib, tempfile
from pitviper.indexing.extraction import Task, extract_files
from tests.support.pictures import save, scene
with tempfile.TemporaryDirectory() as folder:
    save(scene(0), pathlib.Path(folder, "a.jpg"))
    extract_files(os.fsencode(folder), [Task(b"a.jpg", 1)], ["viper", "objects"])
""",
]


def compile_kernels(root):
    """In other processes, which work side by side and leave nothing imported here."""
    children = [subprocess.Popen([sys.executable, "-c", code], cwd=root) for code in _WARM_UPS]
    assert [child.wait() for child in children] == [0] * len(children)
