import signal
from pathlib import Path

import pytest
from lxml import etree
from sqlalchemy import Engine, event, func, select

from pitviper.errors import NotFound
from pitviper.gateway.database import schema
from pitviper.gateway.records.sessions import IDLE_SECONDS, Credentials, Sessions
from tests.support.gateway import gateway
from tests.support.mrml import configure, errors, results, step, url
from tests.support.processes import Server, run

ANN = 'user-name="ann" password="hunter2"'
PLAIN = configure('collection-id="plain"')
ALL = step(size=100)


class Clock:
    now = 0

    def __call__(self):
        self.now += 1
        return self.now


def listed(client, attributes, session=""):
    reply = client.send(f"<get-sessions {attributes}/>", session)
    return {s.get("session-id"): s.get("session-name") for s in reply.find("session-list")}


def count(database):
    return database.read(select(func.count().label("n")).select_from(schema.sessions))[0]["n"]


def test_a_session_is_renamed_closed_resumed_and_deleted_through_either_of_two_gateways(
    archive, database, same_database
):
    with gateway(archive, database) as one, gateway(archive, same_database) as other:
        session = one.open_session(f'{ANN} session-name="first"')
        assert len(results(other.send(ALL, session))) == 16
        one.send(PLAIN, session)
        assert len(results(other.send(ALL, session))) == 4
        other.send(f'<rename-session session-id="{session}" session-name="&lt;vases&gt;"/>')
        assert "is closed" in errors(one.send(f"<close-session/>{ALL}", session))[0]
        assert listed(one, ANN) == {session: "<vases>"}
        resumed = other.send(f'<open-session session-id="{session}" {ANN}/>{ALL}')
        assert (resumed.get("session-id"), resumed[0].get("session-name")) == (session, "<vases>")
        assert len(results(resumed)) == len(results(one.send(ALL, session))) == 4
        deleted, again = other.send(f'<delete-session session-id="{session}"/>' * 2)
        assert (deleted.get("session-id"), again.tag) == (session, "error")
        assert "unknown session" in errors(one.send(ALL, session))[0]
        assert one.open_session(f'session-id="{session}"') != session


def test_only_the_same_name_and_password_list_a_session(archive, database, tmp_path):
    with gateway(archive, database) as client:
        session = client.open_session(ANN)
        open_to_all = ['user-name="ann"', 'user-name="Anonymous" password="x"', 'password="x"', ""]
        others = [client.open_session(attributes) for attributes in open_to_all]
        assert list(listed(client, ANN)) == [session]
        for attributes in [
            *open_to_all,
            'user-name="ann" password="x"',
            'user-name="annh" password="unter2"',
        ]:
            assert listed(client, attributes) == {}
        assert list(listed(client, 'user-name="ann"', others[0])) == [others[0]]
        wrong = client.send(f'<open-session session-id="{session}" user-name="ann" password="x"/>')
        assert "another user name or password" in errors(wrong)[0]
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.iterdir())


def test_page_view_sessions_give_way_before_one_in_use(database):
    sessions = Sessions(database, limit=10, clock=Clock())
    used = sessions.get(sessions.open(Credentials(), "").id)
    views = [sessions.open(Credentials(), "") for _ in range(40)]
    assert count(database) == 10
    assert (sessions.get(used.id), sessions.get(views[-1].id)) == (used, views[-1])
    with pytest.raises(NotFound):
        sessions.get(views[0].id)


def test_a_new_session_lasts_until_its_first_query_although_all_others_are_in_use(database):
    sessions = Sessions(database, limit=10, clock=Clock())
    used = [sessions.get(sessions.open(Credentials(), "").id) for _ in range(10)]
    first, _ = (sessions.open(Credentials(), "") for _ in range(2))
    assert (sessions.get(first.id), sessions.get(used[-1].id), count(database)) == (first, used[-1], 10)
    with pytest.raises(NotFound):
        sessions.get(used[0].id)


def test_a_session_expires_unless_it_is_used(database):
    sessions = Sessions(database, clock=(clock := Clock()))
    used, idle = (sessions.open(Credentials("ann", "x"), "") for _ in range(2))
    for _ in range(2):
        clock.now += IDLE_SECONDS * 0.6
        sessions.get(used.id)
        sessions.write_uses()
    with pytest.raises(NotFound):
        sessions.get(idle.id)
    assert list(sessions.owned_by(Credentials("ann", "x"))) == [used.id]
    sessions.expire()
    assert count(database) == 1


def test_configuring_again_and_querying_write_nothing(archive, database):
    statements = []

    def note(connection, cursor, statement, *_):
        if connection.engine is database._engine:
            statements.append(statement.split()[0])

    with gateway(archive, database, log_days=0) as client:
        session, request = client.open_session(), configure('cui-block-color-blocks="yes"') + ALL
        client.send(request, session)
    with gateway(archive, database, log_days=0) as client:
        event.listen(Engine, "before_cursor_execute", note)
        assert results(client.send(request, session))
    assert "UPDATE" not in statements
    with gateway(archive, database, log_days=0) as client:
        client.send(PLAIN, session)
    event.remove(Engine, "before_cursor_execute", note)
    assert "UPDATE" in statements


def test_sessions_outlive_a_kill_and_the_log_is_written_at_a_stop(archive, tmp_path):
    elsewhere = ("--database", tmp_path / "gateway.db")
    with Server(archive.root, "--workers", 1, *elsewhere) as server:
        session = server.send(f"<open-session {ANN}/>{PLAIN}").get("session-id")
        server.process.kill()
    with Server(archive.root, "--workers", 1, *elsewhere) as server:
        assert len(results(server.send(step(url("red/0.jpg", "plain"), size=100), session))) == 4
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(30) == 0
    assert not list(Path(archive.root).glob(".gateway*"))
    (logged,) = etree.fromstring(run("log", "export", *elsewhere, check=True).stdout.encode())
    assert (logged.get("pv-user"), logged.get("collection-id")) == ("ann", "plain")
    assert run("log", "prune", "--user", "ann", *elsewhere).stdout == "Removed 1 entry from the log.\n"
