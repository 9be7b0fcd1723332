import base64
import sqlite3
import time
from contextlib import closing

import pytest
from lxml import etree

from pitviper.errors import InvalidRequest, StoreError
from pitviper.gateway.log.entries import Entry
from pitviper.gateway.log.history import DAY, cap_log, prune_log, read_log
from pitviper.gateway.log.writer import LogWriter
from pitviper.gateway.mrml.export import exported
from pitviper.index.store import Store
from tests.support.gateway import ORIGIN, gateway
from tests.support.mrml import errors, results, step, url
from tests.support.pictures import ODD_NAMES
from tests.support.processes import run, wait_for


def export(database):
    return etree.fromstring(b"".join(exported(read_log(database), ORIGIN)))


def entry(user="", days_ago=0):
    return Entry(time.time() - days_ago * DAY, "user-data", user, "", "", {})


def write(database, entries):
    writer = LogWriter(database)
    for each in entries:
        writer.add(each)
    writer.flush()


def execute(database, statement):
    with database.writing() as connection:
        connection.exec_driver_sql(statement)


def test_an_exported_step_gives_the_same_answer_again(library, database):
    marks = [(url(b"odd/" + name), 0.5) for name in ODD_NAMES] + [(url("red/0.jpg", "Other & more"), -1)]
    with gateway(Store(library / "store"), database) as client:
        answer = results(client.send(step(*marks, size=9, attributes='collection="scenes"')))
        (logged,) = wait_for(lambda: list(export(database)))
        assert results(client.send(etree.tostring(logged, encoding=str))) == answer
    assert next(read_log(database)).marks[-2][:3] == ("scenes", b"odd/" + ODD_NAMES[-1], 0.5)


def test_steps_carry_their_transaction_across_messages(archive, database):
    with gateway(archive, database) as client:
        session = client.open_session()
        assert len(client.send('<begin-transaction transaction-id="t1"/>', session)) == 0
        client.send(step(), session)
        client.send(f'<user-data command="back" steps="2"/><end-transaction/>{step()}', session)
        client.ask(f'<mrml transaction-id="44">{step()}</mrml>')
    logged = export(database)
    assert [(element.tag, element.get("transaction-id")) for element in logged] == [
        ("begin-transaction", "t1"),
        ("query-step", "t1"),
        ("user-data", "t1"),
        ("end-transaction", "t1"),
        ("query-step", None),
        ("query-step", "44"),
    ]
    assert (logged[2].get("command"), logged[2].get("steps")) == ("back", "2")
    assert len({element.get("pv-session") for element in logged[:5]}) == 1


def test_the_log_holds_no_password_session_id_or_upload(archive, database):
    picture = base64.b64encode((archive.root.parent / "plain/red/0.jpg").read_bytes()).decode()
    with gateway(archive, database) as client:
        session, other = (client.open_session('user-name="ann" password="hunter2"') for _ in range(2))
        smuggled = f'password="hunter2" session-id="{session}" command="see 0{other}" steps="{session}"'
        requests = f"<user-data {smuggled}><a>hunter2</a></user-data>{step(f'data:;base64,{picture}')}"
        assert results(
            client.ask(f'<mrml session-id="{session}" transaction-id="t{session}">{requests}</mrml>')
        )
    text = etree.tostring(logged := export(database), encoding=str)
    assert not any(secret in text for secret in ("hunter2", session, other, picture[:20]))
    assert [element.get("pv-user") for element in logged] == ["ann", "ann"]
    assert logged.find(".//user-relevance-element").get("image-location") == "data:"


def test_queries_go_on_while_the_log_fails_and_are_written_later(archive, database, caplog):
    with gateway(archive, database) as client:
        session = client.open_session()
        execute(database, "ALTER TABLE log RENAME TO away")
        assert results(client.send(step(), session))
        wait_for(lambda: "the log waits in memory" in caplog.text)
        assert results(client.send(step(), session))
        execute(database, "ALTER TABLE away RENAME TO log")
    assert len(export(database)) == 2


def test_a_session_that_cannot_be_read_is_an_error_and_not_a_default(archive, database):
    with gateway(archive, database) as client:
        session = client.open_session()
        execute(database, "DROP TABLE sessions")
        assert "cannot read the database" in errors(client.send(step(), session))[0]
        assert results(client.send(step()))


def test_queries_go_on_while_another_program_locks_the_database(archive, database):
    with gateway(archive, database) as client, closing(sqlite3.connect(database.name)) as other:
        session = client.open_session()
        other.execute("BEGIN EXCLUSIVE")
        assert results(client.send(step(), session))
    assert len(export(database)) == 1


def test_what_waits_for_a_failing_database_is_bounded(database, caplog):
    writer = LogWriter(database, max_waiting_bytes=3 * entry().size())
    execute(database, "ALTER TABLE log RENAME TO away")
    for _ in range(10):
        writer.add(entry())
        with pytest.raises(StoreError, match=r"no such table|does not exist"):
            writer.flush()
    execute(database, "ALTER TABLE away RENAME TO log")
    writer.flush()
    assert (len(export(database)), "lost 7 entries" in caplog.text) == (3, True)


def test_a_users_entries_are_found_however_the_name_was_spelt(database):
    write(database, [entry(user) for user in ("Zoë", "zoe\u0308 ", "zoe", "", "anonymous")])
    assert len(list(read_log(database, user="ZOË"))) == 2
    with pytest.raises(InvalidRequest, match="name is empty"):
        prune_log(database, user="")
    assert (prune_log(database, user="zoë"), prune_log(database, user="anonymous")) == (2, 2)


def test_the_log_is_pruned_by_age_by_user_and_by_size(database):
    write(database, [entry(user, age) for age in (9, 0) for user in ("ann", "bob") for _ in range(600)])
    assert len(list(read_log(database))) == 2400
    assert len(list(read_log(database, days=1, user="bob"))) == 600
    assert prune_log(database, days=5, user="ann") == 600
    assert prune_log(database, user="bob") == 1200
    assert prune_log(database, days=5) == 0
    write(database, [entry("last")])
    cap_log(database, 1)
    assert [each.user_name for each in read_log(database)] == ["last"]


def test_a_gateway_drops_entries_past_their_days(archive, database):
    write(database, [entry("old", days_ago=31), entry("new", days_ago=29)])
    with gateway(archive, database, log_days=30):
        wait_for(lambda: [each.user_name for each in read_log(database)] == ["new"])


def test_a_gateway_that_keeps_no_days_logs_nothing(archive, database):
    with gateway(archive, database, log_days=0) as client:
        assert results(client.send(step()))
    assert len(export(database)) == 0


def test_the_commands_refuse_to_guess(tmp_path):
    assert "there is no database" in run("log", "export", "--store", tmp_path).stderr
    assert "--older-than DAYS, --user NAME or both" in run("log", "prune", "--store", tmp_path).stderr
    assert not list(tmp_path.iterdir())
