"""MRML against `pitviper serve`, over real sockets."""

import base64
import socket

import pytest

from tests.support.crowd import crowd
from tests.support.mrml import errors, results, step, url
from tests.support.pictures import ODD_NAMES, THEMES, encoded, scene
from tests.support.processes import exchange

IMAGES = 24 + len(ODD_NAMES)
OTHER = "Other &amp; more"


def query(server, *marks, **options):
    return server.ask(f"<mrml>{step(*marks, **options)}</mrml>")


def test_the_handshake_answers_in_order_and_suits_a_client_that_reads_once(server):
    handshake = """<?xml version="1.0"?><!DOCTYPE mrml SYSTEM "mrml.dtd">
        <mrml session-id="dummy_session_identifier"><open-session user-name="a &amp; &quot;b&quot;"/>
        <unknown><get-collections/></unknown><get-collections/>
        <get-algorithms collection-id=""/></mrml></mrml>"""
    reply = server.ask(handshake)
    acknowledgement, collections, algorithms = reply
    assert 0 < int(reply.get("session-id")) < 2**63
    assert acknowledgement.get("session-id") == reply.get("session-id")
    assert acknowledgement.get("user-name") == 'a & "b"'
    listed = [(c.get("collection-id"), int(c.get("cui-number-of-images"))) for c in collections]
    assert listed == [("scenes", IMAGES), ("Other & more", 8)]
    assert [(a.get("algorithm-id"), a.get("algorithm-type")) for a in algorithms] == [
        ("adefault",) * 2,
        ("viper",) * 2,
        ("objects",) * 2,
        ("browse",) * 2,
    ]
    assert b' collection-id="scenes"' in exchange(server.mrml_port, handshake.encode())[:1024]


@pytest.mark.parametrize("theme", THEMES)
def test_an_example_finds_itself_and_then_its_theme(server, theme):
    found = results(query(server, url(f"{theme}/0.jpg"), size=6, attributes='algorithm-id="viper"'))
    assert found[0] == (f"{theme}/0.jpg".encode(), 1.0)
    assert {path.split(b"/")[0] for path, _ in found} == {theme.encode()}


def test_grades_and_negatives_steer_the_ranking(server):
    def scores(*marks):
        return dict(results(query(server, *marks, size=10_000)))

    red, blue = url("red/0.jpg"), url("blue/0.jpg")
    assert scores((red, 1), (blue, 0.2))[b"red/1.jpg"] > scores((red, 0.2), (blue, 1))[b"red/1.jpg"]
    assert scores(red, (blue, -1))[b"blue/1.jpg"] < scores(red)[b"blue/1.jpg"]
    assert list(scores((blue, -1)))[-1] == b"blue/0.jpg"
    assert scores(red, ("not even a URL", 0)) == scores(red)
    assert len(scores(red)) == IMAGES


@pytest.mark.parametrize("marks", [(), [(url("red/0.jpg"), 0)]])
def test_a_step_with_no_marks_is_random(server, marks):
    first, second = (results(query(server, *marks, size=20)) for _ in range(2))
    assert len(set(first)) == 20
    assert {score for _, score in first} == {1.0}
    assert first != second


def test_a_session_keeps_its_collection_and_algorithm_through_a_failed_configure(server):
    session = server.open_session()
    algorithm = '<algorithm algorithm-id="mine" algorithm-type="viper" collection-id="{}" pv-exact="yes"/>'
    configure = f'<mrml session-id="{session}"><configure-session>{algorithm}</configure-session></mrml>'
    assert server.ask(configure.format(OTHER)).find("acknowledge-session-op").get("session-id") == session
    assert "unknown collection 'absent'" in errors(server.ask(configure.format("absent")))[0]
    mine = step(size=100, attributes='algorithm-id="mine"')
    reply = server.ask(f'<mrml session-id="{session}">{mine}</mrml>')
    assert (reply.get("session-id"), len(results(reply))) == (session, 8)
    assert "'mine'" in errors(server.ask(f'<mrml session-id="{server.open_session()}">{mine}</mrml>'))[0]


def test_a_query_beside_open_session_uses_the_new_session(server):
    assert len(results(server.ask(f'<mrml session-id="nothing"><open-session/>{step()}</mrml>'))) == 5


def test_an_image_of_one_collection_can_search_another(server):
    found = results(query(server, url("red/5.jpg"), size=2, attributes=f'collection="{OTHER}"'))
    assert sorted(path for path, _ in found) == [b"red/0.jpg", b"red/1.jpg"]


def test_every_way_to_name_an_example_gives_one_answer(server, library, tmp_path):
    file = library / "scenes/red/0.jpg"
    (tmp_path / "link").symlink_to(library)
    expected = results(query(server, url("red/0.jpg")))
    for name in (
        f"{server.origin}/thumbnails/scenes/red/0.jpg",
        f"file:{file}",
        f"file://{file}",
        f"file://{tmp_path}/link/scenes/red/0.jpg",
        "data:image/jpeg;base64," + base64.b64encode(file.read_bytes()).decode(),
    ):
        assert results(query(server, name)) == expected


def test_the_papers_spelling_works(server):
    paper = step(url("red/0.jpg"), size=3, attributes='algorithm-id="algorithm-default"')
    paper = paper.replace("result-size", "resultsize").replace("-element-list", "-list")
    assert results(server.ask(f"<mrml>{paper}</mrml>")) == results(query(server, url("red/0.jpg"), size=3))


def test_a_cutoff_drops_low_scores_and_zero_means_none(server):
    assert len(results(query(server, url("red/0.jpg"), attributes='result-cutoff="1"'))) == 1
    assert len(results(query(server, (url("red/0.jpg"), -1), attributes='result-cutoff="0.0"'))) == 5


@pytest.mark.parametrize("name", ODD_NAMES)
def test_an_odd_name_comes_back_and_works_as_an_example(server, name):
    reply = query(server, url(b"odd/" + name), size=1)
    assert results(reply) == [(b"odd/" + name, 1.0)]
    assert results(
        query(server, reply.find(".//query-result-element").get("image-location"), size=1)
    ) == results(reply)


def test_a_30_megabyte_upload_works(server):
    picture = encoded(scene(0, THEMES["green"], size=(3700, 2800)), "BMP")
    assert len(picture) > 30e6
    assert results(query(server, "data:;base64," + base64.b64encode(picture).decode()))[0][0].startswith(
        b"green/"
    )


def test_an_outside_url_is_never_opened(server, library):
    with socket.create_server(("127.0.0.1", 0)) as other:
        other.setblocking(False)
        for outside in (
            f"http://127.0.0.1:{other.getsockname()[1]}/picture.jpg",
            f"file:{library}/Other & more/red/0.jpg",
        ):
            assert "never opened" in errors(query(server, outside))[0]
        with pytest.raises(BlockingIOError):
            other.accept()


@pytest.mark.parametrize(
    ("request_element", "cause"),
    [
        (step(size=10_001), "result-size cannot be '10001'"),
        (step(size="many"), "result-size cannot be 'many'"),
        (step(attributes='algorithm-id="absent"'), "the algorithms are adefault, viper"),
        (step(attributes='collection-id="../store"'), "unknown collection '../store'"),
        (step(url("absent\0.jpg")), "is not in collection 'scenes'"),
        (step((url("red/0.jpg"), 2)), "from -1 to 1"),
        (step((url("red/0.jpg"), "nan")), "from -1 to 1"),
        (step((url("red/0.jpg"), "yes")), "user-relevance must be a number"),
        (step(*[url("red/0.jpg")] * 1001), "limit of 1,000"),
        (step("data:image/png;base64,AAAA"), "not a picture"),
        (step("data:image/png;base64,A"), "base64"),
        (step("data:,%89PNG"), "must be base64"),
        (step(url(" " * 6000)), "limit of 16,384"),
        ('<get-algorithms collection-id="absent"/>', "unknown collection"),
        ("<configure-session/>", "needs a session-id"),
        ("<delete-session/>", "needs a session-id"),
        ('<rename-session session-id="7"/>', "unknown session '7'"),
        ('<close-session session-id="9999999999999999999"/>', "unknown session"),
        (f'<open-session user-name="{"x" * 256}"/>', "user-name is past the limit of 255"),
        ('<get-property-sheet algorithm-id="absent"/>', "unknown algorithm 'absent'"),
        (step(children='<pv-only image-location="data:,"/>'), "pv-only must name an indexed image"),
    ],
    ids=range(21),
)
def test_a_bad_request_gets_its_cause_and_the_next_still_runs(server, request_element, cause):
    failed, following = server.ask(f"<mrml>{request_element}<get-collections/></mrml>")
    assert cause in failed.get("message")
    assert following.tag == "collection-list"


def test_an_unknown_session_and_malformed_xml_get_errors(server):
    assert "unknown session '7'" in errors(server.ask(f'<mrml session-id="7">{step()}</mrml>'))[0]
    assert "not well-formed" in errors(server.ask("<mrml><query-step></mrml>"))[0]


def test_each_result_has_its_own_line(server):
    lines = exchange(server.mrml_port, f"<mrml>{step(size=9)}</mrml>".encode()).splitlines()
    assert sum(b"calculated-similarity" in line and b"thumbnail-location" in line for line in lines) == 9


def test_clients_at_once_keep_their_own_sessions_while_others_stall_or_hang_up(server):
    for _ in range(10):
        with server.connect() as connection:
            connection.sendall(f"<mrml>{step()}</mrml>".encode())
    urls = [url(f"{theme}/{number}.jpg") for theme in THEMES for number in range(6)]
    outcome = crowd(server, urls, clients=24, stalled=50, steps=4)
    assert (len(outcome.seconds), outcome.errors, outcome.crossed) == (96, [], 0)
    assert "Traceback" not in server.output


@pytest.mark.parametrize("attributes", ['algorithm-id="adefault"', ""])
def test_the_older_and_the_explicit_ways_to_ask_for_a_random_sample(server, attributes):
    older = f'<cui-random-images result-size="7" {attributes}/>'
    explicit = step(url("red/0.jpg"), size=7, attributes=f'query-type="at-random" {attributes}')
    for request in (older, explicit, '<query-step result-size="7">\n </query-step>'):
        assert [score for _, score in results(server.send(request))] == [1.0] * 7


def test_what_clients_add_to_a_step_changes_nothing(server):
    cluttered = f"""<query-step result-size="5" query-step-id="3" session-id="7" x="y"><mpeg-7-qbe/>
        <unknown><user-relevance-list><user-relevance-element/></user-relevance-list></unknown>
        <user-relevance-element-list><!-- a comment --><user-relevance-element thumbnail-location=""
        image-location="{url("red/0.jpg")}" user-relevance="1"/></user-relevance-element-list></query-step>"""
    assert results(server.send(cluttered + "<cui-ihandshake/>")) == results(query(server, url("red/0.jpg")))


def test_both_ways_to_ask_for_the_servers_properties(server):
    papers, gifts = server.send("<get-server-properties/><get-configuration/>")
    assert (papers.tag, gifts.tag) == ("server-properties", "configuration-description")
    assert papers.get("pv-max-result-size") == gifts.get("pv-max-result-size") == "10000"
