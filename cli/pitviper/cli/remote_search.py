"""`pitviper search --server`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pitviper.cli.asked import Asked, Found
from pitviper.client import Client, Example
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import object_numbers


@contextmanager
def search_at(
    server: str, token: str | None, authority: Path | None, asked: Asked, options: SearchOptions
) -> Iterator[Found]:
    with Client(server, token, tls_ca=authority) as client:
        results = client.search(
            asked.collections,
            [Example(*example) for example in asked.examples()],
            text=asked.text or "",
            folders=asked.folder,
            keywords=asked.keyword,
            only=asked.only or None,
            objects=object_numbers(asked.objects or "", "--objects"),
            cursor=asked.cursor,
            **options.model_dump(),
        )
        yield Found(results.json, results.html)
