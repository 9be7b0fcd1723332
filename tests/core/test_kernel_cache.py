import json
import sys
from functools import partial
from subprocess import PIPE, Popen

KERNELS = """
import json, sys
import numpy as np
from pitviper.compiled.jit import kernel

@kernel
def doubled(values):
    return values * 2

@kernel
def peak(values):
    return np.argmax(doubled(values))

print("imported", flush=True)
sys.stdin.read()
answer = int(peak(np.array([1, 5, 2])))
print(json.dumps([answer, len(peak.stats.cache_misses), "numba.np.arraymath" in sys.modules]))
"""


def test_of_two_processes_that_start_together_one_compiles_and_the_other_loads_no_compiler(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    start = partial(Popen, [sys.executable, "-c", "import kernels"], cwd=tmp_path, stdin=PIPE, stdout=PIPE)
    with start() as first, start() as second:
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.close()
        outcomes = sorted(json.loads(process.stdout.read()) for process in (first, second))
    assert outcomes == [[1, 0, False], [1, 1, True]]
