"""From a query and its options to the coordinator's request, but for the examples.

Names are resolved here, and words become rows, because only the gateway loads the extractors.
"""

import os
from base64 import urlsafe_b64decode
from collections.abc import Callable, Iterable, Mapping, Sequence
from unicodedata import normalize

from pitviper.errors import InvalidRequest
from pitviper.features.groups import (
    FeatureGroup,
    LearnedGroup,
    TextGroup,
    groups_of,
    is_installed,
    learned_groups_of,
)
from pitviper.gateway.options import MAX_COLLECTIONS, OTHER_GROUPS, Method, SearchOptions
from pitviper.gateway.pictures.decoders import Caption, caption_here
from pitviper.gateway.queries import Query
from pitviper.printable import printable
from pitviper.proto.v1 import coordinator_pb2 as wire

MAX_TEXT = 10_000
MAX_FOLDERS = 100
MAX_LISTED = 10_000
MAX_EXPLAINED = 1000
OBJECTS = "objects"
"""The name of an algorithm, and of the group that it uses."""
BLEND = "adefault"
_LONGEST_PATH = 4096

Describe = Callable[[str], wire.Collection]


def request_for(
    query: Query, options: SearchOptions, describe: Describe, caption: Caption = caption_here
) -> wire.SearchRequest:
    check_words(query)
    check_limit(len(query.collections), MAX_COLLECTIONS, "collections")
    check_limit(len(query.folders), MAX_FOLDERS, "folders")
    check_limit(len(query.only), MAX_LISTED, "listed images")
    request = wire.SearchRequest(
        # A message cannot carry stray bytes. Escaping them changes no valid name.
        collections=map(printable, query.collections),
        top=options.top,
        exact=options.exact,
        cutoff=options.cutoff,
        time_limit=options.time_limit or 0,
        explain=options.explain,
        # The matched words are spelled from the annotations.
        annotations=options.annotations or options.explain,
    )
    if options.explain:
        check_limit(min(options.top, len(query.only) or options.top), MAX_EXPLAINED, "explained results")
    for leaf in options.leaves():
        names = leaf.collections or query.collections
        request.methods.add(
            weight=leaf.weight or 1,
            weighting=leaf.weighting,
            percentage=leaf.percentage,
            groups=_groups_for(leaf, query, map(describe, names)),
            collections=map(printable, leaf.collections),
            descriptors=leaf.descriptors,
            blend=leaf.algorithm == BLEND and not query.objects,
        )
    if query.objects:
        _check_objects(query, request)
        request.objects.extend(sorted(set(query.objects)))
    if query.text.strip() or query.keywords:
        _add_words(request, query, [describe(name) for name in searched_by(request)], caption)
    if query.folders:
        request.folders.extend(sorted({prefix for folder in query.folders for prefix in _prefixes(folder)}))
    for image in query.only:
        request.only.add(collection=printable(image.collection), path=image.path)
    if query.cursor:
        try:
            request.cursor = urlsafe_b64decode(query.cursor + "==") or b"?"
        except ValueError:
            raise InvalidRequest("the cursor is not one that a search gave") from None
    return request


def searched_by(request: wire.SearchRequest) -> list[str]:
    return list(
        dict.fromkeys(
            name for method in request.methods for name in method.collections or request.collections
        )
    )


def features_needed(request: wire.SearchRequest, describe: Describe) -> list[str]:
    """Those of the collections, less the models that no method uses."""
    features = dict.fromkeys(name for c in map(describe, searched_by(request)) for name in c.features)
    return [name for name in features if all(_is_used(group, request) for group in learned_groups_of([name]))]


def searchable_groups(collections: Iterable[wire.Collection]) -> list[FeatureGroup]:
    """Of the features that are installed here. The others still serve searches by indexed images."""
    groups = (
        g for c in collections for g in groups_of(filter(is_installed, c.features)) if g.name in c.groups
    )
    return list({(group.name, group.version): group for group in groups}.values())


def weight_in(method: wire.Method, group: FeatureGroup) -> float:
    """Unless it is stated, a model's group counts only in the blend."""
    return method.groups.get(group.name, float(method.blend or not isinstance(group, LearnedGroup)))


def check_limit(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InvalidRequest(f"{count:,} {things} are past the limit of {limit:,}")


def check_words(query: Query) -> None:
    check_limit(len(query.text) + sum(map(len, query.keywords)), MAX_TEXT, "characters of words")


def _groups_for(leaf: Method, query: Query, described: Iterable[wire.Collection]) -> dict[str, float]:
    """An algorithm is a choice of groups, which those that are stated then change."""
    if leaf.algorithm == "viper" or not (query.objects or leaf.algorithm == OBJECTS):
        implied = {OBJECTS: 0.0} if leaf.algorithm == "viper" else {}
        if not leaf.groups:
            return implied
        collections = list(described)
        if leaf.algorithm == "viper":
            implied |= {g.name: 0.0 for g in searchable_groups(collections) if isinstance(g, LearnedGroup)}
        return _group_weights(implied | leaf.groups, collections)
    collections = list(described)
    if not any(OBJECTS in collection.groups for collection in collections):
        raise InvalidRequest(
            f"{_named(collections)} has no objects to search: index it with `objects` among its --features"
        )
    worded = (g.name for g in searchable_groups(collections) if _takes_words(g) and query.text.strip())
    return _group_weights(
        {OTHER_GROUPS: 0.0} | dict.fromkeys([OBJECTS, *worded], 1.0) | leaf.groups, collections
    )


def _check_objects(query: Query, request: wire.SearchRequest) -> None:
    if not any(example.relevance > 0 for example in query.examples):
        raise InvalidRequest("objects can be chosen only from a positive example")
    if not any(method.groups.get(OBJECTS) for method in request.methods):
        raise InvalidRequest(f"objects cannot be chosen while the group {OBJECTS!r} is turned off")


def _group_weights(stated: Mapping[str, float], collections: Sequence[wire.Collection]) -> dict[str, float]:
    """A group's own name comes before its feature's."""
    weights = {group: stated.get(OTHER_GROUPS, 1.0) for c in collections for group in c.groups}
    features = {feature.partition(":")[0]: feature for c in collections for feature in c.features}
    for name in sorted(stated.keys() - {OTHER_GROUPS}, key=lambda name: (name in weights, name)):
        if name in weights:
            weights[name] = stated[name]
        elif name in features:
            weights |= {g.name: stated[name] for g in groups_of([features[name]]) if g.name in weights}
        elif stated[name]:
            known = ", ".join(dict.fromkeys([*features, *weights]))
            raise InvalidRequest(f"{_named(collections)} has no group {name!r}; it has: {known}")
    if not any(weights.values()):
        raise InvalidRequest(f"every feature group of {_named(collections)} is turned off")
    return weights


def _takes_words(group: FeatureGroup) -> bool:
    return isinstance(group, TextGroup) or (isinstance(group, LearnedGroup) and bool(group.extract_text))


def _is_used(group: FeatureGroup, request: wire.SearchRequest) -> bool:
    return any(weight_in(method, group) for method in request.methods)


def _add_words(
    request: wire.SearchRequest, query: Query, collections: Sequence[wire.Collection], caption: Caption
) -> None:
    groups, text = list(filter(_takes_words, searchable_groups(collections))), query.text.strip()
    annotated = [group for group in groups if isinstance(group, TextGroup)]
    if not (annotated if query.keywords else groups):
        raise InvalidRequest(
            f"{_named(collections)} has no words to search: index it with `text` among its --features"
        )
    for words in filter(str.strip, [text, *query.keywords] if annotated else ()):
        if not annotated[0].extract([words]):
            raise InvalidRequest(f"{words[:100]!r} holds no word to search for")
    if text and not any(_is_used(group, request) for group in groups):
        raise InvalidRequest(f"words cannot be searched for while the group {groups[0].name!r} is turned off")
    for group in groups:
        if isinstance(group, TextGroup):
            typed, required = group.extract([text]), group.extract(query.keywords)
            request.words.add(group=group.name, version=group.version, typed=typed, required=required)
        elif isinstance(group, LearnedGroup) and text and _is_used(group, request):
            request.words.add(
                group=group.name, version=group.version, typed=caption(printable(text), group.pinned)
            )


def _prefixes(folder: bytes) -> list[bytes]:
    """What the paths in this folder begin with. A Mac stores accents apart, and keyboards do not."""
    check_limit(len(folder), _LONGEST_PATH, "bytes of a folder's name")
    name = os.fsdecode(os.path.normpath(folder)).strip("/")
    prefix = "" if name in ("", ".") else f"{name}/"
    return [os.fsencode(form) for form in (prefix, normalize("NFC", prefix), normalize("NFD", prefix))]


def _named(collections: Sequence[wire.Collection]) -> str:
    return "collection " + " or ".join(repr(collection.name) for collection in collections)
