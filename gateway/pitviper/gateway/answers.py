"""From the coordinator's response to an answer. Only here do terms become boxes and words."""

from base64 import urlsafe_b64encode
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import repeat

import numpy as np

from pitviper.annotations.fields import decode_annotations, merged, searchable_text
from pitviper.features.groups import Box, FeatureGroup, TextGroup
from pitviper.features.kinds import Blocks
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Answer, GroupShare, Pair, Result, Scene, SceneObject
from pitviper.proto.v1 import coordinator_pb2 as wire

# Unlike the class's own constructor, this runs no Python for each of a page's results.
_new_result = partial(tuple.__new__, Result)


def answer_of(
    response: wire.SearchResponse, options: SearchOptions, groups_in: Callable[[str], Sequence[FeatureGroup]]
) -> Answer:
    names, absent = list(response.collections), repeat(None)
    homes = [names[home] for home in response.homes] or repeat(names[0])
    results = list(
        map(_new_result, zip(homes, response.paths, response.scores, absent, absent, absent, strict=False))
    )
    for number, location in response.thumbnail_locations.items():
        results[number] = results[number]._replace(thumbnail_location=location)
    groups = {name: {group.name: group for group in groups_in(name)} for name in names if options.explain}
    for number, encoded in enumerate(response.annotations):
        result, annotations = results[number], decode_annotations(encoded)
        if options.annotations:
            result = result._replace(annotations=merged(annotations))
        if options.explain:
            own, texts = groups[result.collection], searchable_text(annotations)
            shares = response.explanations[number].groups
            result = result._replace(explanation=[_explained(s, own.get(s.group), texts) for s in shares])
        results[number] = result
    cursor = urlsafe_b64encode(response.cursor).decode().rstrip("=")
    scene = _scene(response.scene) if response.HasField("scene") else None
    return Answer(results, list(response.notices), cursor or None, dict(response.generations), scene)


def _scene(scene: wire.Scene) -> Scene:
    objects = [SceneObject(o.number, Box(*o.box), _hex(o.colour), _named(o.weights)) for o in scene.objects]
    return Scene(objects, _named(scene.weights))


def _hex(luv: Sequence[float]) -> str:
    # Imported here, because it is slow to load and few answers need it.
    from skimage.color.colorconv import luv2rgb

    return "#" + bytes(round(255 * level) for level in luv2rgb(np.array(luv))).hex()


def _named(measures: Iterable[wire.Measure]) -> dict[str, float]:
    return {measure.name: measure.value for measure in measures}


def _explained(share: wire.GroupShare, group: FeatureGroup | None, texts: Sequence[str]) -> GroupShare:
    terms, parts = np.frombuffer(share.terms, np.uint64), np.frombuffer(share.shares)
    blocks, words = {}, {}
    if isinstance(group, TextGroup):
        spellings, matches = group.spell(texts), zip(terms.tolist(), parts.tolist(), strict=True)
        words = _largest_first((spellings[term], part) for term, part in matches if term in spellings)
    elif group and isinstance(group.kind, Blocks) and group.boxes:
        # An image matches in thousands of terms, so these are summed in arrays.
        boxes, numbers = group.tiles
        tiles = numbers[terms // group.kind.values]
        matched, sums = np.flatnonzero(np.bincount(tiles)), np.bincount(tiles, parts)
        order = matched[(-sums[matched]).argsort(kind="stable")]
        blocks = dict(zip(map(boxes.__getitem__, order.tolist()), sums[order].tolist(), strict=True))
    pairs = [Pair(pair.number, pair.partner, Box(*pair.box), pair.share) for pair in share.pairs]
    return GroupShare(share.group, share.share, blocks, words, _named(share.measures), pairs, share.weight)


def _largest_first(parts: Iterable[tuple[str, float]]) -> dict[str, float]:
    sums: defaultdict[str, float] = defaultdict(float)
    for key, part in parts:
        sums[key] += part
    return dict(sorted(sums.items(), key=lambda item: -item[1]))
