"""Real PostgreSQL, S3 and Ray servers. They listen on loopback, and contact nothing else."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil

from tests.support.processes import free_port, wait_for

LOOPBACK = "127.0.0.1"
TOOLS = Path(os.environ.get("TEST_TOOLS") or Path(__file__).parents[2] / ".tools")


def program(name):
    """Debian keeps PostgreSQL's server programs off the PATH."""
    folders = [TOOLS / "bin", os.environ["PATH"], *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1]]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    assert found, f"{name} is not installed: run `make test-full`"
    return found


class Daemon:
    """A process that is waited for until it is ready, and is killed with all its descendants."""

    def __init__(self, command, log, is_ready, **options):
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=log.parent,
                start_new_session=True,
                **options,
            )
        try:
            wait_for(lambda: self.process.poll() is not None or is_ready())
            assert self.process.poll() is None, log.read_text()
        except BaseException:
            self.kill()
            raise

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self):
        if self.process.poll() is None:
            for process in self.family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()


class _Service:
    def __enter__(self):
        # Pytest's own folders are closed to other users, and too long for the paths of Unix sockets.
        self.folder = Path(tempfile.mkdtemp(prefix="pv"))
        self._cleanup = ExitStack()
        self._cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
        try:
            self._set_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _run(self, name, command, is_ready, **options):
        daemon = Daemon(command, self.folder / f"{name}.log", is_ready, **options)
        self._cleanup.callback(daemon.kill)
        return daemon


class Postgres(_Service):
    def _set_up(self):
        self.port, data = free_port(), self.folder / "data"
        # It refuses to run as root.
        account = {"user": "nobody"} if os.geteuid() == 0 else {}
        if account:
            shutil.chown(self.folder, **account)
        initialise = [program("initdb"), data, "--username=pitviper", "--auth=trust", "--no-sync"]
        subprocess.run(
            [*initialise, "--encoding=UTF8", "--no-locale"], check=True, cwd=self.folder, **account
        )
        self._client = [f"--host={LOOPBACK}", f"--port={self.port}", "--username=pitviper"]
        daemon = self._run(
            "postgres",
            [program("postgres"), "-D", data, "-h", LOOPBACK, "-p", self.port, "-k", self.folder, "-F"],
            lambda: not subprocess.run([program("pg_isready"), "--quiet", *self._client]).returncode,
            **account,
        )
        # Killing it would leave its shared memory behind.
        self._cleanup.callback(daemon.process.wait)
        self._cleanup.callback(daemon.process.send_signal, signal.SIGQUIT)

    def new_database(self):
        name = f"test_{secrets.token_hex(6)}"
        subprocess.run([program("createdb"), *self._client, name], check=True)
        return f"postgresql://pitviper@{LOOPBACK}:{self.port}/{name}"


class S3(_Service):
    """SeaweedFS, with one bucket."""

    BUCKET = "pictures"

    def _set_up(self):
        roles = [
            f"{role}.port{kind}" for role in ("s3", "filer", "master", "volume") for kind in ("", ".grpc")
        ]
        self._ports = {role: free_port() for role in roles}
        self.port = self._ports["s3.port"]
        keys = {"accessKey": "pitviper", "secretKey": secrets.token_hex(16)}
        identity = {"name": "pitviper", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{self.port}",
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
            "AWS_REGION": "us-east-1",
        }
        for role in ("s3", "filer", "master", "volume"):
            left_behind = Path(f"/tmp/seaweedfs-{role}-grpc-{self._ports[f'{role}.port.grpc']}.sock")
            self._cleanup.callback(left_behind.unlink, missing_ok=True)
        settings = {name: port for name, port in self._ports.items() if not name.startswith("s3")} | {
            "dir": self.folder,
            "ip": LOOPBACK,
            "master.telemetry": "false",
            "master.electionTimeout": "100ms",
            "master.heartbeatInterval": "20ms",
            "master.raftHashicorp": "true",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 64,
            "volume.minFreeSpace": "10MiB",
            "filer": "true",
            "filer.localSocket": self.folder / "filer.sock",
        }
        self.storage = self._weed("server", settings, self._takes_writes)
        self.start()

    def new_store(self):
        return f"s3://{self.BUCKET}/{secrets.token_hex(6)}"

    def start(self):
        """Only the S3 gateway stops and starts, as what lies behind it takes 15 seconds to warm up."""
        ports = self._ports
        settings = {
            "filer": f"{LOOPBACK}:{ports['filer.port']}.{ports['filer.port.grpc']}",
            "port": self.port,
            "port.grpc": ports["s3.port.grpc"],
            "port.iceberg": 0,
            "config": self.folder / "s3.json",
            "localSocket": self.folder / "s3.sock",
        }
        self.daemon = self._weed("s3", settings, lambda: _status("GET", self.port, "/status") == 200)

    def stop(self):
        self.daemon.kill()

    def _weed(self, role, settings, is_ready):
        options = [f"-{name}={value}" for name, value in (settings | {"ip.bind": LOOPBACK}).items()]
        return self._run(role, [program("weed"), role, *options], is_ready, env={"HOME": str(self.folder)})

    def _takes_writes(self):
        # To the filer, a bucket is a folder. The first write starts the warm-up, and the second waits.
        port, file = self._ports["filer.port"], f"/buckets/{self.BUCKET}/ready"
        return all(_status("PUT", port, file, b"ready") == 201 for _ in range(2))


def _status(method, port, path, body=None):
    with suppress(OSError), closing(HTTPConnection(LOOPBACK, port, timeout=60)) as connection:
        connection.request(method, path, body)
        return connection.getresponse().status
    return None


class Ray(_Service):
    """A head and a second node, with one core each. A driver needs `environment`."""

    def _set_up(self):
        self.environment = {
            # Otherwise Ray routes to a public address to learn its own, and listens there.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_TMPDIR": str(self.folder),
        }
        settings = {
            "HOME": str(self.folder),
            "RAY_worker_niceness": "0",
            # A dead node is otherwise missed for half a minute.
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "500",
        }
        command = [sys.executable, "-P", Path(__file__).with_name("ray_nodes.py")]
        self.daemon = self._run("ray", command, lambda: True, env=os.environ | self.environment | settings)
        self.head, self.second = self.add_node(), self.add_node()

    def add_node(self, **environment):
        """Returns its raylet, the process that a node lives and dies with."""
        log, process = self.folder / "ray.log", self.daemon.process

        def nodes():
            assert process.poll() is None, log.read_text()
            return re.findall(r"^node (\S+) (\d+)$", log.read_text(), re.MULTILINE)

        before = len(nodes())
        os.write(process.stdin.fileno(), json.dumps(environment).encode() + b"\n")
        ((self.address, raylet),) = wait_for(lambda: nodes()[before:])
        return psutil.Process(int(raylet))
