"""From an answer to its JSON, for HTTP and the command line alike, and from an id to its image."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from urllib.parse import unquote

from pitviper import documents
from pitviper.errors import InvalidRequest
from pitviper.features.groups import Box
from pitviper.gateway.meta.paths import shown_path
from pitviper.gateway.pictures.locations import MAX_URL_LENGTH, UrlsOf
from pitviper.gateway.queries import Answer, GroupShare, Indexed, Result, Scene

UrlsIn = Callable[[str], UrlsOf]
"""By collection."""
_PLACES = 6
# Rounding to a number of places goes by way of text, and is too slow where there are thousands.
_SCALE = 10.0**_PLACES
_KEPT_BOXES = 4096


def id_of(image: Indexed) -> str:
    return documents.id_of(*image)


def image_of(image_id: str) -> Indexed:
    collection, _, path = image_id.partition("/")
    if not (collection and path) or len(image_id) > MAX_URL_LENGTH:
        raise InvalidRequest(f"an image's id is COLLECTION/PATH, percent-encoded, and not {image_id[:100]!r}")
    return Indexed(unquote(collection), documents.path_of(image_id))


def image_document(image: Indexed, urls_in: UrlsIn) -> documents.Image:
    url, thumbnail = urls_in(image.collection)(image.path)
    shown = shown_path(image.path).decode(errors="replace")
    return {
        "id": id_of(image),
        "collection": image.collection,
        "path": shown,
        "url": url,
        "thumbnail": thumbnail,
    }


def answer_document(answer: Answer, urls_in: UrlsIn) -> documents.Answer:
    document: documents.Answer = {
        "results": result_documents(answer.results, urls_in),
        "notices": list(answer.notices),
        "cursor": answer.cursor,
        "scene": _scene(answer.scene) if answer.scene else None,
    }
    if answer.learnt:
        document["learning"] = {"scope": answer.learnt.scope, "version": answer.learnt.version}
    if answer.columns:
        document["columns"] = [{"collections": list(names), "size": size} for names, size in answer.columns]
    return document


def result_documents(results: Iterable[Result], urls_in: UrlsIn) -> list[documents.Result]:
    """A page may have thousands, so what they share is worked out once."""
    homes: dict[str, tuple[str, UrlsOf, int]] = {}
    listed = []
    for result in results:
        collection, path = result.collection, result.path
        if collection not in homes:
            urls_of = urls_in(collection)
            homes[collection] = id_of(Indexed(collection, b"")), urls_of, len(urls_of(b"")[0])
        start, urls_of, before_path = homes[collection]
        url, thumbnail = urls_of(path)
        document: documents.Result = {
            "id": start + url[before_path:],
            "collection": collection,
            "path": shown_path(path).decode(errors="replace"),
            "url": url,
            "thumbnail": thumbnail,
            "score": round(result.score * _SCALE) / _SCALE,
        }
        if result.annotations is not None:
            document["annotations"] = result.annotations
        if result.explanation is not None:
            document["explanation"] = list(map(_share, result.explanation))
        listed.append(document)
    return listed


def _share(share: GroupShare) -> documents.GroupShare:
    return {
        "group": share.group,
        "share": round(share.share, _PLACES),
        "weight": round(share.weight, _PLACES),
        "blocks": [{**_box(box), "share": round(p * _SCALE) / _SCALE} for box, p in share.blocks.items()],
        "words": _rounded(share.words),
        "measures": _rounded(share.measures),
        "pairs": [
            {"object": number, "partner": partner, **_box(box), "share": round(part, _PLACES)}
            for number, partner, box, part in share.pairs
        ],
    }


def _scene(scene: Scene) -> documents.Scene:
    return {
        "objects": [
            {"object": number, "colour": colour, **_box(box), "weights": _rounded(weights)}
            for number, box, colour, weights in scene.objects
        ],
        "weights": _rounded(scene.weights),
    }


@lru_cache(_KEPT_BOXES)
def _box(box: Box) -> documents.Box:
    """To be copied, and never changed."""
    left, top, width, height = (round(side, _PLACES) for side in box)
    return {"left": left, "top": top, "width": width, "height": height}


def _rounded(values: Mapping[str, float]) -> dict[str, float]:
    return {name: round(value, _PLACES) for name, value in values.items()}
