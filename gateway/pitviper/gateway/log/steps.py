"""What the log keeps of a search, whichever codec it came by."""

from pitviper.gateway.log.entries import Mark
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query
from pitviper.printable import printable


def details_of(query: Query, options: SearchOptions, algorithm_id: str) -> dict[str, str]:
    details = {
        # No collection's name holds a slash.
        "collection-id": "/".join(query.collections),
        "algorithm-id": algorithm_id,
        "algorithm-type": options.algorithm,
        "result-size": str(options.top),
        "pv-text": query.text.strip(),
        "pv-keywords": " ".join(query.keywords),
        # Its marks are those of the first page, and not new judgements.
        "pv-later-page": "yes" if query.cursor else "",
    }
    # The log is exported as XML, which cannot carry all that JSON can.
    return {name: printable(text) for name, text in details.items() if text}


def mark_of(example: Example, url: str) -> Mark:
    if isinstance(example.picture, Indexed):
        return Mark(*example.picture, example.relevance, example.region)
    # The rest may be a picture, a private path or a token.
    return Mark(None, url[: url.index(":") + 1].lower().encode(), example.relevance, example.region)
