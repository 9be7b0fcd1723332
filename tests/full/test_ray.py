"""`index --ray`, on a real cluster of two nodes."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from pitviper.errors import Unavailable
from pitviper.features import groups
from pitviper.index.garbage import collect_garbage
from pitviper.index.manifest import read_manifest
from pitviper.index.segment import SegmentBuilder
from pitviper.index.store import Store
from pitviper.index.writer import Writer
from pitviper.indexing import committer
from tests.support.indexing import NAME, annotations_of, assert_sound, counts, images_of, index, sidecar
from tests.support.plugin.trap_features import CRASHES
from tests.support.processes import COMMAND, free_port, run, wait_for


def noise(folder, number, width=64):
    """A batch of these is large enough for Ray to keep on its node."""
    folder.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(number).integers(0, 256, (64, width, 3), np.uint8)
    Image.fromarray(pixels).save(folder / f"{number:04d}.bmp")


def trap_after(extractions, tmp_path):
    """Returns a function that lists the Ray workers which are then held up."""
    (tmp_path / "waiting").mkdir()
    (tmp_path / "limit").write_text(str(extractions))
    return lambda: [psutil.Process(int(pid)) for pid in os.listdir(tmp_path / "waiting")]


def test_ray_gives_the_local_index_through_every_kind_of_change(ray_cluster, s3_store, tmp_path, monkeypatch):
    folder, local, table = tmp_path / NAME, Store(tmp_path / "local"), tmp_path / "table.csv"

    def index_both_ways(**options):
        expected = index(local, folder, **options)
        with monkeypatch.context() as patch:
            patch.delattr(SegmentBuilder, "add")  # The driver handles no image, not even to merge.
            report = index(s3_store, folder, ray=ray_cluster.address, **options)
        assert (report.counts, report.failed) == (expected.counts, expected.failed)
        assert images_of(s3_store) == images_of(local)
        assert_sound(s3_store)
        return report

    for number in range(150):
        noise(folder, number)
    (folder / "broken.jpg").write_bytes(b"not a picture")
    sidecar(folder / "0001.xmp", "heron")
    table.write_text("path,title\n0002.bmp,Mill\n0003.bmp,Bridge\n")
    index_both_ways(features=["text"], annotations=table, segment_rows=40)
    (folder / "0002.bmp").rename(folder / "moved.bmp")
    (folder / "0004.bmp").unlink()
    noise(folder, 200, CRASHES)
    noise(folder, 201)
    report = index_both_ways(features=["viper", f"trap:{tmp_path}"], segment_rows=100)
    assert [(path, "crashed" in reason) for path, reason in report.failed] == [
        (b"0200.bmp", True),
        (b"broken.jpg", False),
    ]
    assert annotations_of(s3_store).keys() == {"0001.bmp", "0003.bmp", "moved.bmp"}


def test_a_killed_worker_and_a_lost_node_cost_a_retry(ray_cluster, any_store, tmp_path, monkeypatch):
    folder, images = tmp_path / NAME, 7 * 64
    monkeypatch.setattr(committer, "FIRST_COMMIT_SECONDS", 600)
    for number in range(images):
        noise(folder, number)

    waiting = trap_after(4 * 64, tmp_path)

    def kill_once_both_nodes_wait():
        try:
            wait_for(lambda: len(waiting()) == 2)
            for worker in waiting():
                worker.kill()
            ray_cluster.second.kill()
            ray_cluster.second = ray_cluster.add_node()
        finally:
            (tmp_path / "limit").unlink()

    with ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_once_both_nodes_wait)
        report = index(any_store, folder, features=[f"trap:{tmp_path}"], ray=ray_cluster.address)
        killing.result()
    assert (counts(report), report.failed) == ((images, 0, 0, 0), [])
    assert (tmp_path / "log").stat().st_size > images
    assert_sound(any_store)


def test_a_segment_that_is_swept_before_its_commit_is_written_again(
    ray_cluster, store, tmp_path, monkeypatch
):
    folder, commit = tmp_path / NAME, Writer.commit
    noise(folder, 0)
    index(store, folder, features=["text"])
    noise(folder, 1)

    def sweep_first(writer, change):
        monkeypatch.setattr(Writer, "commit", commit)
        wait_for(lambda: change.added.is_ready)
        collect_garbage(store, NAME, grace=0)
        return commit(writer, change)

    monkeypatch.setattr(Writer, "commit", sweep_first)
    assert counts(index(store, folder, ray=ray_cluster.address)) == (1, 1, 0, 0)
    assert read_manifest(store, NAME).swept_generation == 2
    assert_sound(store)


def test_a_stopped_driver_saves_its_work_and_the_next_run_resumes(ray_cluster, store, tmp_path):
    folder = tmp_path / NAME
    for number in range(11 * 64):
        noise(folder, number)
    options = ["--store", store.root, "--features", f"trap:{tmp_path}", "--ray", ray_cluster.address]
    # Eight batches are in flight at most, so the ninth shows that the first has been taken in.
    waiting = trap_after(8 * 64, tmp_path)
    with subprocess.Popen([*COMMAND, "index", folder, *options], stderr=subprocess.PIPE, text=True) as driver:
        try:
            wait_for(waiting)
            driver.send_signal(signal.SIGTERM)
            said = driver.communicate(timeout=60)[1]
        finally:
            driver.kill()
            (tmp_path / "limit").unlink()
    assert driver.returncode == 130
    assert re.fullmatch(r"(Indexing: .*\s*)*(pitviper: saving the \d+ images in hand)?", said.strip())
    added, unchanged, *_ = counts(index(store, folder))
    assert (added + unchanged, min(added, unchanged) >= 64) == (11 * 64, True)
    assert_sound(store)


@pytest.mark.parametrize("lack", ["folder", "store", "features"])
def test_a_node_that_differs_stops_the_run_with_one_line(
    ray_cluster, store, tmp_path, monkeypatch, request, lack
):
    folder, (trap,) = tmp_path / NAME, groups.groups_of([feature := f"trap:{tmp_path}"])
    noise(folder, 0)
    # No other process has this descriptor, so to the nodes the path leads nowhere.
    os.dup2(opened := os.open(tmp_path, os.O_RDONLY), 900, inheritable=False)
    request.addfinalizer(lambda: os.close(opened) or os.close(900))
    private = Path("/proc/self/fd/900")
    if lack == "folder":
        noise(tmp_path, 1)
        (folder / "0001.bmp").symlink_to(private / "0001.bmp")
    elif lack == "store":
        store = Store(private / "store")
    else:
        monkeypatch.setattr(groups, "_load", lambda _: (replace(trap, version="2"),))
    cause = {"folder": "needs the folder", "store": "does not see the store", "features": "lacks version 2"}
    with pytest.raises(Unavailable, match=rf"^Ray node .*{cause[lack]}.*$"):
        index(store, folder, features=[feature], follow_links=True, ray=ray_cluster.address)
    assert store.collections() == []


def test_a_wrong_address_or_token_is_named_at_once(ray_cluster, store, photos, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "wrong")
    closed = f"127.0.0.1:{free_port()}"
    for address, cause in (
        (closed, "cannot reach Ray"),
        ("local", "HOST:PORT"),
        (ray_cluster.address, "token"),
    ):
        finished = run("index", photos, "--store", store.root, "--ray", address)
        # Ray's C++ client logs a wrong token itself, whatever its log level.
        (line,) = [line for line in finished.stderr.splitlines() if "gcs_client.cc" not in line]
        assert (finished.returncode, line.startswith("pitviper: "), cause in line) == (1, True, True)
