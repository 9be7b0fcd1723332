"""Drawings of coloured shapes, and collections of their objects."""

import io
import math
import random

import numpy as np
from PIL import Image, ImageDraw

from pitviper.features.kinds import Objects
from pitviper.features.objects.extraction import extract
from pitviper.features.objects.row import AREA, GRID, LEFT, MAX_OBJECTS, ROW_BYTES, objects_of
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query, Upload
from pitviper.gateway.service import SearchService
from pitviper.index.manifest import FeatureSet, Group
from tests.support import corpus
from tests.support.pictures import decoded, encoded

COLOURS = ("red", "blue", "green", "gold", "black", "purple", "orange", "cyan", "saddlebrown", "hotpink")
SHAPES = ("disc", "square", "bar", "triangle", "star", "cross")
FEATURES = FeatureSet(
    names=("objects",), groups={"objects": Group(version="1", kind=Objects(), feature="objects")}
)


def drawing(*things, ground="white", size=(256, 256), scale=1, shift=(0, 0)):
    """Each thing is a shape, a colour, its centre's x and y, and its radius."""
    image = Image.new("RGBA" if ground is None else "RGB", size, ground or (0, 0, 0, 0))
    draw = ImageDraw.Draw(image)
    for shape, colour, x, y, r in things:
        x, y, r = x * scale + shift[0], y * scale + shift[1], r * scale
        if shape == "disc":
            draw.ellipse((x - r, y - r, x + r, y + r), colour)
        elif shape in ("triangle", "star"):
            radii = [r] * 3 if shape == "triangle" else [r, 0.4 * r] * 5
            turns = [2 * math.pi * n / len(radii) for n in range(len(radii))]
            points = [(x + a * math.sin(t), y - a * math.cos(t)) for a, t in zip(radii, turns, strict=True)]
            draw.polygon(points, colour)
        else:
            for w, h in {"square": [(r, r)], "bar": [(r, r / 4)], "cross": [(r, r / 4), (r / 4, r)]}[shape]:
                draw.rectangle((x - w, y - h, x + w, y + h), colour)
    return image


def random_things(seed):
    chance = random.Random(seed)
    return [
        (
            chance.choice(SHAPES),
            chance.choice(COLOURS),
            *chance.choices(range(60, 196), k=2),
            chance.randint(15, 58),
        )
        for _ in range(chance.randint(1, 5))
    ]


def row_of(image):
    return extract(decoded(encoded(image, "PNG" if image.mode == "RGBA" else "BMP")))


def random_row(chance):
    """Near enough to the others that some objects pair and some do not."""
    row = (chance.integers(60, 130) + chance.integers(0, 60, ROW_BYTES)).astype(np.uint8)
    objects = objects_of(row)
    starts = chance.integers(0, GRID, (2, MAX_OBJECTS))
    objects[LEFT:AREA] = *starts, *chance.integers(starts + 1, GRID + 1)
    objects[AREA] = np.sort(chance.integers(1, GRID, MAX_OBJECTS))[::-1]
    objects[:, chance.integers(1, MAX_OBJECTS + 1) :] = 0
    return row.tobytes()


def commit(store, rows):
    """`rows` is {path: row}."""
    corpus.commit(store, {path.encode(): {"objects": row} for path, row in rows.items()}, features=FEATURES)


def ask(store, sketch, liked=(), disliked=(), objects=(), **options):
    examples = [Example(Upload("the sketch", io.BytesIO(encoded(sketch))))] + [
        Example(Indexed(corpus.NAME, path.encode()), relevance)
        for paths, relevance in ((liked, 1), (disliked, -1))
        for path in paths
    ]
    query = Query([corpus.NAME], examples, objects=objects)
    return SearchService(corpus.local_coordinator(store)).search(
        query, SearchOptions(algorithm="objects", **options)
    )


def scores(answer):
    """{path: score}, best first."""
    return {result.path.decode(): result.score for result in answer.results}
