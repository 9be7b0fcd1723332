"""The real command, in real processes."""

import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from lxml import etree

COMMAND = [sys.executable, "-m", "pitviper.cli"]
# Below those that the system gives to outgoing connections, which could take one before its server starts.
_PORTS = iter(random.sample(range(20_000, 32_000), 12_000))


def run(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=180, **options
    )


def free_port():
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no port is free")


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(0.02)
    return result


def is_gone(process):
    try:
        # Its sockets stay open until its last thread has ended.
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True


def exchange(port, request):
    with socket.create_connection(("127.0.0.1", port), timeout=90) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


class Client:
    """Of the server at `mrml_port`."""

    def ask(self, request):
        return etree.fromstring(exchange(self.mrml_port, request.encode()))

    def send(self, requests, session=""):
        return self.ask(f'<mrml session-id="{session}">{requests}</mrml>')

    def open_session(self, attributes=""):
        return self.send(f"<open-session {attributes}/>").find("acknowledge-session-op").get("session-id")

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.mrml_port), timeout=90)


class Server(Client):
    def __init__(self, store, *arguments):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        options = ["--store", store, "--workers", 2, "--mrml-port", 0, "--http-port", 0, *arguments]
        with self._log.open("wb") as log:
            command = [*COMMAND, "serve", *map(str, options)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)

    def __enter__(self):
        try:
            wait_for(lambda: "Ctrl-C" in self.output or self.process.poll() is not None)
            assert self.process.poll() is None, self.output
        except BaseException:
            self.__exit__()
            raise
        self.mrml_port = int(re.search(r"MRML +127.0.0.1:(\d+)", self.output)[1])
        self.origin = re.search(r"HTTP +(\S+)", self.output)[1]
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()

    @property
    def output(self):
        return self._log.read_text()

    def children(self, recursive=True):
        return psutil.Process(self.process.pid).children(recursive)
