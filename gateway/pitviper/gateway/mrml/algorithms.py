"""From a client's `algorithm` element to options.

A nested algorithm inherits each attribute that it does not set, as in GIFT. That is settled here, so each
leaf of the tree is complete, and the branches above it hold only weights.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pitviper.errors import InvalidRequest
from pitviper.gateway.browsing import BROWSE
from pitviper.gateway.definitions import ALGORITHMS, DEFINITIONS
from pitviper.gateway.mrml import attributes
from pitviper.gateway.mrml.attributes import METHOD_OPTIONS, RESULT_OPTIONS, name_in, stated_options
from pitviper.gateway.options import MAX_COLLECTIONS, MAX_LEAVES, OTHER_GROUPS, Method, SearchOptions
from pitviper.gateway.queries import Query
from pitviper.gateway.records.settings import Configured
from pitviper.gateway.requests import Describe, check_limit, request_for
from pitviper.mrml.reader import Element

DEFAULT_ALGORITHM = str(DEFINITIONS["algorithm"].default)

# The last is as GIFT's DTD misspells it.
_COLLECTION = ("collection-id", "collection", "collectiom-id")
_BASE_TYPES = ("inverted_file", "multiple")
_TEMPLATES = {name: Method(algorithm=name) for name in ALGORITHMS} | {
    # The types in GIFT's own configuration, which its clients may have stored.
    "a-cidf": Method(algorithm="viper"),
    **{
        f"sub{number}": Method.model_validate({"algorithm": "viper", "groups": group})
        for number, group in enumerate(
            ("colour-histogram", "colour-blocks", "texture-histogram", "texture-blocks"), 1
        )
    },
}


class _Inherited(NamedTuple):
    template: Method
    options: Mapping[str, tuple[str, object]]
    attributes: Mapping[str, str]
    collections: Sequence[str]


def algorithm_id_in(element: Element, *names: str) -> str:
    stated = name_in(element, *names)
    return stated if stated and stated != "algorithm-default" else DEFAULT_ALGORITHM


def template_named(name: str) -> Method:
    if name == BROWSE:
        raise InvalidRequest(f"the algorithm {BROWSE!r} ranks nothing, so it cannot be part of another")
    if name not in _TEMPLATES:
        raise InvalidRequest(
            f"unknown algorithm {name!r}: the algorithms are {', '.join([*ALGORITHMS, BROWSE])}, and those "
            "that the session has configured"
        )
    return _TEMPLATES[name]


def collections_in(element: Element) -> tuple[str, ...]:
    several = [name_in(child, "collection-id") for child in element.iterchildren("pv-collection")]
    check_limit(len(several), MAX_COLLECTIONS, "collections")
    return tuple(dict.fromkeys(filter(None, several or [name_in(element, *_COLLECTION)])))


def read_algorithm(element: Element, otherwise: Sequence[str], describe: Describe) -> tuple[str, Configured]:
    """Its id and configuration. It is checked against `otherwise` if it names no collection."""
    algorithm_id = algorithm_id_in(element, "algorithm-id", "algorithm-type")
    collections = collections_in(element)
    searched = [describe(name).name for name in collections or otherwise]
    if not any(name in element.attrib for name in ("algorithm-type", "cui-base-type")) and not _parts(
        element
    ):
        template_named(algorithm_id)
    start = _Inherited(_TEMPLATES.get(algorithm_id, Method()), {}, {}, searched)
    method = _TreeReader(searched, describe).method(element, start)
    stated = {name: (name, getattr(method, name)) for name in method.model_fields_set}
    options = attributes.with_options(SearchOptions(), stated | stated_options(element, RESULT_OPTIONS))
    # So that a group that does not exist is refused now, and not at every later step.
    request_for(Query(searched), options, describe)
    return algorithm_id, Configured(options=options, collections=collections)


class _TreeReader:
    def __init__(self, searched: Sequence[str], describe: Describe) -> None:
        self._searched, self._describe, self._leaves = list(searched), describe, 0

    def method(self, element: Element, parent: _Inherited) -> Method:
        about_groups = {n: v for n, v in element.items() if n.startswith(("cui-block-", "pv-")) and v.strip()}
        inherited = _Inherited(
            _template_of(element, parent.template),
            {**parent.options, **stated_options(element, METHOD_OPTIONS)},
            {**parent.attributes, **about_groups},
            list(collections_in(element) or parent.collections),
        )
        weight = element.get("cui-weight", "").strip() or None
        if parts := [self.method(part, inherited) for part in _parts(element)]:
            spellings = {"weight": "cui-weight", "parts": "the nested algorithms"}
            return Method().changed({"parts": parts, "weight": weight}, spellings)
        self._leaves += 1
        if self._leaves > MAX_LEAVES:
            raise InvalidRequest(f"the tree of algorithms is past the limit of {MAX_LEAVES} leaves")
        return self._leaf(inherited, weight)

    def _leaf(self, inherited: _Inherited, weight: str | None) -> Method:
        changes = {option: value for option, (_, value) in inherited.options.items()}
        spellings = {option: spelling for option, (spelling, _) in inherited.options.items()}
        # Left unset where it can be, so that a step may still name another collection.
        if inherited.collections != self._searched:
            changes["collections"] = inherited.collections
        leaf = inherited.template.changed(changes | {"weight": weight}, spellings | {"weight": "cui-weight"})
        if leaf.algorithm == DEFAULT_ALGORITHM and attributes.blocks_as_gift_does(inherited.attributes):
            leaf = leaf.changed({"algorithm": "viper"}, {})
        # A client may send one collection's property sheet for another, which lacks some of its groups.
        groups = list(dict.fromkeys(g for name in inherited.collections for g in self._describe(name).groups))
        for group in groups:
            leaf = _with_group_settings(leaf, group, inherited.attributes)
        others = leaf.groups.get(OTHER_GROUPS, 1)
        # GIFT's tree has a leaf for each group, and a group that is blocked above it leaves one empty.
        if not any(leaf.groups.values()) and not any(leaf.groups.get(group, others) for group in groups):
            return leaf.changed({"weight": 0}, {})
        return leaf


def _with_group_settings(leaf: Method, group: str, stated: Mapping[str, str]) -> Method:
    name = attributes.weight_attribute(group)
    weight = (
        "0" if attributes.is_true(stated.get(attributes.block_attribute(group), "")) else stated.get(name)
    )
    if weight is None:
        return leaf
    changed = leaf.changed({"groups": {**leaf.groups, group: weight}}, {"groups": name})
    # A property sheet sends its default, which must not turn on a group that `pv-features` left out.
    return leaf if changed.groups[group] == 1 else changed


def _template_of(element: Element, otherwise: Method) -> Method:
    base_type = name_in(element, "cui-base-type")
    if base_type and base_type not in _BASE_TYPES:
        raise InvalidRequest(f"cui-base-type cannot be {base_type!r}: the types are {', '.join(_BASE_TYPES)}")
    if not element.get("algorithm-type"):
        return otherwise
    name = algorithm_id_in(element, "algorithm-type")
    # One that states its base type describes itself, whatever another server called it.
    return _TEMPLATES.get(name, otherwise) if base_type else template_named(name)


def _parts(element: Element) -> list[Element]:
    return element.findall("algorithm")
