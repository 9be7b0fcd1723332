"""The elements of MRML replies, spelled as GNU GIFT's clients expect.

Users' text goes only into attributes, where its quotes and line breaks are escaped. Invenio searches a
reply line by line for strings, and so cannot mistake that text for markup.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice

from lxml import etree

from pitviper.features.groups import Box
from pitviper.gateway.pictures.locations import UrlsOf
from pitviper.gateway.queries import Answer, Result, Scene
from pitviper.mrml.reader import Element
from pitviper.printable import printable

DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'
# Invenio reads 1,024 bytes of the handshake, and must find the first collection's id in them.
MAX_ACKNOWLEDGEMENT_BYTES = 400
_KEPT_BOXES = 4096


def message(session_id: str | None, replies: Iterable[bytes]) -> bytes:
    opening = f'<mrml session-id="{_escaped(session_id)}">\n' if session_id else "<mrml>\n"
    return b"".join([DECLARATION, opening.encode(), *replies, b"</mrml>\n"])


def encode(element: Element) -> bytes:
    return etree.tostring(element, encoding="utf-8", pretty_print=True)


def error(cause: str) -> bytes:
    return encode(etree.Element("error", message=_carried(cause)))


def acknowledgement(session_id: str, names: Mapping[str, str] = {}) -> bytes:
    encoded = encode(etree.Element("acknowledge-session-op", {"session-id": session_id, **names}))
    return encoded if len(encoded) <= MAX_ACKNOWLEDGEMENT_BYTES else acknowledgement(session_id)


def session_list(names: Mapping[str, str]) -> bytes:
    listed = etree.Element("session-list")
    for session_id, name in names.items():
        etree.SubElement(listed, "session", {"session-id": session_id, "session-name": name})
    return encode(listed)


def query_result(answer: Answer, urls_in: Callable[[str], UrlsOf], counts: Mapping[str, int] = {}) -> bytes:
    urls_of = {name: urls_in(name) for name in {result.collection for result in answer.results}}
    # A template is faster than a tree. Numbers, cursors and percent-encoded URLs hold nothing to escape.
    about = f' pv-cursor="{answer.cursor}"' if answer.cursor else ""
    about += ' pv-learning="{}" pv-learning-version="{}"'.format(*answer.learnt) if answer.learnt else ""
    about += "".join(f' {name}="{count}"' for name, count in counts.items())
    if answer.columns:
        lines, results = [f"<query-result{about}>"], iter(answer.results)
        for collections, size in answer.columns:
            lines.append(f'<query-result pv-collections="{_escaped("/".join(collections))}">')
            lines += [*_listed(islice(results, size), urls_of), "</query-result>"]
    else:
        lines = _listed(answer.results, urls_of)
        lines[0] = f"<query-result{about}>{lines[0]}"
    lines += _scene(answer.scene) if answer.scene else ()
    # Never as `error`, which some clients take for the failure of the whole message.
    lines += [f'<pv-notice message="{_escaped(notice)}"/>' for notice in answer.notices]
    return "\n".join([*lines, "</query-result>\n"]).encode()


def _listed(results: Iterable[Result], urls_of: Mapping[str, UrlsOf]) -> list[str]:
    lines = ["<query-result-element-list>"]
    for result in results:
        image, thumbnail = urls_of[result.collection](result.path)
        if result.thumbnail_location:
            thumbnail = _escaped(result.thumbnail_location)
        end = (
            f">\n{''.join(_details(result))}</query-result-element>"
            if result.annotations or result.explanation
            else "/>"
        )
        lines.append(
            f'<query-result-element calculated-similarity="{result.score:z.6f}" '
            f'image-location="{image}" thumbnail-location="{thumbnail}"{end}'
        )
    lines.append("</query-result-element-list>")
    return lines


def _details(result: Result) -> Iterator[str]:
    for name, values in (result.annotations or {}).items():
        yield from (f'<pv-annotation name="{_escaped(name)}" value="{_escaped(v)}"/>\n' for v in values)
    for group, share, blocks, words, measures, pairs, weight in result.explanation or ():
        yield f'<pv-group name="{_escaped(group)}" share="{share:z.6f}" weight="{weight:.6f}">\n'
        yield from (f'<pv-block {_placed(box)} share="{part:z.6f}"/>\n' for box, part in blocks.items())
        yield from (f'<pv-measure name="{name}" share="{part:z.6f}"/>\n' for name, part in measures.items())
        for number, partner, box, part in pairs:
            yield f'<pv-pair object="{number}" partner="{partner}" {_placed(box)} share="{part:z.6f}"/>\n'
        yield from (f'<pv-word word="{_escaped(w)}" share="{part:z.6f}"/>\n' for w, part in words.items())
        yield "</pv-group>\n"


def _scene(scene: Scene) -> Iterator[str]:
    yield "<pv-scene>"
    yield from _weights(scene.weights)
    for number, box, colour, weights in scene.objects:
        yield from (f'<pv-object object="{number}" colour="{colour}" {_placed(box)}>', *_weights(weights))
        yield "</pv-object>"
    yield "</pv-scene>"


def _weights(weights: Mapping[str, float]) -> list[str]:
    return [f'<pv-weight name="{name}" weight="{weight:.6f}"/>' for name, weight in weights.items()]


@lru_cache(_KEPT_BOXES)
def _placed(box: Box) -> str:
    return " ".join(f'{side}="{fraction:g}"' for side, fraction in box._asdict().items())


def _carried(text: str) -> str:
    """XML cannot carry most control characters, which a path or an annotation may hold."""
    return "\n".join(map(printable, text.split("\n")))


def _escaped(text: str) -> str:
    """For the inside of an attribute's double quotes."""
    if text.isalnum():
        return text
    return etree.tostring(etree.Element("a", b=_carried(text)), encoding=str)[len('<a b="') : -len('"/>')]
