import pytest

from pitviper.errors import InvalidRequest, Late, Unreachable
from pitviper.mrml.address import ServerAddress
from pitviper.mrml.client import Hit, Mark, MrmlClient, Refused
from pitviper.mrml.exchange import BadReply
from tests.support.mock_mrml import gift_reply, mock_mrml, result_list


def test_a_whole_conversation_with_pitviper(museum):
    session = MrmlClient(ServerAddress("127.0.0.1", museum.mrml_port)).open_session()
    assert {c.id: c.images for c in session.collections()} == {"museum": 16, "plain": 4}
    session.configure("plain", next(a for a in session.algorithms("plain") if a.id == "viper"))
    example = session.query([], 1).hits[0].image
    hits = session.query([Mark(example, 1)], 3).hits
    assert (len(hits), hits[0].image) == (3, example)
    assert "/plain/" in example
    with pytest.raises(Refused, match=r"refused configure-session: .*nowhere"):
        session.configure("nowhere")
    session.delete()
    with pytest.raises(Refused, match="session"):
        session.query([], 1)


def test_gift_is_asked_as_it_needs_and_its_habits_are_borne():
    listed = result_list(
        ("a?x=1&y=2", "t", "1.5"), ("a?x=1&y=2", "t", 1), ("b&amp;", "", "nan"), ("c", "", 0)
    )
    with mock_mrml(query_step=f"<query-result>{listed}</query-result>") as gift:
        session = MrmlClient(gift.address).open_session()
        [algorithm] = session.algorithms()
        session.configure("c-0-40", algorithm)
        assert session.query([Mark("neutral", 0)], 2).hits == [
            Hit("a?x=1&y=2", "t", 1.5),
            Hit("b&", "", None),
        ]
    [configure], [step] = gift.heard[-2:]
    assert (configure.get("session-id"), configure[0].get("algorithm-type")) == ("7", "a-cidf")
    assert (len(step), step.text, step.get("result-size")) == (0, None, "2")


def test_a_server_that_never_closes_is_understood():
    def reply_and_wait(connection, _):
        connection.sendall(gift_reply('<acknowledge-session-op session-id="3"/>') + b"\0")
        server.ended.wait()

    with mock_mrml(open_session=reply_and_wait) as server:
        assert MrmlClient(server.address).open_session().id == "3"


def test_a_trickle_cannot_outlast_the_deadline():
    def trickle(connection, _):
        while not server.ended.wait(0.01):
            connection.sendall(b" ")

    with mock_mrml(open_session=trickle) as server, pytest.raises(Late, match=r"within 0\.1 s"):
        MrmlClient(server.address, seconds=0.1).open_session()


def endless(connection, _):
    connection.sendall(b"<mrml>")
    while True:
        connection.sendall(b"x" * 65536)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"", "is empty"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "is an HTTP port"),
        (b"220 ready\r\n", "not well-formed"),
        (b"<mrml><a>", "ended before"),
        (b'<!DOCTYPE mrml [<!ENTITY a "b">]><mrml/>', "internal subset"),
        (b"<mrml>" + b"<a/>" * 100_000, "tags and attributes"),
        (endless, "limit of 1 MiB"),
        ("garbage text", "did not answer open-session"),
        ("<acknowledge-session-op/>", "without an id"),
    ],
    ids=range(9),
)
def test_a_bad_reply_is_refused_with_its_cause(reply, cause):
    with mock_mrml(open_session=reply) as server, pytest.raises(BadReply, match=cause):
        MrmlClient(server.address, max_reply_bytes=1 << 20).open_session()


def test_a_server_without_tls_is_not_sent_a_password_meant_for_tls(museum):
    with pytest.raises(Unreachable, match="SSL"):
        MrmlClient(ServerAddress.parse(f"mrmls://ada:secret@localhost:{museum.mrml_port}")).open_session()


def test_addresses_as_people_write_them():
    assert ServerAddress.parse("gift") == ServerAddress("gift", 12789)
    address = ServerAddress.parse("mrmls://ada:p%40ss@[::1]:9/")
    assert (address, str(address)) == (ServerAddress("::1", 9, True, "ada", "p@ss"), "[::1]:9")
    for text in ("", "http://gift", "ada:secret@gift:x", "ada:secret/x@gift", "gift/path", "a..b"):
        with pytest.raises(InvalidRequest, match="write it as") as refusal:
            ServerAddress.parse(text)
        assert "secret" not in str(refusal.value)
