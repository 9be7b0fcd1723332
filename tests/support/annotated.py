"""Collections of random rows with real words, in sub-folders, behind the search service."""

from contextlib import closing

import numpy as np

from pitviper.annotations.fields import encode_annotations, searchable_text
from pitviper.features.groups import groups_of
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query
from pitviper.gateway.service import SearchService
from pitviper.index.catalog import SourceFile
from pitviper.index.manifest import FeatureSet, Group
from pitviper.index.segment import IndexedImage, SegmentBuilder
from pitviper.index.writer import Change, Writer
from tests.support import corpus
from tests.support.corpus import NAME

(TEXT,) = groups_of(["text"])
KINDS = corpus.KINDS | {"text": TEXT.kind}
WORDS = ["sea", "sky", "boat", "tree", "horse", "café", "night", "snow"]
FOLDERS = [b"", b"a/", b"a/b/", b"ab/"]


def random_images(seed, count):
    """{path: rows, and the annotations under "fields"}. About a third have no words."""
    chance = np.random.default_rng([seed, 1])
    images = {}
    for name, rows in corpus.random_images(seed, count).items():
        words = chance.choice(WORDS, chance.choice([0, 0, 1, 2, 3, 6])).tolist()
        images[FOLDERS[chance.integers(len(FOLDERS))] + name] = with_fields(
            rows, {"keywords": words} if words else {}
        )
    return images


def with_fields(rows, fields):
    return rows | {"fields": fields}


def rows_of(image, text=TEXT):
    return image | {"text": text.extract(searchable_text({"table": image["fields"]}))}


def commit(store, images, name=NAME, feature="text"):
    (text,) = groups_of([feature])
    groups = corpus.FEATURES.groups | {"text": Group(version=text.version, kind=text.kind, feature=feature)}
    with closing(SegmentBuilder(store, FeatureSet(names=(feature,), groups=groups))) as builder:
        for path, image in images.items():
            annotations = encode_annotations({"table": image["fields"]})
            builder.add(
                IndexedImage(SourceFile(path, 1, 1), bytes(16), rows_of(image, text), path, annotations)
            )
        return Writer(store, name).commit(Change(builder, origin=corpus.ORIGIN))


def service_of(store, **layout):
    return SearchService(corpus.local_coordinator(store, **layout))


def ask(service, marks=(), home=NAME, **stated):
    """`marks` is [(relevance, path in `home`)]. The rest are fields of a query, or options."""
    fields = {name: stated.pop(name) for name in Query._fields if name in stated}
    examples = [Example(Indexed(home, path), relevance) for relevance, path in marks]
    query = Query(**{"collections": [NAME], "examples": examples} | fields)
    return service.search(query, SearchOptions().changed({"top": 10_000} | stated, {}))


def scores(answer):
    return {result.path: result.score for result in answer.results}


def all_pages(service, marks=(), cursor="", **stated):
    results = []
    while cursor is not None:
        answer = ask(service, marks, cursor=cursor, **stated)
        assert 0 < len(answer.results) < 10_000 - len(results)
        results, cursor = results + answer.results, answer.cursor
    return results
