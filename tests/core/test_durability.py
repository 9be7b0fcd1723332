"""Whatever stops a writer, no acknowledged commit is lost, `check` passes, and the next run resumes."""

import errno
import itertools
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from pitviper.errors import NotFound, StoreError
from pitviper.index.folder import Folder
from pitviper.index.garbage import collect_garbage, remove_collection
from pitviper.index.store import Store
from pitviper.index.writer import Writer
from pitviper.indexing import committer
from tests.support.indexing import (
    NAME,
    annotations_of,
    assert_sound,
    counts,
    images_of,
    index,
    speckles,
    unneeded_files,
)
from tests.support.pictures import draw_folder
from tests.support.processes import COMMAND, run, wait_for

OPTIONS = {"features": ["tiles", "text"], "segment_rows": 4, "grace": 0}


class Killed(BaseException):
    pass


def after_each_operation(monkeypatch, act):
    """Calls `act(number)` when the store has been changed that many times."""
    numbers = itertools.count(1)

    def watched(operation):
        def call(*arguments):
            act(0)
            operation(*arguments)
            act(next(numbers))

        return call

    for name in ("create", "empty", "delete"):
        monkeypatch.setattr(Folder, name, watched(getattr(Folder, name)))


@pytest.fixture
def changed(store, photos, tmp_path, monkeypatch):
    """The store is a run behind the folder. Gives the images before that run, and after it."""
    monkeypatch.setattr(os, "fsync", lambda _: None)  # These tests make thousands of files.
    (tmp_path / "table.csv").write_text("path,title\na/0.bmp,Mill\n")
    index(store, photos, annotations=tmp_path / "table.csv", **OPTIONS)
    (photos / "a/0.bmp").rename(photos / "moved.bmp")
    (photos / "a/1.bmp").unlink()
    for number in range(5, 9):
        speckles(10 + number, photos / f"a/{number}.bmp")
    finished = Store(shutil.copytree(store.root, tmp_path / "finished"))
    index(finished, photos, **OPTIONS)
    return images_of(store), images_of(finished)


@pytest.mark.parametrize("is_fatal", [False, True], ids=["error", "death"])
def test_a_fault_after_any_operation_loses_nothing(store, photos, changed, tmp_path, monkeypatch, is_fatal):
    before, after = changed
    for fault_at in itertools.count(1):
        copy = Store(shutil.copytree(store.root, tmp_path / f"copy {fault_at}"))
        acknowledged, faults = [0], []

        def fail(number, fault_at=fault_at, faults=faults):
            if number == fault_at or (faults and is_fatal):
                faults.append(number)
                raise Killed if is_fatal else StoreError("injected")

        def commit(*arguments, commit=Writer.commit, acknowledged=acknowledged):
            acknowledged.append((manifest := commit(*arguments)).generation)
            return manifest

        with monkeypatch.context() as patch, suppress(Killed, StoreError):
            after_each_operation(patch, fail)
            patch.setattr(Writer, "commit", commit)
            index(copy, photos, **OPTIONS)
        if not faults:
            break
        assert Store(copy.root).latest_generation(NAME) >= acknowledged[-1]
        assert_sound(copy)
        left = images_of(copy)
        assert all(image in (before.get(path), after.get(path)) for path, image in left.items())
        assert (before.keys() & after.keys() <= left.keys(), len(annotations_of(copy))) == (True, 1)
        index(copy, photos, **OPTIONS)
        assert (images_of(copy), unneeded_files(copy)) == (after, set())
    assert fault_at > 40


@pytest.mark.parametrize("rival", ["indexes", "annotates", "sweeps", "removes"])
def test_a_writer_paused_anywhere_across_a_rivals_run_undoes_nothing(
    store, photos, changed, tmp_path, monkeypatch, rival
):
    _, after = changed
    (tmp_path / "rival.csv").write_text("path,place\nmoved.bmp,Delft\na/2.bmp,Gouda\na/8.bmp,Breda\n")
    rivals = {
        "indexes": lambda store: index(store, photos, **OPTIONS),
        "annotates": lambda store: index(store, photos, annotations=tmp_path / "rival.csv", **OPTIONS),
        "sweeps": lambda store: collect_garbage(store, NAME, grace=0),
        "removes": lambda store: remove_collection(store, NAME),
    }
    for pause_at in itertools.count(1):
        copy, paused = Store(shutil.copytree(store.root, tmp_path / f"copy {pause_at}")), []

        def pause(number, pause_at=pause_at, copy=copy, paused=paused):
            if number == pause_at:
                paused.append(rivals[rival](Store(copy.root)))

        with monkeypatch.context() as patch:
            after_each_operation(patch, pause)
            index(copy, photos, **OPTIONS)
        if not paused:
            break
        if rival == "removes" and not copy.holds(NAME):
            continue
        assert_sound(copy)
        assert images_of(copy).keys() == after.keys()
        if rival == "annotates":
            assert annotations_of(copy) == {
                "moved.bmp": {"title": ["Mill"], "place": ["Delft"]},
                "a/2.bmp": {"place": ["Gouda"]},
                "a/8.bmp": {"place": ["Breda"]},
            }
        elif rival != "removes":
            assert images_of(copy) == after
    assert pause_at > 40


def test_a_full_disk_is_named_and_gets_its_room_back(store, photos, changed, monkeypatch):
    before, after = changed
    files, syncs = store.files(NAME).keys(), itertools.count()

    def sync(_):
        if next(syncs) > 5:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(StoreError, match="No space left"):
            index(store, photos, **OPTIONS | {"grace": 600})
    assert images_of(store) == before
    assert len(store.files(NAME).keys() - files) <= 1
    index(store, photos, **OPTIONS)
    assert images_of(store) == after


def test_commits_come_by_the_clock_too(store, photos, monkeypatch):
    monkeypatch.setattr(committer, "FIRST_COMMIT_SECONDS", 0)

    def die(done, _):
        if done == 4:
            raise Killed

    with pytest.raises(Killed):
        index(store, photos, die)
    assert counts(index(store, photos)) == (2, 4, 0, 0)


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    folder = tmp_path_factory.mktemp("album") / NAME
    draw_folder(folder, per_theme=10)
    for copy in range(24):
        shutil.copytree(folder / "red", folder / f"copy {copy}", copy_function=os.link)
    return folder


def started(store, folder, **options):
    command = [*COMMAND, "index", folder, "--store", store.root, "--grace", "0", "--processes", "1"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def held(store):
    try:
        return images_of(store).keys()
    except NotFound:
        return set()


def wait_until_it_writes(store, process):
    files = store.files(NAME).keys()
    while process.poll() is None and not store.files(NAME).keys() - files:
        time.sleep(0.001)


def test_kill_9_at_random_moments_loses_nothing(store, album, tmp_path):
    chance, folder = random.Random(0), shutil.copytree(album, tmp_path / NAME, copy_function=os.link)
    for turn in range(5):
        # Each round has something to write, however far the last one came.
        speckles(turn, folder / f"{turn}.bmp")
        before = held(store)
        with started(store, folder) as process:
            wait_until_it_writes(store, process)
            time.sleep(chance.uniform(0, 0.25))
            process.kill()
        assert before <= held(store)
        if store.holds(NAME):
            assert_sound(store)
    assert run("index", folder, "--store", store.root, "--grace", 0).returncode == 0
    assert (len(held(store)), unneeded_files(store)) == (285, set())
    assert_sound(store)


def test_a_stopped_process_outlives_the_collection_of_its_files(store, album):
    with started(store, album) as stopped:
        wait_until_it_writes(store, stopped)
        stopped.send_signal(signal.SIGSTOP)
        its_files = store.files(NAME).keys()
        try:
            assert run("index", album, "--store", store.root, "--grace", 0).returncode == 0
            assert not its_files & unneeded_files(store)
        finally:
            stopped.send_signal(signal.SIGCONT)
        wait_for(lambda: stopped.poll() is not None)
        assert (stopped.returncode, stopped.stderr.read()) == (0, "")
    assert len(held(store)) == 280
    assert_sound(store)


def test_a_process_that_can_write_no_more_says_so_in_one_line(store, album):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    with started(store, album, preexec_fn=limit) as process:
        (line,) = process.stderr.read().splitlines()
    assert (process.returncode, "cannot write" in line, store.files(NAME)) == (1, True, {})
