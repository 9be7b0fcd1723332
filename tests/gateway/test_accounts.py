"""Signing in, and what becomes of sessions. All of this also runs on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event, select

from pitviper.errors import Denied, InvalidRequest, NotFound, Throttled
from pitviper.gateway.accounts import guesses, passwords
from pitviper.gateway.accounts.access import Access
from pitviper.gateway.accounts.directory import read_directory
from pitviper.gateway.accounts.guesses import Guesses
from pitviper.gateway.accounts.registry import Registry
from pitviper.gateway.database import schema
from pitviper.gateway.log.history import read_log
from pitviper.gateway.records.sessions import Credentials
from tests.support.accounts import PASSWORD, add_users, signed, visible
from tests.support.gateway import gateway
from tests.support.mrml import errors, results, step
from tests.support.processes import wait_for


def listed(client, attributes, session=""):
    reply = client.send(f"<get-sessions {attributes}/>", session)
    return [found.get("session-id") for found in reply.iter("session")]


def test_a_password_or_a_token_gives_a_users_rights_and_a_placeholder_gives_none(archive, database):
    registry = add_users(database)
    registry.publish(["plain"])
    token = registry.add_token("ann")
    with gateway(archive, database) as client:
        for attributes in (signed("ann"), signed(" Ann"), signed("anonymous", token), f'password="{token}"'):
            assert visible(client, client.open_session(attributes)) == ["museum", "plain"]
        for attributes in ("", 'user-name="ann"', 'user-id="nobody"', signed("anonymous", "guest")):
            session = client.open_session(attributes)
            assert visible(client, session) == ["plain"]
            assert len(results(client.send(step(size=99), session))) == 4
        assert visible(client) == visible(client, "dummy_session_identifier") == ["plain"]
        wrong, unknown, forged = (
            errors(client.send(f"<open-session {attributes}/>"))
            for attributes in (signed("ann", "x"), signed("eve"), signed("ann", token[:20] + "0" * 64))
        )
        assert wrong == unknown == ["the user name or the password is wrong"]
        assert "token is wrong" in forged[0]
    assert {entry.user_name for entry in read_log(database)} == {""}
    stored = str([database.read(select(table)) for table in schema.metadata.tables.values()])
    assert not any(secret in stored for secret in (PASSWORD, token[20:], "'eve'"))


def test_changes_reach_live_sessions_on_another_gateway(archive, database, same_database):
    registry = add_users(database)
    token = registry.add_token("ann")
    with gateway(archive, same_database) as client:
        ann, robot, bob = map(client.open_session, (signed("ann"), signed("", token), signed("bob")))
        registry.grant("ann", ["plain"])
        registry.revoke("ann", ["museum"])
        registry.change("bob", role="admin")
        wait_for(lambda: visible(client, bob) == ["museum", "plain"])
        assert visible(client, ann) == visible(client, robot) == ["plain"]

        registry.set_password("ann", "another one")
        assert "unknown session" in errors(client.send(step(), ann))[0]
        assert "is wrong" in errors(client.send(f"<open-session {signed('ann')}/>"))[0]
        assert results(client.send(f"<open-session {signed('ann', 'another one')}/>{step()}"))
        assert results(client.send(step(), robot))
        registry.revoke_token(token)
        assert "unknown session" in errors(client.send(step(), robot))[0]
        assert "revoked" in errors(client.send(f"<open-session {signed('', token)}/>"))[0]

        registry.remove("bob")
        registry.add("bob", PASSWORD)
        assert "unknown session" in errors(client.send(step(), bob))[0]
        assert visible(client, client.open_session(signed("bob"))) == []


def test_a_session_opened_as_its_token_is_revoked_is_dead_too(archive, database):
    add_users(database)
    with gateway(archive, database) as client:
        late = client.backend.records.sessions.open(Credentials("ann", credential="0" * 16), "").id
        assert "unknown session" in errors(client.send(step(), late))[0]


def test_users_cannot_reach_each_others_sessions_and_an_id_alone_serves_an_old_client(archive, database):
    token = add_users(database).add_token("ann")
    with gateway(archive, database) as client:
        ann, bob, nobody = map(client.open_session, (signed("ann"), signed("bob"), 'user-name="ann"'))
        for other in (bob, nobody):
            for change in ("rename", "close", "delete"):
                refused = client.send(f'<{change}-session session-id="{ann}"/>', other)
                assert "unknown session" in errors(refused)[0]
            assert ann not in listed(client, 'user-name="ann"', other)
        # A token that could find the password's sessions would outlive its revocation in them.
        for attributes in (signed("bob"), signed("ann", token), 'user-name="ann"', ""):
            assert ann not in listed(client, attributes)
            resumed = client.send(f'<open-session session-id="{ann}" {attributes}/>')
            assert "another user name or password" in errors(resumed)[0]
        assert results(client.send(step(), ann))
        assert not errors(client.send(f'<rename-session session-id="{ann}" session-name="x"/>'))
        assert "is closed" in errors(client.send(f"<close-session/>{step()}", ann))[0]
        assert visible(client, ann) == []
        assert listed(client, signed("ann")) == [ann]
        assert client.open_session(f'session-id="{ann}" {signed("ann")}') == ann
    assert [entry.user_name for entry in read_log(database)] == ["ann"]


@pytest.mark.parametrize(
    ("kind", "at_first", "at_last"),
    [({}, True, True), ({"is_public": True}, True, False), ({"is_exposed": True}, False, False)],
)
def test_only_a_gateway_on_loopback_opens_when_its_last_user_goes(database, kind, at_first, at_last):
    access, registry = Access(database, **kind), Registry(database)
    assert access.anonymous().may_see("museum") == at_first
    assert access.anonymous().is_admin == (not kind)
    registry.add("ann", PASSWORD)
    access.refresh()
    assert not access.anonymous().may_see("museum")
    registry.remove("ann")
    access.refresh()
    assert access.anonymous().may_see("museum") == at_last


def test_guesses_count_across_gateways_and_for_names_that_do_not_exist(database, same_database, monkeypatch):
    monkeypatch.setattr(guesses, "MOST_FOR_NAME_AT_ADDRESS", 2)
    registry = add_users(database)
    token, gateways = registry.add_token("ann"), [Access(database), Access(same_database)]
    assert gateways[0].sign_in("ann", PASSWORD, "here").name == "ann"
    for name in ("ann", "eve"):
        for access in gateways:
            with pytest.raises(Denied, match="is wrong"):
                access.sign_in(name, "guess", "here")
        # The right one too, although it is remembered: otherwise guessing could go on.
        with pytest.raises(Throttled, match="try again in 15 min"):
            gateways[0].sign_in(name, PASSWORD, "here")
    assert gateways[0].sign_in("ann", PASSWORD, "there").name == "ann"
    assert gateways[0].sign_in("ann", token, "here").name == "ann"
    registry.set_password("ann", "another one")
    assert gateways[1].sign_in("ann", "another one", "here").name == "ann"


def test_strangers_cannot_shut_a_user_out_of_a_familiar_address_or_for_good(database):
    now = [0]
    record = Guesses(database, lambda: now[0])
    record.note("ann", "home", succeeded=True)
    for number in range(guesses.MOST_FOR_NAME):
        record.check("ann", f"stranger {number}")
        record.note("ann", f"stranger {number}", succeeded=False)
    for number in range(guesses.MOST_FOR_ADDRESS):
        record.note(f"user {number}", "sprayer", succeeded=False)
    record.check("ann", "home")
    record.check("bob", "hotel")
    for attempt in (("ann", "hotel"), ("bob", "sprayer")):
        with pytest.raises(Throttled):
            record.check(*attempt)
    now[0] += guesses.WINDOW_SECONDS
    record.check("ann", "hotel")
    record.expire()
    assert len(database.read(select(schema.sign_ins))) == 1


def test_a_crowd_of_page_views_costs_few_hashes(database, monkeypatch):
    hashed, check = [], passwords.is_password
    monkeypatch.setattr(passwords, "is_password", lambda *given: hashed.append(1) or check(*given))
    add_users(database)
    access = Access(database)
    with ThreadPoolExecutor(40) as threads:
        assert set(threads.map(lambda _: access.sign_in("ann", PASSWORD, "here").name, range(40))) == {"ann"}
    assert len(hashed) <= 2


def test_a_known_token_costs_no_call_to_the_database(database):
    token = add_users(database).add_token("ann")
    access, statements = Access(database), []

    def note(connection, cursor, statement, *_):
        statements.append(statement)

    event.listen(database._engine, "before_cursor_execute", note)
    assert access.holder_of(access.bearer_of(token).credential).name == "ann"
    assert not statements


def test_a_change_that_is_refused_changes_nothing(database):
    registry = add_users(database)
    before = read_directory(database)
    refused = {
        "from 8 to 255": lambda: registry.add("eve", "short"),
        "one line": lambda: registry.set_password("ann", "two\nlines here"),
        "clients send it": lambda: registry.add("Anonymous", PASSWORD),
        "printable": lambda: registry.add("a\x1bb", PASSWORD),
        "cannot be a collection": lambda: registry.add("eve", PASSWORD, collections=["plain", "../x"]),
        "no grant of 'plain'": lambda: registry.revoke("ann", ["museum", "plain"]),
        "not published": lambda: registry.unpublish(["plain"]),
        "unknown user": lambda: registry.add_token("eve"),
        "no token has": lambda: registry.revoke_token(before.passwords["ann"].id),
    }
    for cause, change in refused.items():
        with pytest.raises((InvalidRequest, NotFound), match=cause):
            change()
    assert read_directory(database) == before


def test_one_of_several_that_add_a_user_at_once_succeeds(database, same_database):
    with ThreadPoolExecutor(2) as threads:
        added = threads.map(lambda opened: Registry(opened).add("ann", PASSWORD), (database, same_database))
    assert sorted(added) == [False, True]
