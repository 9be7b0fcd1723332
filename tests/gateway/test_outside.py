"""Examples from allowed URLs and folders. Every server here is the test's own, on loopback."""

import os
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

import pytest

from pitviper.errors import PitviperError
from pitviper.gateway.outside.web import AllowedUrls
from pitviper.gateway.pictures import sources
from pitviper.gateway.pictures.sources import Outside
from tests.support.gateway import gateway
from tests.support.mrml import errors, results, step, url


@contextmanager
def web_server(picture):
    requests, stopping = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self)
            path, _, target = self.path.partition("?to=")
            with suppress(OSError):
                if target or path.endswith("loop"):
                    self.wfile.write(
                        f"HTTP/1.0 302 Found\r\nLocation: {unquote(target or path)}\r\n\r\n".encode()
                    )
                elif path.endswith("absent"):
                    self.wfile.write(b"HTTP/1.0 404 Not Found\r\n\r\n")
                elif path.endswith("trickle"):
                    self.wfile.write(b"HTTP/1.0 200 OK\r\nSlow: ")
                    while not stopping.wait(0.01):
                        self.wfile.write(b"a")
                else:
                    self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + picture)
                    while path.endswith("endless"):
                        self.wfile.write(bytes(1 << 16))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.origin, server.requests = f"http://127.0.0.1:{server.server_port}", requests
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            stopping.set()
            server.shutdown()


@pytest.fixture
def picture(archive):
    return (archive.root.parent / "museum/red/1.jpg").read_bytes()


@pytest.fixture
def site(picture):
    with web_server(picture) as server:
        yield server


@pytest.fixture
def client(archive, database, site, tmp_path):
    (tmp_path / "allowed").mkdir()
    folders = [tmp_path / "allowed", archive.root.parent / "museum"]
    with gateway(archive, database, urls=[f"{site.origin}/images"], folders=folders) as running:
        yield running


def test_an_allowed_url_is_fetched_with_no_proxy_or_stored_password(
    client, site, picture, tmp_path, monkeypatch
):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login ann password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with web_server(picture) as proxy:
        for variable, value in {
            "http_proxy": proxy.origin,
            "all_proxy": proxy.origin,
            "no_proxy": "",
        }.items():
            monkeypatch.setenv(variable, value)
        for path in ("/images/a/b c.jpg?size=1&x=2", "/images/old?to=new.jpg"):
            assert results(client.send(step(site.origin + path)))[0][0] == b"red/1.jpg"
    assert proxy.requests == []
    assert [request.headers["Authorization"] for request in site.requests] == [None] * 3


def test_a_redirect_out_of_the_list_is_not_followed(client, site, picture):
    with web_server(picture) as other:
        for target in (f"{other.origin}/images/a.jpg", "/private/a.jpg", "../private/a.jpg", "%2e%2e/a.jpg"):
            redirecting = f"{site.origin}/images/a?to={quote(target, safe='')}"
            assert "not allowed" in errors(client.send(step(redirecting)))[0]
    assert (len(other.requests), len(site.requests)) == (0, 4)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("absent", "answered 404"),
        ("loop", "limit of 5 redirects"),
        ("endless", "limit of 1 MiB"),
        ("trickle", "limit of 0.3 s"),
    ],
)
def test_a_fetch_that_goes_wrong_names_the_cause(client, site, monkeypatch, path, cause):
    monkeypatch.setattr(sources, "MAX_OUTSIDE_BYTES", 1 << 20)
    monkeypatch.setattr(sources, "FETCH_SECONDS", 0.3 if path == "trickle" else 30)
    assert cause in errors(client.send(step(f"{site.origin}/images/{path}")))[0]


def test_look_alike_urls_are_not_covered():
    allowed = AllowedUrls(["https://Photos.example/open/", "http://wiki.example:80"])
    covered = [
        "https://photos.example:443/open/a%20b..jpg",
        "HTTPS://PHOTOS.example/%6fpen/a?b=../c",
        "http://wiki.example/a",
    ]
    assert all(map(allowed.covers, covered))
    hosts = [
        "photos.example.evil.example",
        "photos.example@evil.example",
        "me@photos.example",
        "photos.example:444",
    ]
    hosts += ["evil.example\\@photos.example", "evil.example#@photos.example", "ph\u043etos.example", "[", ""]
    paths = ["opener/a", "open/../a", "open/%2e%2E/a", "open/..%2fa", "open/%252e%252e/a", "open/..;/a"]
    paths += ["open/..\\a", "open%2f..%2fa", "a?/open/", "open/.\t./a"]
    others = [f"https://{host}/open/a" for host in hosts] + [
        f"https://photos.example/{path}" for path in paths
    ]
    assert list(filter(allowed.covers, [*others, "http://photos.example/open/a", "file:///open/a"])) == []


@pytest.mark.parametrize(
    "prefix", ["photos.example", "ftp://photos.example", "https://*.example", "https://"]
)
def test_a_prefix_that_would_match_nothing_is_refused(prefix):
    with pytest.raises(PitviperError, match="--allow-url must be like"):
        Outside([prefix])


def test_files_are_opened_only_under_an_allowed_folder(client, picture, tmp_path):
    for name in ("allowed/a b.jpg", "allowed-not.jpg"):
        (tmp_path / name).write_bytes(picture)
    (tmp_path / "allowed/inner.jpg").symlink_to("a b.jpg")
    (tmp_path / "allowed/outer.jpg").symlink_to(tmp_path / "allowed-not.jpg")
    (tmp_path / "allowed/up").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "allowed/pipe")
    for name in ("a b.jpg", "a%20b.jpg", "inner.jpg"):
        assert results(client.send(step(f"file:{tmp_path}/allowed/{name}")))[0][0] == b"red/1.jpg"
    for name in (
        "-not.jpg",
        "/outer.jpg",
        "/up/allowed-not.jpg",
        "/../allowed-not.jpg",
        "/%2e%2e/absent",
        "/%00",
    ):
        assert "never opened" in errors(client.send(step(f"file://{tmp_path}/allowed{name}")))[0]
    assert "not a plain file" in errors(client.send(step(f"file:{tmp_path}/allowed/pipe")))[0]
    assert "No such file" in errors(client.send(step(f"file:{tmp_path}/allowed/absent")))[0]


def test_an_indexed_file_in_an_allowed_folder_still_brings_its_words(client, archive):
    by_file = results(client.send(step(f"file:{archive.root.parent}/museum/red/1.jpg")))
    assert by_file == results(client.send(step(url("red/1.jpg", "museum"))))
