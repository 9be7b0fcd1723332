"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path


def usable_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A container sees all of its machine's cores, and may have the time of only a few. "max" is no limit.
    with suppress(OSError, ValueError):
        quota, period = map(int, quota_file.read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


CORES = usable_cores()
