"""The habits of the clients that were written for GNU GIFT."""

import re
import socket
from urllib.request import ProxyHandler, build_opener

from lxml import etree

from tests.support import corpus
from tests.support.gateway import gateway
from tests.support.mrml import configure, errors, results, step, url
from tests.support.processes import exchange

DOCTYPE = '<?xml version="1.0" standalone="no"?><!DOCTYPE mrml SYSTEM "file:///absent/mrml.dtd">'
HANDSHAKE = '<get-collections/><get-algorithms collection-id=""/>'
RED = url("red/0.jpg", "museum")


def read_once(client, request, size):
    with client.connect() as connection:
        connection.sendall(request.encode())
        return connection.recv(size).decode(errors="ignore")


def sheets(client, kind):
    return client.send("<get-algorithms/>")[0][0].findall(f".//property-sheet[@property-sheet-type='{kind}']")


def test_invenio_finds_both_ids_in_1024_bytes_whatever_the_names(store, database):
    names = [f"{number:02}" + "é" * 99 for number in range(12)]
    for name in names:
        corpus.commit(store, corpus.random_images(0, 1), name)
    with gateway(store, database, default=names[7]) as client:
        for name in ("anonymous", "x" * 140, "&quot;" * 255):
            opening = f'<open-session user-name="{name}" session-name="{name}"/>'
            reply = read_once(client, f'{DOCTYPE}<mrml session-id="d1">{opening}{HANDSHAKE}</mrml>', 1024)
            session, collection = (re.search(f' {n}-id="(.*?)"', reply)[1] for n in ("session", "collection"))
            assert collection == names[7]
            assert results(client.send(step(), session))


def test_invenio_gets_500_results_in_one_read_and_one_to_a_line(store, database):
    corpus.commit(store, corpus.random_images(0, 500))
    request = f"{DOCTYPE}<mrml>{step(url('0.jpg', 'random'), size=500)}</mrml>"
    with gateway(store, database) as client, client.connect() as connection:
        connection.sendall(request.encode())
        connection.setblocking(True)
        # The kernel may hand over one write in pieces, so the read waits for them.
        lines = connection.recv(1 << 20, socket.MSG_WAITALL).splitlines()
    assert sum(b"calculated-similarity" in line and b"thumbnail-location" in line for line in lines) == 500


def test_invenio_reads_record_numbers_from_the_thumbnail_location(museum):
    reply = exchange(museum.mrml_port, f"<mrml>{step(RED, size=2)}</mrml>".encode())
    assert int(re.search(rb'thumbnail-location="(.*?)"', reply)[1]) == 1


def test_a_url_pasted_in_unescaped_works_if_it_is_ours_and_is_explained_if_not(server):
    pasted = step("URL", size=1)
    ours = server.send(step(url("red/0.jpg", "Other & more"), attributes='collection="Other &amp; more"'))
    assert results(
        server.send(pasted.replace("URL", ours.find(".//query-result-element").get("image-location")))
    )
    assert "write each & as &amp;" in errors(server.send(pasted.replace("URL", "/picture?a=1&b=2")))[0]


def test_giftlib_keeps_its_session_as_an_integer_and_checks_it_with_server_properties(museum):
    session = museum.open_session()
    assert str(int(session)) == session
    assert int(session) < 2**63
    assert not errors(museum.send("<get-server-properties/>", session))
    museum.send("<delete-session/>", session)
    assert errors(museum.send("<get-server-properties/>", session))
    assert not errors(museum.send("<get-server-properties/><open-session/>", "dummy_session_identifier"))


def test_giftlib_searches_the_first_collection_with_the_first_algorithm_by_a_file(museum, archive):
    collections, algorithms = museum.send(HANDSHAKE)
    assert collections[0].get("cui-number-of-images") == "16"
    name, algorithm = collections[0].get("collection-id"), algorithms[0].get("algorithm-id")
    chosen = f'collection="{name}" algorithm-id="{algorithm}"'
    reply = museum.send(step(f"file:{archive.root.parent}/museum/red/2.jpg", attributes=chosen))
    assert results(reply)[0] == (b"red/2.jpg", 1.0)


def test_kmrml_sends_back_every_advertised_attribute_for_any_collection(museum):
    _, collections, algorithms = opened = museum.ask(
        f"{DOCTYPE}<mrml><open-session/>{HANDSHAKE}</mrml></mrml>"
    )
    session = opened[0].get("session-id")
    for collection in collections:
        name = collection.get("collection-id")
        for algorithm in algorithms:
            paradigms = [
                [dict(p.attrib) for p in e.find("query-paradigm-list")] for e in (collection, algorithm)
            ]
            is_paired = any(paradigm in paradigms[1] for paradigm in paradigms[0])
            assert is_paired == ((name, algorithm.get("algorithm-id")) != ("plain", "objects"))
            # Browsing takes no example, and its own tests send it back.
            if not is_paired or algorithm.get("algorithm-id") == "browse":
                continue
            echoed = etree.tostring(
                etree.Element("algorithm", {**algorithm.attrib, "collection-id": name}), encoding=str
            )
            query = step(url("red/0.jpg", name), attributes=f'algorithm-id="{algorithm.get("algorithm-id")}"')
            requests = f'<configure-session session-id="{session}">{echoed}</configure-session>{query}'
            reply = museum.ask(f'<!DOCTYPE mrml><mrml session-id="{session}">{requests}</mrml>')
            assert reply.find("acknowledge-session-op").get("session-id") == session
            assert results(reply) == results(
                museum.send(query.replace("<query-step", f'<query-step collection="{name}"'))
            )


def test_kmrml_reads_a_sheets_numbers_as_integers(museum):
    numbers = [
        [int(s.get(name)) for name in ("from", "send-value", "to", "step")] for s in sheets(museum, "numeric")
    ]
    assert numbers
    assert all(least <= default <= most and stride > 0 for least, default, most, stride in numbers)


def test_the_geneva_client_inverts_every_set_element(museum):
    switches = [sheet.get("send-name") for sheet in sheets(museum, "set-element") if sheet.get("send-name")]
    numbers = " ".join(f'{s.get("send-name")}="{s.get("send-value")}"' for s in sheets(museum, "numeric"))

    def answer(attributes, collection="museum"):
        setup = configure(f'{attributes} collection-id="{collection}"')
        return results(museum.send(f"<open-session/>{setup}{step(RED)}"))

    def ticking(*names):
        return " ".join([numbers, *(f'{name}="{"false" if name in names else "true"}"' for name in switches)])

    assert len(switches) == 6
    assert answer(ticking(*switches)) == answer("")
    assert answer(ticking(*switches), "plain") == answer("", "plain")
    assert answer(ticking("cui-block-color-blocks")) == answer('pv-features="colour-blocks"') != answer("")


def test_the_geneva_client_keeps_its_first_session_and_needs_a_full_table_of_thumbnails(server):
    first = server.open_session()
    assert server.send("<open-session/>", first).get("session-id") != first
    reply = server.send(configure('pv-features="colour-blocks"') + step(url("red/0.jpg"), size=30), first)
    assert len(results(reply)) == 30
    with build_opener(ProxyHandler({})).open(
        reply.find(".//query-result-element").get("thumbnail-location")
    ) as thumbnail:
        assert thumbnail.headers["Content-Type"] == "image/jpeg"
    assert server.send(HANDSHAKE).find(".//algorithm//algorithm") is None


def test_monosock_keys_results_by_location_and_takes_a_bare_zero_for_absent(museum):
    both = '<pv-collection collection-id="museum"/><pv-collection collection-id="plain"/>'
    hits = museum.send(step(RED, size=20, children=both)).findall(".//query-result-element")
    assert len({hit.get("image-location") for hit in hits}) == 20
    assert not any("0" in hit.values() for hit in hits)


def test_the_perl_client_takes_its_session_from_every_reply(museum):
    opened = museum.send(f'<open-session user-id="pat"/>{HANDSHAKE}', "nothing")
    session, kind = opened.get("session-id"), opened.find(".//algorithm").get("algorithm-type")
    assert opened[0].get("user-name") == "pat"
    algorithm = f'<algorithm algorithm-id="{kind}" algorithm-type="{kind}" collection-id="plain"/>'
    random = step(size=9, attributes=f'algorithm-id="{kind}" collection-id="plain"')
    assert (
        len(results(museum.send(f"<configure-session>{algorithm}</configure-session>{random}", session))) == 4
    )
    for request in (HANDSHAKE, step(size=-1), "<a></b>"):
        assert museum.send(request, session).get("session-id") == session


def test_marks_count_without_their_list(museum):
    bare = re.sub("</?user-relevance-element-list>", "", step(RED))
    assert results(museum.send(bare)) == results(museum.send(step(RED)))
