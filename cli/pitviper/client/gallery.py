"""Results as a grid of pictures, for a notebook or a browser. It has no script, and users' text stays text.

Thumbnails are embedded, so the grid needs no credentials, and still shows when the server is gone.
"""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from html import escape

from pitviper import documents
from pitviper.errors import PitviperError
from pitviper.printable import printable

_AT_ONCE = 8
_GRID = "display:grid;grid-template-columns:repeat(auto-fill,minmax(150px,1fr));gap:12px"
_PICTURE = "display:block;width:100%;height:140px;object-fit:contain;background:#8882;border-radius:6px"
_CAPTION = "font:12px/1.4 system-ui,sans-serif;margin-top:4px;text-align:left;overflow-wrap:anywhere"
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<body style="font-family:system-ui,sans-serif;margin:24px">
<h1 style="font-size:18px">{title}</h1>
{grid}
"""


def grid_of(
    answer: documents.Answer | documents.Display, thumbnail_of: Callable[[str], bytes], most: int
) -> str:
    """`thumbnail_of` takes an id."""

    def source(result: documents.Result) -> str:
        try:
            return f"data:image/jpeg;base64,{b64encode(thumbnail_of(result['id'])).decode()}"
        except PitviperError:
            return result["thumbnail"]

    results, notes = answer["results"][:most], list(answer["notices"])
    if len(answer["results"]) > most:
        notes.append(f"These are the first {most:,} of {len(answer['results']):,} results.")
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        tiles = "".join(map(_tile, results, threads.map(source, results), strict=True))
    paragraphs = "".join(f"<p>{_text(note)}</p>" for note in notes)
    return paragraphs + (f'<div style="{_GRID}">{tiles}</div>' if tiles else "<p>No results.</p>")


def page_of(title: str, grid: str) -> str:
    return _PAGE.format(title=_text(title), grid=grid)


def _tile(result: documents.Result, source: str) -> str:
    path, about = _text(result["path"]), "&#10;".join(map(_text, _about(result)))
    # The classes keep Jupyter from reading a name with dollar signs as a formula.
    return (
        f'<figure class="tex2jax_ignore mathjax_ignore" style="margin:0" title="{about}">'
        f'<a href="{_text(result["url"])}" target="_blank" rel="noreferrer">'
        f'<img src="{escape(source)}" alt="{path}" style="{_PICTURE}"></a>'
        f'<figcaption style="{_CAPTION}"><b>{result["score"]:z.3f}</b> {path}</figcaption></figure>'
    )


def _about(result: documents.Result) -> Iterator[str]:
    yield f"{result['collection']}: {result['path']}"
    annotations: Mapping[str, list[str]] = result.get("annotations", {})
    yield from (f"{name}: {'; '.join(values)}" for name, values in annotations.items())
    yield from (f"{share['group']} adds {share['share']:z.3f}" for share in result.get("explanation", ()))


def _text(text: str) -> str:
    return escape(printable(text))
