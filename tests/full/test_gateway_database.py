from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pitviper.errors import NotFound
from pitviper.gateway.database import engines, schema
from pitviper.gateway.database.connection import Database
from pitviper.gateway.log.history import cap_log, prune_log, read_log
from pitviper.gateway.sessions import Credentials, Sessions
from tests.support import corpus
from tests.support.gateway import gateway
from tests.support.mrml import configure, results, step, url


def test_two_gateways_share_sessions_and_a_log_on_postgresql(database_url, store):
    corpus.commit(store, corpus.random_images(0, 20))
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(Database, [engines.database_url(None, database_url)] * 2)
    with closing(first), closing(second):
        with first.writing() as connection:
            assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        with gateway(store, first) as one, gateway(store, second) as other:
            session = one.open_session('user-name="ann" password="x"')
            one.send(configure('result-size="3"'), session)
            assert len(results(other.send(step(url("0.jpg", "random"), size=""), session))) == 3
            assert (
                other.send('<get-sessions user-name="ann" password="x"/>')[0][0].get("session-id") == session
            )
        cap_log(first)
        assert [entry.marks for entry in read_log(first)] == [[("random", b"0.jpg", 1)]]
        assert prune_log(first, user="ann") == 1
        sessions = Sessions(first, limit=3)
        views = [sessions.open(Credentials(), "") for _ in range(5)]
        assert sessions.get(session).user_name == "ann"
        with pytest.raises(NotFound):
            sessions.get(views[0].id)
