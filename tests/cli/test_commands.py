import json
import os
import pty
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.mrml import results, step
from tests.support.pictures import ODD_NAMES, THEMES, draw_folder, save, scene
from tests.support.processes import COMMAND, run


def search(library, *arguments):
    finished = run("search", "scenes", "--store", library / "store", "--json", *arguments)
    assert finished.returncode == 0, finished.stderr
    return [(os.fsencode(hit["path"]), hit["score"]) for hit in json.loads(finished.stdout)["results"]]


def test_index_reports_as_json_and_collections_lists_it(store, tmp_path):
    draw_folder(tmp_path / "photos", per_theme=1)
    (tmp_path / "photos/broken.jpg").write_text("broken")
    environment = os.environ | {"PITVIPER_STORE": str(store.root), "PITVIPER_NAME": "Holiday"}
    assert json.loads(run("index", tmp_path / "photos", "--json", env=environment).stdout) == {
        "collection": "Holiday",
        "added": 4,
        "unchanged": 0,
        "moved": 0,
        "removed": 0,
        "failed": [{"path": "broken.jpg", "reason": "not a picture in a known format"}],
        "skipped": [],
        "annotated": 0,
        "extended": 0,
        "unmatched": [],
        "incomplete": [],
    }
    listed = run("collections", "--store", store.root).stdout.splitlines()
    assert listed[1].split() == ["Holiday", "4", "viper,text,objects", str((tmp_path / "photos").resolve())]


def test_index_shows_a_progress_bar_and_its_failures_on_a_terminal(store, tmp_path):
    draw_folder(tmp_path / "photos", per_theme=1)
    (tmp_path / "photos/empty.jpg").touch()
    ours, theirs = pty.openpty()
    command = [*COMMAND, "index", tmp_path / "photos", "--store", store.root]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    for expected in (b"5/5", b"empty.jpg: the file is empty", b"4 added, 1 failed"):
        assert expected in shown


def test_search_gives_what_the_server_gives(library, server):
    marks = (f"{server.origin}/images/scenes/red/0.jpg", 1), (f"{server.origin}/images/scenes/red/1.jpg", -1)
    served = results(server.ask(f"<mrml>{step(*marks, size=8)}</mrml>"))
    unlike = library / "scenes/red/1.jpg"
    assert search(library, "--like", "red/0.jpg", "--unlike", unlike, "--top", 8, "--exact") == served


def test_search_takes_a_picture_that_is_not_indexed(library, tmp_path):
    save(scene("new", THEMES["blue"], size=(900, 500)), tmp_path / "new.webp")
    found = search(library, "--like", tmp_path / "new.webp", "--algorithm", "viper", "--top", 4)
    assert [path.split(b"/")[0] for path, _ in found] == [b"blue"] * 4


def test_odd_names_are_examples_and_stay_text_in_the_table(library):
    likes = [argument for name in ODD_NAMES for argument in ("--like", os.fsdecode(b"odd/" + name))]
    assert {path for path, _ in search(library, *likes, "--algorithm", "viper", "--top", len(ODD_NAMES))} == {
        b"odd/" + n for n in ODD_NAMES
    }
    table = run("search", "scenes", "--store", library / "store", *likes).stdout
    assert table.splitlines()[0].split() == ["rank", "score", "path"]
    assert len(table.splitlines()) == 21
    assert "9.41\u202fAM.png" in table
    assert r"odd/line\nbreak \x1b[31m.png" in table


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["index", "absent"], "folder absent does not exist"),
        (["serve", "absent", "--mrml-port", 0, "--http-port", 0], "folder absent does not exist"),
        (["index", "scenes", "--features", "sift"], "unknown features 'sift'"),
        (["index", "scenes", "--name", "a/b"], "not a valid name"),
        (["search", "absent"], "unknown collection 'absent'; the store has: Other & more, scenes"),
        (["search", "scenes", "--like", "absent.jpg"], "absent.jpg is neither a file nor an image"),
        (["search", "scenes", "--like", __file__], "not a picture"),
        (["search", "scenes", "--like", "scenes"], "Is a directory"),
        (["search", "scenes", "--top", 10_001], "--top cannot be '10001'"),
        (["search", "scenes", "--top", "many"], "--top cannot be 'many'"),
        (["index", ""], "the path is empty"),
    ],
    ids=range(11),
)
def test_a_mistake_gets_one_line_and_a_failing_status(library, arguments, cause):
    finished = run(*arguments, "--store", "store", cwd=library)
    assert finished.returncode == 1
    (line,) = finished.stderr.splitlines()
    assert cause in line


@pytest.mark.parametrize(("taken", "free"), [("--mrml-port", "--http-port"), ("--http-port", "--mrml-port")])
def test_a_taken_port_gets_one_line(store, taken, free):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        finished = run("serve", "--store", store.root, taken, port, free, 0)
    assert finished.returncode == 1
    assert finished.stderr == f"pitviper: port {port} is already in use: choose another with {taken}\n"


def test_help_loads_no_heavy_library():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True
    )
    assert b"search" in imports.stdout
    assert not [name for name in (b"numba", b"numpy", b"grpc", b"PIL") if name in imports.stderr]
