import pytest

from pitviper.errors import InvalidRequest
from pitviper.gateway.mrml.framing import MAX_MARKUP, MAX_REQUEST_BYTES, RequestReader

BODY = '<mrml session-id="é"><!-- </mrml> --><mrml/><get-collections a="&lt;/mrml>"/></mrml>'
REQUESTS = [
    BODY.encode(),
    f"\r\n  {BODY}".encode(),
    f' <?xml version="1.0"?><!DOCTYPE mrml>{BODY}'.encode(),
    f'<?xml version="1.0" standalone="no"?>\n<!DOCTYPE mrml SYSTEM "mrml.dtd">\n{BODY}'.encode(),
    f'<?xml version="1.0" encoding="ISO-8859-1"?>{BODY}'.encode("latin-1"),
    BODY.encode("utf-8-sig"),
    BODY.encode("utf-16"),
]
LAUGHS = b'<!ENTITY e0 "ha">' + b"".join(
    b'<!ENTITY e%d "%s">' % (n + 1, b"&e%d;" % n * 10) for n in range(12)
)


def read(*chunks):
    reader = RequestReader(lambda _: None)
    return next((request for chunk in chunks if (request := reader.feed(chunk)) is not None), None)


def assert_is_the_body(request):
    assert request.get("session-id") == "é"
    assert request.find("get-collections").get("a") == "</mrml>"


@pytest.mark.parametrize("request_bytes", REQUESTS)
def test_a_request_reads_the_same_however_it_is_split(request_bytes):
    assert_is_the_body(read(*(bytes([byte]) for byte in request_bytes)))
    for cut in range(len(request_bytes)):
        assert_is_the_body(read(request_bytes[:cut], request_bytes[cut:]))
        assert read(request_bytes[:cut]) is None


@pytest.mark.parametrize("tail", [b"\n", b"\0", b"</mrml>", b"<mrml><get-algorithms/></mrml>"])
def test_what_follows_the_root_is_ignored(tail):
    assert_is_the_body(read(BODY.encode() + tail))


def test_the_shortest_request_is_not_held_back():
    assert read(*(bytes([byte]) for byte in b"<mrml/>")).tag == "mrml"


@pytest.mark.parametrize(
    ("request_bytes", "cause"),
    [
        (b"<mrml><a></mrml>", "not well-formed"),
        (b'<mrml><a url="x?a=1&b=2"/></mrml>', "not well-formed"),
        (b"<mrml><a>&undeclared;</a></mrml>", "not well-formed"),
        (b"GET / HTTP/1.1\r\n\r\n", "not well-formed"),
        (b"<html>", "must be mrml"),
        (b'<!DOCTYPE mrml [<!ENTITY a "b">]><mrml x="&a;"/>', "internal subset"),
        (b"<mrml>" + b"<a>" * 5000, "limit of 64 levels"),
        (b'<!DOCTYPE mrml SYSTEM "mrml.dtd"><mrml><a url="x?a&b;c"/></mrml>', "write each & as &amp;"),
        (b'<!DOCTYPE mrml [<!ATTLIST mrml a CDATA "b">]><mrml/>', "internal subset"),
        (b"<!DOCTYPE mrml [" + LAUGHS + b']><mrml a="&e12;"/>', "amplification"),
        (b"<!DOCTYPE mrml [" + b" " * 70_000, "limit of 64 KiB"),
        (b"<mrml><a " + b" ".join(b'a%d=""' % n for n in range(501)) + b"/>", "limit of 500 attributes"),
        (b"<mrml>" + b"<a/>" * MAX_MARKUP, "limit of 200,000"),
    ],
    ids=range(13),
)
def test_a_bad_request_is_refused_with_its_cause(request_bytes, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read(request_bytes)


def test_a_dtd_is_never_read(tmp_path):
    (tmp_path / "mrml.dtd").write_text("<!this would not parse")
    assert read(f'<!DOCTYPE mrml SYSTEM "{tmp_path}/mrml.dtd"><mrml/>'.encode()).tag == "mrml"


def test_a_large_upload_fits_and_an_endless_one_is_refused():
    megabyte = b"A" * (1 << 20)
    assert len(read(b'<mrml><a a="', *[megabyte] * 41, b'"/></mrml>')[0].get("a")) == 41 << 20
    with pytest.raises(InvalidRequest, match="limit of 64 MiB"):
        read(b'<mrml><a a="', *[megabyte] * (MAX_REQUEST_BYTES >> 20))
