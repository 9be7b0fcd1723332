"""The kernels are lowered differently for each kind of processor, and must agree on all of them."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite.binding import get_host_cpu_features

ORACLE_TESTS = [
    *(
        f"{Path(__file__).with_name(file)}::test_the_kernels_equal_the_obvious_scorer"
        for file in ("test_scoring.py", "test_centred_scoring.py")
    ),
    f"{Path(__file__).parent}/test_object_matching.py::test_the_matcher_equals_the_obvious_one",
]


@pytest.mark.parametrize("features", ["", "+avx2"], ids=["baseline", "avx2"])
def test_the_kernels_equal_the_obvious_scorer_without_the_widest_vectors(features):
    if features and (platform.machine() != "x86_64" or not get_host_cpu_features().get("avx2")):
        pytest.skip("this processor has no AVX2")
    # In the usual cache, other tests' processes would wait for each kernel that is being compiled here.
    cache = {"NUMBA_CACHE_DIR": str(Path(__file__).with_name("__pycache__") / "kernels")}
    environment = os.environ | cache | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *ORACLE_TESTS]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout
