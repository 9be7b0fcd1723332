"""A running server, while its folder and its store change."""

import json
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from pitviper.index.garbage import collect_garbage
from pitviper.index.merging import merge_segments
from pitviper.index.store import Store
from tests.support import corpus
from tests.support.indexing import annotations_of, images_of, sidecar
from tests.support.mrml import errors, results, step
from tests.support.pictures import draw_folder, save, scene
from tests.support.processes import Server, is_gone, run, wait_for


def served(server):
    return {path for path, _ in results(server.ask(f"<mrml>{step(size=100)}</mrml>"))}


def test_serve_follows_its_folder_through_changes_a_lost_drive_and_a_dead_watcher(store, tmp_path):
    folder = tmp_path / "photos"
    draw_folder(folder, per_theme=1)
    (tmp_path / "table.csv").write_text("path,title\nnew/late.png,Мост\n", encoding="cp1251")
    options = ["--workers", 1, "--annotations", tmp_path / "table.csv", "--allow-mass-removal", "--rescan", 1]
    with Server(store.root, folder, *options, "--encoding", "windows-1251") as server:
        save(scene(1), folder / "new/late.png")
        (folder / "red/0.jpg").rename(folder / "moved.jpg")
        (folder / "blue/0.jpg").unlink()
        expected = {b"new/late.png", b"moved.jpg", b"green/0.jpg", b"yellow/0.jpg"}
        wait_for(lambda: served(server) == expected)
        assert annotations_of(store) == {"new/late.png": {"title": ["Мост"]}}

        folder.rename(tmp_path / "unplugged")
        folder.mkdir()
        wait_for(lambda: "reconnect the drive" in server.output)
        assert served(server) == expected
        folder.rmdir()
        (tmp_path / "unplugged").rename(folder)

        (watcher,) = [child for child in server.children(recursive=False) if "index" in child.cmdline()]
        watcher.kill()
        sidecar(folder / "moved.xmp", "mill")
        wait_for(lambda: "moved.jpg" in annotations_of(store))
        children = server.children()
        server.process.send_signal(signal.SIGKILL)
        wait_for(lambda: all(map(is_gone, children)))

    shutil.rmtree(folder)
    with Server(store.root, folder, "--workers", 1) as server:
        assert "served as it was" in server.output
        assert served(server) == expected


def test_no_query_fails_or_mixes_generations_while_commits_merge_and_files_are_deleted(store):
    # Each commit replaces all the images of one of two segments, under names that tell the commit.
    def part(turn):
        return {b"%d/%s" % (turn, path): rows for path, rows in corpus.random_images(turn, 10).items()}

    corpus.commit(store, corpus.random_images(1000, 10))
    corpus.commit(store, part(0))
    stopping = threading.Event()

    def keep_asking(server):
        turns = set()
        while not stopping.is_set():
            reply = server.ask(f"<mrml>{step(f'{server.origin}/images/random/0.jpg', size=100)}</mrml>")
            assert not errors(reply)
            paths = [path for path, _ in results(reply)]
            (turn,) = {path.split(b"/")[0] for path in paths if b"/" in path}
            assert len(set(paths)) == len(paths) == 20
            turns.add(turn)
            stopping.set() if len(turns) > 3 else None

    with Server(store.root) as server, ThreadPoolExecutor(2) as threads:
        clients, turn = [threads.submit(keep_asking, server) for _ in range(2)], 0
        while not any(client.done() for client in clients):
            corpus.commit(store, part(turn + 1), removed=part(turn))
            merge_segments(store, corpus.NAME, 100)
            collect_garbage(store, corpus.NAME, grace=0)
            turn += 1
            stopping.wait(0.1)
        stopping.set()
        assert [client.result() for client in clients] == [None, None]


def test_check_and_remove_on_the_command_line(library, tmp_path):
    store = Store(shutil.copytree(library / "store", tmp_path / "store"))
    environment = os.environ | {"PITVIPER_STORE": str(store.root), "PITVIPER_FEATURES": "viper"}
    removed = run("remove", "Other & more", "red", "blue/0.jpg", env=environment)
    assert ("Removed 3 images" in removed.stdout, "comes back" in removed.stdout) == (True, True)
    assert len(images_of(store, "Other & more")) == 5
    damaged = next((store.root / "scenes").rglob("*.thumbnails"))
    damaged.write_bytes(b"")
    checked = run("check", "--json", env=environment)
    other, scenes = json.loads(checked.stdout)["collections"]
    assert (checked.returncode, other["faults"], str(damaged) in scenes["faults"][0]) == (1, [], True)
    assert run("remove", "scenes", env=environment, input="").returncode == 0
    checked = run("check", env=environment)
    assert (checked.returncode, checked.stdout) == (0, "Other & more: sound, 5 images\n")
