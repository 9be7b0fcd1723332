"""Gateways, coordinators and workers as real processes, which can be killed and started again."""

import json
import os
import signal
import ssl
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from pitviper.proto.links import RemoteLink
from pitviper.proto.security import Security
from pitviper.proto.v1 import coordinator_pb2
from tests.support.processes import COMMAND, Client, free_port, wait_for

TOKEN = "a secret of this cluster"


class Role(Client):
    def __init__(self, kind, arguments, folder, authority):
        self.port, self.http_port, self.monitor_port = free_port(), free_port(), free_port()
        self.mrml_port, self.process = self.port, None
        ports = (
            ["--mrml-port", self.port, "--http-port", self.http_port]
            if kind == "gateway"
            else ["--port", self.port]
        )
        self.command = [*COMMAND, kind, *map(str, [*ports, "--monitor-port", self.monitor_port, *arguments])]
        self._log, self._authority = folder / f"{self.port}.log", authority

    def start(self):
        environment = os.environ | {"PITVIPER_CLUSTER_TOKEN": TOKEN, "PITVIPER_LOG_FORMAT": "json"}
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=environment)
        return self

    def stop(self, how=signal.SIGKILL):
        if self.process:
            self.process.send_signal(how)
            return self.process.wait(60)
        return None

    def await_ready(self):
        wait_for(lambda: self.process.poll() is not None or self.monitored("/ready") == (200, "ok\n"))
        assert self.process.poll() is None, self._log.read_text()

    def monitored(self, path):
        scheme, context = (
            ("https", ssl.create_default_context(cafile=self._authority))
            if self._authority
            else ("http", None)
        )
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )
        with suppress(urllib.error.URLError):
            try:
                reply = opener.open(f"{scheme}://localhost:{self.monitor_port}{path}", timeout=30)
            except urllib.error.HTTPError as refusal:
                reply = refusal
            with reply:
                return reply.status, reply.read().decode()
        return None

    @property
    def log(self):
        return [json.loads(line) for line in self._log.read_text().splitlines() if line.startswith("{")]


class Roles(ExitStack):
    """Each role has a cache of its own, as it would on its own machine."""

    def __init__(self, store, *arguments, authority=None):
        super().__init__()
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._arguments, self._authority = ["--store", store, *arguments], authority

    def add(self, kind, *arguments):
        """Not yet started."""
        cache = ["--cache", tempfile.mkdtemp(dir=self._folder)]
        role = Role(kind, [*self._arguments, *cache, *arguments], self._folder, self._authority)
        self.callback(role.stop)
        return role

    def workers(self, count, *arguments):
        return [
            self.add("worker", "--worker-name", f"worker-{number}", *arguments) for number in range(count)
        ]

    def coordinator(self, workers, *arguments):
        return self.add("coordinator", "--workers", ",".join(_numeric(workers)), *arguments)

    def gateway(self, coordinators, *arguments):
        return self.add("gateway", "--coordinators", ",".join(_numeric(coordinators)), *arguments)


def _numeric(roles):
    return [f"127.0.0.1:{role.port}" for role in roles]


def status_at(coordinator):
    service = coordinator_pb2.DESCRIPTOR.services_by_name["Coordinator"]
    with closing(RemoteLink(service, f"127.0.0.1:{coordinator.port}", Security(TOKEN))) as link:
        return link.call("GetStatus", coordinator_pb2.StatusRequest(), 30)


def start_all(*roles):
    for role in roles:
        role.start()
    for role in roles:
        role.await_ready()


_RELAY = """
import asyncio, sys

async def pump(reader, writer):
    try:
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()

async def relay(reader, writer):
    try:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[2]))
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))
    except OSError:
        writer.close()

async def main():
    await (await asyncio.start_server(relay, "127.0.0.1", int(sys.argv[1]))).serve_forever()

asyncio.run(main())
"""


class Cable:
    """The network to one role. While it is cut nothing passes and nothing is refused, and connections die."""

    def __init__(self, role):
        self.port, self._far_port = free_port(), role.port
        self._plug_in()

    def cut(self):
        self._relay.send_signal(signal.SIGSTOP)

    def mend(self):
        self.close()
        self._plug_in()

    def close(self):
        self._relay.kill()
        self._relay.wait()

    def _plug_in(self):
        self._relay = subprocess.Popen([sys.executable, "-c", _RELAY, str(self.port), str(self._far_port)])
