"""No container engine runs in the tests, so the Dockerfile's installation runs in a plain folder."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.image import CHECKOUT, image_variables, settings, stages


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, built from only what .dockerignore lets in."""
    context, target = tmp_path_factory.mktemp("context"), tmp_path_factory.mktemp("installed")
    rules = (CHECKOUT / ".dockerignore").read_text().splitlines()
    assert "*" in rules
    for source in (CHECKOUT / rule[1:] for rule in rules if rule.startswith("!")):
        if source.is_dir():
            shutil.copytree(source, context / source.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(source, context)
    build = stages()[0]
    (command,) = (text[text.index("python") :] for _, text in build if "pip install" in text)
    offline = f"--no-index --no-deps --no-build-isolation --no-compile --no-cache-dir --target={target}"
    variables = settings(build, "ARG") | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    subprocess.run(f"{command} {offline}", shell=True, cwd=context, env=variables, check=True)
    return target


def test_the_build_context_gives_the_whole_package(installed):
    sources = {
        path.relative_to(part) for part in CHECKOUT.iterdir() for path in part.glob("pitviper/**/*.py")
    }
    assert {path.relative_to(installed) for path in installed.glob("pitviper/**/*.py")} == sources


def test_the_extras_exist():
    extras = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {"s3", "postgres"} <= set(settings(stages()[0], "ARG")["EXTRAS"].split(",")) <= extras.keys()


def test_kernels_are_cached_in_the_temporary_folder_and_not_beside_the_code(installed, tmp_path):
    cache = tmp_path / Path(image_variables()["NUMBA_CACHE_DIR"]).relative_to("/tmp")
    script = "import pitviper.proto.selection as s; s.compile_selection(); print(s.__file__)"
    variables = {"PYTHONPATH": str(installed), "NUMBA_CACHE_DIR": str(cache)}
    used = subprocess.check_output([sys.executable, "-BP", "-c", script], env=variables, text=True)
    assert used.startswith(str(installed))
    assert list(cache.rglob("*.nbi"))
    assert not list(installed.rglob("__pycache__"))
