import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pitviper.errors import PitviperError, StoreError
from pitviper.gateway.database import schema
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.engines import database_url
from pitviper.index.address import StoreAddress
from tests.support.gateway import database_in
from tests.support.processes import run

OPEN = """
import sys
from pitviper.index.address import StoreAddress
from pitviper.gateway.database.connection import Database
from pitviper.gateway.database.engines import database_url
print(flush=True)
sys.stdin.read()
print(Database(database_url(StoreAddress(sys.argv[1]), None)).secret.hex(), "alembic" in sys.modules)
"""


def test_the_migrations_make_the_declared_schema(database):
    with database.writing() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == str(schema.REVISION)


def test_gateways_that_start_at_once_share_one_database_and_only_one_loads_alembic(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    starting = [
        subprocess.Popen([sys.executable, "-c", OPEN, tmp_path / "100% new?"], **pipes) for _ in range(3)
    ]
    together = Barrier(len(starting))

    def finish(process):
        process.stdout.readline()
        together.wait()
        return process.communicate()[0].split()

    with ThreadPoolExecutor(len(starting)) as threads:
        secrets, loaded = zip(*threads.map(finish, starting), strict=True)
    assert len(set(secrets)) == 1
    assert sorted(loaded) == ["False", "False", "True"]


def test_the_files_are_hidden_and_private(database, tmp_path):
    assert {(file.name[0], file.stat().st_mode & 0o777) for file in tmp_path.iterdir()} == {(".", 0o600)}
    assert database.name + "-wal" in map(str, tmp_path.iterdir())


@pytest.mark.parametrize(
    ("version", "cause"), [("99", "newer release.* version 99"), ("ab12", "another program")]
)
def test_a_database_of_a_newer_release_or_another_program_is_refused(database, tmp_path, version, cause):
    with closing(sqlite3.connect(database.name)) as other, other:
        other.execute("UPDATE alembic_version SET version_num = ?", [version])
    with pytest.raises(StoreError, match=rf"gateway\.sqlite .*{cause}"):
        database_in(tmp_path)


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ("sqlite://", "must name a file"),
        ("absent://me:hunter2@127.0.0.1/db", "needs a driver for absent"),
        ("://me:hunter2@127.0.0.1", "must be a file, or a URL"),
        ("{}/text", "file is not a database"),
        ("{}/text/below", "cannot write to the database"),
    ],
)
def test_a_bad_database_is_refused_without_showing_its_password(tmp_path, stated, cause):
    (tmp_path / "text").write_text("words " * 100)
    with pytest.raises(PitviperError, match=cause) as refusal:
        Database(database_url(StoreAddress(str(tmp_path)), stated.format(tmp_path)))
    assert "hunter2" not in str(refusal.value)
    assert (tmp_path / "text").read_text() == "words " * 100


def test_a_store_that_cannot_hold_the_database_says_what_to_do(tmp_path):
    if os.geteuid():
        tmp_path.chmod(0o500)
    else:  # Modes do not bind the superuser.
        (tmp_path / ".gateway.sqlite").mkdir()
    failed = run("serve", "--store", tmp_path, "--mrml-port", 0, "--http-port", 0)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "give --database a file or URL elsewhere" in failed.stderr
