"""Writing queries and reading their replies."""

from urllib.parse import quote, unquote_to_bytes
from xml.sax.saxutils import quoteattr


def url(path, collection="scenes"):
    return f"http://localhost:8080/images/{quote(collection)}/{quote(path)}"


def configure(attributes="", children="", template="adefault"):
    algorithm = f'<algorithm algorithm-type="{template}" {attributes}>{children}</algorithm>'
    return f"<configure-session>{algorithm}</configure-session>"


def step(*marks, size=5, attributes="", children=""):
    """Each mark is a URL, or a URL and its relevance."""
    graded = [(mark, 1) if isinstance(mark, str) else mark for mark in marks]
    elements = "".join(
        f'<user-relevance-element image-location={quoteattr(url)} user-relevance="{relevance}"/>'
        for url, relevance in graded
    )
    listed = f"<user-relevance-element-list>{elements}</user-relevance-element-list>" if marks else ""
    return f'<query-step result-size="{size}" {attributes}>{listed}{children}</query-step>'


def results(reply):
    """[(path, score)]."""
    assert not errors(reply), errors(reply)
    return [
        (
            unquote_to_bytes(hit.get("image-location").split("/images/", 1)[1].split("/", 1)[1]),
            float(hit.get("calculated-similarity")),
        )
        for hit in reply.iterfind("query-result/query-result-element-list/query-result-element")
    ]


def errors(reply):
    return [error.get("message") for error in reply.iterfind("error")]
