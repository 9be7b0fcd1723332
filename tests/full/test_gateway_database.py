"""The tests of sessions, the log, learning and accounts that take a `database` run again, on PostgreSQL."""

import inspect
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pitviper.gateway.database import engines
from pitviper.gateway.database.connection import Database
from tests.gateway import test_accounts, test_database, test_learning, test_log, test_sessions
from tests.gateway.conftest import archive  # noqa: F401
from tests.gateway.test_learning import school  # noqa: F401

_OF_SQLITE_ALONE = {test_log.test_queries_go_on_while_another_program_locks_the_database}

for module in (test_accounts, test_learning, test_log, test_sessions):
    for name, function in inspect.getmembers(module, inspect.isfunction):
        takes_database = name.startswith("test_") and "database" in inspect.signature(function).parameters
        if takes_database and function not in _OF_SQLITE_ALONE:
            globals()[name] = function

test_the_migrations_make_the_declared_schema = test_database.test_the_migrations_make_the_declared_schema


@pytest.fixture
def opened_together(database_url):
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(Database, [engines.database_url(None, database_url)] * 2)
    with closing(first), closing(second):
        yield first, second


@pytest.fixture
def database(opened_together):
    return opened_together[0]


@pytest.fixture
def same_database(opened_together):
    return opened_together[1]
