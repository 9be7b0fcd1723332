import os
import re
import shlex
import signal
import subprocess

import psutil
import pytest

from tests.support.mrml import results, step
from tests.support.pictures import draw_folder, encoded, save, scene
from tests.support.processes import COMMAND, Server, is_gone, run, wait_for

RED = f"<mrml>{step('http://localhost/images/photos/red/0.jpg', size=100)}</mrml>"


def send(process, stop):
    # A terminal sends Ctrl-C to the whole process group.
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_server_leaves_no_process(library, stop):
    with Server(library / "store") as server:
        children = server.children()
        assert len(children) == 2
        send(server.process, stop)
        assert server.process.wait(30) == (-stop if stop == signal.SIGKILL else 0)
        wait_for(lambda: all(map(is_gone, children)))
        assert server.output.endswith("Press Ctrl-C to stop.\n")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_indexer_leaves_no_process(store, tmp_path, stop):
    (tmp_path / "photos").mkdir()
    picture = encoded(scene(0, size=(2000, 1500)))
    for number in range(300):
        (tmp_path / f"photos/{number}.png").write_bytes(picture)
    command = [*COMMAND, "index", tmp_path / "photos", "--store", store.root, "--processes", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as indexer:
        wait_for(lambda: len(psutil.Process(indexer.pid).children()) >= 3)
        children = psutil.Process(indexer.pid).children()
        send(indexer, stop)
        assert indexer.wait(30) != 0
        wait_for(lambda: all(map(is_gone, children)))
        assert stop == signal.SIGKILL or b"Traceback" not in indexer.stderr.read()


def test_everything_listens_on_loopback(server):
    processes = [psutil.Process(server.process.pid), *server.children()]
    addresses = [c.laddr.ip for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    assert len(addresses) == 4
    assert {address.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}


def test_a_server_outlives_its_workers_and_sees_new_commits(store, tmp_path):
    draw_folder(tmp_path / "photos", per_theme=1)
    with Server(store.root, tmp_path / "photos") as server:
        before = results(server.ask(RED))
        workers = [child for child in server.children(recursive=False) if "worker" in child.cmdline()]
        for worker in workers:
            worker.kill()
        wait_for(lambda: all(map(is_gone, workers)))
        assert results(server.ask(RED)) == before
        save(scene("new"), tmp_path / "photos/new.jpg")
        run("index", tmp_path / "photos", "--store", store.root)
        wait_for(lambda: b"new.jpg" in dict(results(server.ask(RED))))


def test_the_demo_serves_and_the_command_that_it_suggests_works(store):
    with Server(store.root, "--demo") as server:
        assert "demo (96 images)" in server.output
        suggested = shlex.split(re.search(r"^ +(.* search demo .*)$", server.output, re.MULTILINE)[1])
        table = subprocess.run(suggested, capture_output=True, text=True, check=True).stdout
        assert table.splitlines()[1].split() == ["1", "1.0000", suggested[suggested.index("--like") + 1]]
