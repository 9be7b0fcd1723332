"""The services of deploy/compose.yaml as plain processes, each on a loopback address of its own.

Every name and wildcard address is replaced before a process sees it, so none is looked up or bound.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from graphlib import TopologicalSorter
from pathlib import Path

import psycopg
from psycopg import sql

from tests.support.image import DEPLOY, entrypoint, image_options
from tests.support.processes import wait_for
from tests.support.services import LOOPBACK, Daemon, program

_PORTS = 8080, 9090, 12789, 12791, 12792
_ADDRESS_LISTS = "PITVIPER_WORKERS", "PITVIPER_COORDINATORS"


def copy_of_deploy(folder):
    """Without a developer's own .env."""
    return shutil.copytree(DEPLOY, folder / "deploy", ignore=shutil.ignore_patterns(".env", "helm"))


def write_env(deploy, *arguments, **options):
    return subprocess.run([deploy / "write-env", *arguments], capture_output=True, text=True, **options)


def compose_config(deploy, *arguments, **variables):
    no_engine = {"HOME": str(deploy), "DOCKER_HOST": f"unix://{deploy}/none"}
    command = [program("docker-compose"), *arguments, "config", "--format=json"]
    return subprocess.run(command, cwd=deploy, env=no_engine | variables, capture_output=True, text=True)


def services_of(deploy, **variables):
    result = compose_config(deploy, **variables)
    assert (result.returncode, result.stderr) == (0, "")
    # Its output is a compose file again, in which a dollar is doubled.
    return json.loads(result.stdout.replace("$$", "$"))["services"]


def _free_addresses():
    for address in (f"127.0.0.{number}" for number in range(2, 255)):
        with suppress(OSError):
            for port in _PORTS:
                socket.create_server((address, port)).close()
            yield address


class Composition(ExitStack):
    def __init__(self, services, folder, postgres):
        super().__init__()
        self.services, self._folder, self._postgres = services, folder, postgres
        self.addresses = dict(zip(services, _free_addresses(), strict=False)) | {"postgres": LOOPBACK}
        assert self.addresses.keys() == services.keys(), f"a server holds one of the ports {_PORTS}"
        self.daemons = {}

    def up(self):
        """As `docker compose up --wait`."""
        needs = {name: service.get("depends_on", {}) for name, service in self.services.items()}
        for name in TopologicalSorter(needs).static_order():
            for other, need in needs[name].items():
                if need["condition"] == "service_healthy":
                    wait_for(lambda other=other: self.is_healthy(other))
                elif need["condition"] == "service_completed_successfully":
                    assert self.daemons[other].process.wait(60) == 0, self.log(other)
            self._set_up_postgres() if name == "postgres" else self._start(name)
        # Each check costs a process, so they begin once every service has spoken.
        wait_for(lambda: all(map(self.log, self.daemons)))
        for name, service in self.services.items():
            if "healthcheck" in service:
                wait_for(lambda name=name: self.is_healthy(name))

    def is_healthy(self, name):
        assert name == "postgres" or self.daemons[name].process.poll() is None, self.log(name)
        kind, *command = self.services[name]["healthcheck"]["test"]
        command = ["sh", "-c", *command] if kind == "CMD-SHELL" else command
        return not self.execute(name, *command).returncode

    def execute(self, name, *command):
        command = [self._local(name, word) for word in command]
        return subprocess.run(command, env=self._environment(name), capture_output=True, text=True)

    def log(self, name):
        return (self._folder / f"{name}.log").read_text()

    def _start(self, name):
        command = [self._local(name, word) for word in (*entrypoint(), *self.services[name]["command"])]
        environment = self._environment(name)
        self.daemons[name] = Daemon(command, self._folder / f"{name}.log", lambda: True, env=environment)
        self.callback(self.daemons[name].kill)

    def _set_up_postgres(self):
        """As its image does on the first start. The server then asks for that password."""
        settings = self.services["postgres"]["environment"]
        user, database = settings["POSTGRES_USER"], settings["POSTGRES_DB"]
        with psycopg.connect(self._postgres.new_database(), autocommit=True) as connection:
            connection.execute(sql.SQL("create database {}").format(sql.Identifier(database)))
            change = sql.SQL("alter role {} password {}")
            connection.execute(change.format(sql.Identifier(user), settings["POSTGRES_PASSWORD"]))
            rules = Path(connection.execute("show hba_file").fetchone()[0])
            rules.write_text(f"host {database} all {LOOPBACK}/32 scram-sha-256\n{rules.read_text()}")
            connection.execute("select pg_reload_conf()")

    def _environment(self, name):
        stated = image_options() | self.services[name].get("environment", {})
        variables = {variable: self._local(name, value) for variable, value in stated.items()}
        for variable in variables.keys() & _ADDRESS_LISTS:
            variables[variable] = ",".join(self.addresses[host] for host in stated[variable].split(","))
        if url := stated.get("PITVIPER_DATABASE"):
            host = re.search(r"@([^/]+)", url)[1]
            variables["PITVIPER_DATABASE"] = url.replace(f"@{host}", f"@{self.addresses[host]}")
        programs = Path(sys.executable).parent, Path(program("pg_isready")).parent, os.defpath
        return variables | {
            "PATH": os.pathsep.join(map(str, programs)),
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
            "PGPORT": str(self._postgres.port),
            "HOME": str(self._folder),
        }

    def _local(self, name, text):
        """As it would be meant inside that service's container."""
        for volume in self.services[name].get("volumes", []):
            if text == volume["target"]:
                # The source of a bind mount is absolute.
                (folder := self._folder / volume["source"]).mkdir(exist_ok=True)
                return str(folder)
        if text.startswith("/var/"):
            # No volume is there, so it is read-only.
            return f"{os.devnull}{text}"
        return re.sub(r"0\.0\.0\.0|127\.0\.0\.1\b", self.addresses[name], text)
