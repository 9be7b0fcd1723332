import json
import os
import pty
import signal
import socket
import ssl
import subprocess

import httpx
import pytest
import trustme
from click.testing import CliRunner
from lxml import etree

from pitviper.cli.main import pitviper
from pitviper.errors import InvalidRequest, NotFound
from pitviper.gateway.accounts.access import Access
from tests.support.accounts import PASSWORD, signed
from tests.support.gateway import database_in
from tests.support.mrml import errors, results, step
from tests.support.processes import COMMAND, Server, run


def command(*arguments, **options):
    """In this process, because each start of another takes a second."""
    outcome = CliRunner().invoke(pitviper, list(map(str, arguments)), catch_exceptions=False, **options)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


def signs_in(store, name, password):
    with database_in(store) as database:
        return Access(database).sign_in(name, password, "here").name == name


def test_accounts_are_made_listed_and_removed(tmp_path):
    def users(*arguments, **options):
        return command("users", *arguments, "--store", tmp_path, **options)

    with pytest.raises(NotFound, match="no database at"):
        users("list")
    with pytest.raises(InvalidRequest, match="PITVIPER_PASSWORD"):
        users("add", "ann")
    notepad = "\ufeffcafe\u0301 au lait\r\n".encode()
    assert "now private" in users("add", "Ann", "--collection", "a b", "--password-stdin", input=notepad)
    users("add", "root", "--role", "admin", env={"PITVIPER_PASSWORD": PASSWORD})
    assert "unchanged" in users("add", "root", "--if-missing", env={"PITVIPER_PASSWORD": "another one"})
    with pytest.raises(InvalidRequest, match="'root' exists"):
        users("add", "root")
    assert signs_in(tmp_path, "ann", "caf\u00e9 au lait")
    assert signs_in(tmp_path, "root", PASSWORD)

    token = users("token", "add", "ann", "--label", "nightly").strip()
    assert "1 token" in users("password", "ann", "--password-stdin", input=PASSWORD)
    assert signs_in(tmp_path, "ann", token)
    (listed,) = json.loads(users("token", "list", "--json"))["tokens"]
    assert (listed["user"], listed["label"], token in users("token", "list", "ann")) == (
        "ann",
        "nightly",
        False,
    )
    users("token", "revoke", listed["id"])
    assert "no tokens" in users("token", "list")

    users("set", "ann", "--domain", "heraldry")
    users("grant", "ann", "maps", "seals")
    users("publish", "maps", "coins")
    users("unpublish", "coins")
    assert "Still published" in users("revoke", "ann", "maps")
    assert "(all)" in users("list")
    users("remove", "root")
    assert json.loads(users("list", "--json")) == {
        "users": [{"name": "ann", "role": "reader", "domain": "heraldry", "collections": ["a b", "seals"]}],
        "published": ["maps"],
    }


def test_a_terminal_is_asked_twice_and_shows_no_password(tmp_path):
    keyboard, terminal = pty.openpty()
    arguments = [*COMMAND, "users", "add", "ann", "--store", tmp_path]
    with subprocess.Popen(
        arguments, stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True
    ):
        os.close(terminal)
        shown = b""
        for awaited in (b"Password:", b"confirmation:", b"Added"):
            while awaited not in shown:
                shown += os.read(keyboard, 1024)
            os.write(keyboard, b"" if awaited == b"Added" else f"{PASSWORD}\n".encode())
    os.close(keyboard)
    assert PASSWORD.encode() not in shown
    assert signs_in(tmp_path, "ann", PASSWORD)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--host", "0.0.0.0", "--public-url", "http://pictures.example"], "has no accounts"),
        (["--public-url", "https://pictures.example"], "has no accounts"),
        (["--host", "0.0.0.0", "--public"], "needs --public-url"),
        (["--public", "--public-url", 'https://a"b'], "must be like https://HOST"),
    ],
)
def test_a_gateway_that_others_could_reach_does_not_start_unprepared(tmp_path, arguments, cause):
    failed = run("gateway", "--store", tmp_path, "--mrml-port", 0, "--http-port", 0, *arguments)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert cause in failed.stderr


def test_with_a_certificate_both_ports_take_only_tls_and_a_stalled_handshake_holds_up_nobody(
    library, tmp_path
):
    authority, pem, database = trustme.CA(), tmp_path / "both.pem", ("--database", tmp_path / "db")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(trusting := ssl.create_default_context())
    command("users", "add", "ann", "--collection", "scenes", "--password-stdin", *database, input=PASSWORD)
    options = ("--tls-cert", pem, "--tls-key", pem, "--log-level", "info", "--workers", 1)
    with Server(library / "store", *options, *database) as server:
        http_address = ("127.0.0.1", httpx.URL(server.origin).port)
        with server.connect() as stalled, socket.create_connection(http_address) as stalled_too:
            for connection in (stalled, stalled_too):
                connection.sendall(b"\x16\x03")
            strict = {"server_hostname": "127.0.0.1", "suppress_ragged_eofs": False}
            with trusting.wrap_socket(server.connect(), **strict) as connection:
                connection.sendall(f"<mrml><open-session {signed('ann')}/>{step()}</mrml>\n".encode())
                reply = etree.fromstring(connection.makefile("rb").read())
            assert len(results(reply)) == 5
            location = reply.find(".//query-result-element").get("thumbnail-location")
            assert location.startswith(f"https://127.0.0.1:{http_address[1]}/signed/")
            assert httpx.get(location, verify=trusting, trust_env=False, timeout=90).status_code == 200
        assert errors(server.send(step())) == ["this port takes only TLS"]
        with pytest.raises(httpx.TransportError):
            httpx.get(location.replace("https:", "http:"), trust_env=False, timeout=90)
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(30) == 0
        assert "call=search user=ann outcome=ok" in server.output
        assert not any(secret in server.output for secret in (PASSWORD, "Traceback"))
