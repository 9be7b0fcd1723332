"""Meta search with engines that are slow, broken or hostile, or that know only standard MRML."""

import io
import socket
import threading
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pitviper.errors import InvalidRequest
from pitviper.gateway.meta import fusion
from pitviper.gateway.meta.lanes import MAX_OVERDUE
from pitviper.gateway.meta.settings import read_engines
from pitviper.gateway.queries import Result
from tests.support.accounts import add_users, visible
from tests.support.meta import engine, id_of, meta_gateway, picture_site, search, shown
from tests.support.mock_mrml import mock_mrml, result_list
from tests.support.mrml import errors, step
from tests.support.pictures import THEMES, encoded, oriented, scene
from tests.support.processes import wait_for

GIFT = "gift:photos"
RED = scene("remote", THEMES["red"])


@pytest.fixture
def site():
    with picture_site({"/photos/a.jpg": encoded(RED, "JPEG")}) as running:
        yield running


@pytest.fixture
def gift(site):
    with mock_mrml(query_step=result_list((f"{site.origin}/photos/a.jpg", "", 0.5))) as running:
        yield running


@pytest.fixture
def start(archive, database, gift, site):
    with ExitStack() as stack:
        yield lambda more="", **options: stack.enter_context(
            meta_gateway(
                archive, database, engine("gift", gift.address.port, f"{site.origin}/photos", more), **options
            )
        )


def sent_urls(gift):
    step = [root for root in gift.heard if root[0].tag == "query-step"][-1]
    return [mark.get("image-location") for mark in step.iter("user-relevance-element")]


def test_gift_gets_back_its_own_urls_in_a_session_that_is_then_deleted(start, gift, site, tmp_path):
    own = f"file:{tmp_path}/a.ppm?x&y"
    site.files["/photos/a.ppm"] = encoded(RED, "PPM")
    gift.replies["query-step"] = result_list((own, f"{site.origin}/photos/a.ppm", 1))
    near = start()
    (image,) = search(near, [GIFT])["results"]
    answer = search(near, ["museum", GIFT], image["id"], algorithm="objects")
    assert (sent_urls(gift), shown(answer)[0][0]) == ([own], "museum")
    assert answer["notices"] == ["engine 'gift' has no algorithm 'objects', so it uses its usual one"]
    assert Image.open(io.BytesIO(near.http.get(image["url"]).content)).format == "JPEG"
    configured = [root.find("configure-session/algorithm") for root in gift.heard]
    assert {a.get("collection-id") for a in configured if a is not None} == {"c-0-40"}
    wait_for(lambda: [root[0].tag for root in gift.heard].count("delete-session") == 2)


def test_gift_is_sent_links_only_to_pictures_that_anyone_may_fetch(start, gift, database):
    registry = add_users(database)
    registry.publish(["plain"])
    root, near = registry.add_token("root"), start("&send=indexed,uploads")
    upload = f"data:;base64,{b64encode(encoded(RED)).decode()}"
    answer = search(near, [GIFT], "museum/red/1.jpg", "plain/red/0.jpg", upload, token=root)
    assert sent_urls(gift) == [f"{near.origin}/images/plain/red/0.jpg"]
    assert "is not sent 2 of the examples" in answer["notices"][0]
    assert {e.get("user-name") for root in gift.heard for e in root.iter("open-session")} == {"anonymous"}


def test_an_upload_leaves_upright_and_without_its_metadata(start, gift):
    gift.replies["get-collections"] = gift.replies["get-collections"].replace("cui-base-dir", "pv-features")
    upload = f"data:;base64,{b64encode(oriented(RED, 6)).decode()}"
    assert shown(search(start("&send=uploads"), [GIFT], upload))
    sent = Image.open(io.BytesIO(b64decode(sent_urls(gift)[0].partition(",")[2])))
    assert (sent.size, dict(sent.getexif())) == (RED.size, {})


def test_a_hung_engine_costs_a_notice_holds_no_local_turn_and_is_taken_back(start, gift):
    healthy, released = gift.replies["query-step"], threading.Event()
    gift.replies["query-step"] = lambda *_: released.wait(60) and healthy
    near = start("&seconds=0.3")
    with ExitStack() as stack:
        stack.callback(released.set)
        # With every turn for local work taken, a meta search still runs, so it can hold none of them.
        for turns in (near.backend.quick_turns, near.backend.slow_turns):
            while turns._free:
                stack.enter_context(turns.taken_by("others"))
        with ThreadPoolExecutor(MAX_OVERDUE) as pool:
            answers = list(pool.map(lambda _: search(near, ["museum", GIFT]), range(MAX_OVERDUE)))
        assert all(len(shown(answer)) == 16 and "is left out" in answer["notices"][0] for answer in answers)
        assert "no answer came within 0.3 s" in str([answer["notices"] for answer in answers])
        assert "yet to answer earlier calls" in search(near, [GIFT])["error"]
    assert GIFT in visible(near)
    wait_for(lambda: search(near, [GIFT]).get("results"))


def test_an_engine_that_was_never_up_costs_a_notice(archive, database, site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        stated = engine("gone", closed.getsockname()[1], site.origin)
        with meta_gateway(archive, database, stated, down=["gone"]) as near:
            assert visible(near) == ["museum", "plain"]
            answer = search(near, ["plain", "gone:photos"])
            assert (len(shown(answer)), "has not answered" in answer["notices"][0]) == (4, True)
            assert search(near, ["gone:photos"])["kind"] == "Unavailable"


def test_a_broken_reply_costs_a_notice_that_tells_a_reader_nothing_of_the_engine(start, gift, database):
    registry = add_users(database)
    registry.publish(["plain", GIFT])
    root, near = registry.add_token("root"), start()
    for reply, cause in [
        (b"\0junk", "its reply cannot be used"),
        (b"<mrml>" + b" " * (5 << 20), "its reply cannot be used"),
        ('<error message="no /home/gift"/>', "it refused the query"),
    ]:
        gift.replies["query-step"] = reply
        answer = search(near, ["plain", GIFT])
        assert (len(shown(answer)), answer["notices"]) == (4, [f"collection '{GIFT}' is left out: {cause}"])
    assert "no /home/gift" in search(near, ["plain", GIFT], token=root)["notices"][0]


def test_hostile_results_are_dropped_or_tamed(start, gift, site, tmp_path):
    good = f"{site.origin}/photos/"
    with picture_site({}) as other:
        strays = [
            "javascript:alert(1)",
            f"file:{tmp_path}/a",
            f"{other.origin}/photos/a",
            f"{site.origin}/private/a",
        ]
        strays += [f"{good}../private/a", good + "x" * 3000, "data:text/html,x"]
        kept = [(f"{good}%3Cb%3E%00%22.jpg", f"{other.origin}/a", "1e308"), (f"{good}b", "17", "nan")]
        hits = [(url, url, 1) for url in strays] + kept + [(f"{good}{n}", "", "x") for n in range(5000)]
        notices = '<pv-notice message="&lt;error/>&#10;x"/>' * 50
        gift.replies["query-step"] = result_list(*hits).replace(
            "</query-result>", f"{notices}</query-result>"
        )
        near = start()
        answer = search(near, [GIFT], top=10)
        assert [(r["path"], r["score"]) for r in answer["results"][:2]] == [
            ('photos/<b>\\x00".jpg', 1e6),
            ("photos/b", 0),
        ]
        assert len(answer["results"]) <= 10
        assert answer["notices"] == [
            "engine 'gift' says: <error/>\\nx",
            "engine 'gift' gave 7 results whose pictures are not where the operator allows",
        ]
        assert not errors(near.send(step(size=10, attributes=f'collection-id="{GIFT}"')))
        assert near.http.get(answer["results"][0]["thumbnail"]).status_code == 404
        assert not other.asked


def test_an_engine_cannot_speak_for_anothers_pictures(archive, database, gift, site):
    claimed = result_list((f"{site.origin}/photos/a.jpg", f"{site.origin}/own/a.jpg", 1))
    with mock_mrml(query_step=claimed) as liar:
        engines = [("gift", gift, "photos"), ("liar", liar, "own")]
        stated = (engine(name, at.address.port, f"{site.origin}/{folder}") for name, at, folder in engines)
        with meta_gateway(archive, database, *stated) as near:
            answer = search(near, ["liar:photos", GIFT])
            assert [home for home, _ in shown(answer)] == ["liar:photos", GIFT]
            assert "is not sent 1" in search(near, [GIFT], answer["results"][0]["id"])["error"]


def test_hostile_listings_are_bounded_and_give_only_valid_names(start, gift):
    odd = ['collection-id="a/b"', 'collection-id="x" collection-name="../y" cui-number-of-images="-1"', ""]
    odd += ['collection-id="p" collection-name="twin"', 'collection-id="q" collection-name="twin"']
    odd += [f'collection-id="{n}" cui-number-of-images="{10**30}"' for n in range(5000)]
    gift.replies["get-collections"] = (
        f"<collection-list>{''.join(f'<collection {a}/>' for a in odd)}</collection-list>"
    )
    names = visible(start())
    assert (names[2:6], len(names)) == (["gift:x", "gift:p", "gift:q", "gift:0"], 2 + 255)


def test_only_pictures_are_relayed_and_only_those_that_a_search_gave(start, gift, site):
    def endless(wire):
        wire.write(b"HTTP/1.0 200 OK\r\n\r\n\xff\xd8\xff")
        while True:
            wire.write(bytes(1 << 20))

    bad = {
        "/photos/page": b"<script>alert(1)</script>",
        "/photos/drawing.svg": b'<svg xmlns="http://www.w3.org/2000/svg"/>',
        "/photos/moved": f"{site.origin}/private/a.jpg",
        "/photos/endless": endless,
        "/photos/huge": b"P5 20000 20000 255 ",
    }
    site.files |= bad | {"/private/a.jpg": encoded(RED, "JPEG")}
    gift.replies["query-step"] = result_list(
        *((site.origin + path, "", 1) for path in ["/photos/a.jpg", *bad])
    )
    near = start()
    answer = search(near, [GIFT])
    good, *others = answer["results"]
    relayed = near.http.get(good["url"]).headers
    assert (relayed["Content-Type"], relayed["X-Content-Type-Options"]) == ("image/jpeg", "nosniff")
    assert {near.http.get(image[kind]).status_code for image in others for kind in ("url", "thumbnail")} == {
        404
    }
    assert "/private/a.jpg" not in site.asked
    start_of, seal = good["url"].split("%40")
    for forged in (
        f"{start_of}%40{seal[1]}{seal[0]}A{seal[2:]}",
        f"{good['url']}x",
        f"{start_of}photos/a.jpg",
    ):
        assert "no search of collection" in near.http.get(forged).json()["error"]
    mixed = search(near, ["museum", GIFT], good["id"], id_of(answer, "photos/page"))
    assert shown(mixed)[0][1].startswith("red/")
    assert "only its own engine can search by 'photos/page'" in mixed["notices"][0]


@given(st.lists(st.lists(st.integers(0, 30), unique=True), min_size=1, max_size=4), st.integers(1, 9))
def test_fused_pages_make_up_the_whole_however_shallow_each_is_asked(lists, top):
    rankings = [[(n, Result("c", b"%d" % n, 0)) for n in listed] for listed in lists]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fusion, "WINDOW", 5)
        whole, _ = fusion.fused(rankings, fusion.Cursor(), 100)
        pages, cursor = [], fusion.Cursor()
        while cursor:
            depth = max(5, cursor.shown + top + 1)
            page, cursor = fusion.fused([r[:depth] for r in rankings], fusion.Cursor.read(str(cursor)), top)
            pages += page
    assert pages == whole
    assert len(whole) == len({n for listed in lists for n in listed})


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ("mrml://ann:secret@gift", "must be like NAME="),
        ("a=ann:secret@gift", "add [?]pictures=URL"),
        ("a=ann:secret@gift?pictures=gift", "pictures must be like"),
        ("a=gift?pictures=http://gift&sned=uploads", "unknown setting 'sned'"),
        ("a=gift?pictures=http://gift&send=all", "send cannot be 'all'"),
        ("a=gift?pictures=http://gift&seconds=nan", "seconds must be"),
        ("a=ann:1?secret@gift?pictures=http://gift", "unknown setting: "),
        ("a=gift?pictures=http://gift a=gift?pictures=http://gift", "twice"),
    ],
)
def test_a_wrong_engine_is_refused_by_its_cause_and_without_its_password(stated, cause):
    with pytest.raises(InvalidRequest, match=cause) as refusal:
        read_engines(stated.split())
    assert "secret" not in str(refusal.value)
