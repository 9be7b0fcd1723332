import pytest

from pitviper.annotations.pages import MAX_PAGE_BYTES, read_page
from pitviper.errors import InvalidRequest


def read(html, path=b"site/news/page.html"):
    return read_page(html.encode() if isinstance(html, str) else html, path)


def contexts(html):
    return {path.decode(): " | ".join(f.get("context", [])) for path, f in read(html, b"page.html").items()}


def test_a_picture_gets_the_title_its_labels_and_the_visible_words_around_it():
    html = """<title>Fleet &amp; depot</title><style>p {}</style><nav>Home</nav><h1>Old <b>b</b>uses</h1>
        <script>var a</script><!-- note --><p hidden>secret</p><img src=a.jpg alt="A bus" title=Red>
        in<br>London"""
    fields = {"page": ["Fleet & depot"], "alt": ["A bus", "Red"], "context": ["Old buses", "in London"]}
    assert read(html) == {b"site/news/a.jpg": fields}


def test_context_is_twenty_five_words_each_way():
    words = [f"w{n}" for n in range(100)]
    html = f"{' '.join(words[:50])}<img src=a.jpg>{' '.join(words[50:])}"
    assert contexts(html)["a.jpg"] == f"{' '.join(words[25:50])} | {' '.join(words[50:75])}"


@pytest.mark.parametrize(
    "cell",
    [
        "<figure><img src={0}.jpg><figcaption>{0}</figcaption></figure>",
        "<li><a href=#><img src={0}.jpg></a><p>{0}",
        "<table><tr><td>{0}<br><img src={0}.jpg></table>",
        "<div><img data-src={0}.jpg><noscript><img src={0}.jpg></noscript>"
        "<img src=//host/z.gif width=16>{0}</div>",
    ],
)
def test_a_caption_describes_only_its_own_picture(cell):
    names = ["ant", "bee", "cat"]
    assert contexts("<title>t</title>" + "".join(map(cell.format, names))) == {f"{n}.jpg": n for n in names}


def test_pictures_side_by_side_share_their_words():
    row = "<img src=a.jpg> <img src=b.jpg> <img src=c.jpg>"
    assert set(contexts(f"<p>before {row} after").values()) == {"before | after"}
    assert set(contexts(f"<figure>{row}<figcaption>all</figcaption></figure>").values()) == {"all"}


@pytest.mark.parametrize(
    ("html", "paths"),
    [
        ('<img src="../img/a%20b.jpg?v=2#x">', [b"site/img/a b.jpg"]),
        ('<img src=" .\\é.jpg ">', ["site/news/é.jpg".encode()]),
        (
            '<img srcset="a,1.jpg 1x,b.jpg 2x, c.jpg">',
            [b"site/news/%s.jpg" % n for n in (b"a,1", b"b", b"c")],
        ),
        (
            "<picture><source srcset=a.avif><img src=a.jpg></picture>",
            [b"site/news/a.jpg", b"site/news/a.avif"],
        ),
        ('<img src="data:image/gif;base64,R0" data-src=a.jpg>', [b"site/news/a.jpg"]),
        ("<a href=full.JPG?x><img src=small.jpg></a>", [b"site/news/small.jpg", b"site/news/full.JPG"]),
        ("<a href=next.html><img src=a.jpg></a>", [b"site/news/a.jpg"]),
        ("<base href=../media/><img src=a.jpg>", [b"site/media/a.jpg"]),
        ("<img src=/img/a.png>", [b"site/news/img/a.png", b"site/img/a.png", b"img/a.png"]),
        ("<base href=https://example.org/><img src=a.jpg>", []),
        ("<img src=https://example.org/a.jpg><img src=//example.org/a.jpg><img src=file:///a.jpg>", []),
        ("<img src=../../../a.jpg><img src=%2e%2e/%2e%2e/%2e%2e/a.jpg><img src=''><img>", []),
    ],
)
def test_addresses_become_paths_in_the_folder(html, paths):
    assert list(read(f"<title>t</title>{html}")) == paths


@pytest.mark.parametrize(
    ("declaration", "encoding", "text"),
    [
        ("<meta charset=windows-1251>", "cp1251", "Автобус"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=Shift_JIS">', "shift_jis", "バス"),
        ('<?xml version="1.0" encoding="iso-8859-1"?>', "latin-1", "Café"),
        ("", "utf-8", "Café"),
        ("", "utf-16", "Café"),
        ("", "cp1252", "Café"),
    ],
)
def test_a_page_is_read_in_its_own_character_set(declaration, encoding, text):
    html = f"{declaration}<img src=a.jpg alt={text}>".encode(encoding)
    assert read(html) == {b"site/news/a.jpg": {"alt": [text]}}


def test_a_large_gallery_with_unclosed_tags_is_read_whole():
    found = contexts("".join(f"<font><div><img src={n}.jpg>n{n}</div>" for n in range(5000)))
    assert found == {f"{n}.jpg": f"n{n}" for n in range(5000)}


@pytest.mark.parametrize("content", [b"", b"\0\xff\xfe<<<", b"</p></html></html>text"])
def test_what_is_not_a_page_shows_no_pictures(content):
    assert read(content) == {}


def test_an_oversized_page_is_refused():
    with pytest.raises(InvalidRequest, match="past the limit of 32 MiB"):
        read(bytes(MAX_PAGE_BYTES + 1))
