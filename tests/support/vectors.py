"""Collections of random rows that also have a group of vectors, and the slow, obvious cosine for it."""

import math

import numpy as np

from pitviper.features.kinds import Vectors
from pitviper.index.manifest import FeatureSet, Group
from pitviper.proto.v1 import coordinator_pb2 as wire
from tests.support import corpus

# Not a whole number of the sketch's words.
KIND = Vectors(90)
KINDS = corpus.KINDS | {"meaning": KIND}
FEATURES = FeatureSet(names=(), groups={name: Group(version="1", kind=kind) for name, kind in KINDS.items()})


def random_images(seed, count, classes=12):
    """Image n is of class n % classes, which only its vector shows. All lean one way, as a model's do."""
    chance = np.random.default_rng([seed, 2])
    centres = chance.normal(size=(classes, KIND.dimensions)) + chance.normal(size=KIND.dimensions)
    return {
        path: rows | {"meaning": KIND.row(centres[n % classes] + chance.normal(size=KIND.dimensions))}
        for n, (path, rows) in enumerate(corpus.random_images(seed, count).items())
    }


def only(*names):
    return {name: float(name in names) for name in KINDS}


def blend(coordinator, marks, groups=None, **fields):
    """The response to a default search. `marks` is [(relevance, indexed path)]."""
    method = wire.Method(weight=1, weighting="classical-idf", percentage=100, blend=True, groups=groups)
    request = wire.SearchRequest(collections=[corpus.NAME], methods=[method], **{"top": 10_000} | fields)
    for relevance, path in marks:
        request.examples.add(relevance=relevance, indexed=wire.ImageName(collection=corpus.NAME, path=path))
    return coordinator.search(request)


def ranking(response):
    return list(zip(response.paths, response.scores, strict=True))


def unit(values):
    length = math.hypot(*values) or 1
    return [value / length for value in values]


def signed(row):
    return [byte - 256 * (byte > 127) for byte in row]


def damped(row):
    return [min(16 * share, 3 * share + 17, share + 58) for share in row]


def dot(one, other):
    return sum(a * b for a, b in zip(one, other, strict=True))


def centred_points(images, group):
    """{path: the point of length 1 whose dot products are the group's cosines}."""
    is_vector = group == "meaning"
    rows = {p: unit(signed(r[group])) if is_vector else damped(r[group]) for p, r in images.items()}
    mean = [sum(column) / (len(rows) + 8) for column in zip(*rows.values(), strict=True)]
    scales = [1 if is_vector else (m + 0.3 * sum(mean) / len(mean)) ** -0.3 for m in mean]
    return {
        p: unit([(x - m) * s for x, m, s in zip(row, mean, scales, strict=True)]) for p, row in rows.items()
    }
