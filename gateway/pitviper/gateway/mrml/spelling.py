"""A `pv-` name that Pitviper does not know is refused, because the search would go on without it in silence.

Other unknown names are skipped, as MRML asks, and so is all that an unknown element holds.
"""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from itertools import chain

from pitviper.errors import InvalidRequest
from pitviper.gateway.mrml.attributes import (
    METHOD_OPTIONS,
    RESULT_OPTIONS,
    block_attribute,
    is_true,
    weight_attribute,
)
from pitviper.gateway.mrml.steps import MARK_LISTS
from pitviper.mrml.reader import Element

_OURS = "pv-"
_OF_RESULTS = set(chain(*RESULT_OPTIONS.values()))
# An exported log can be played back.
_LOGGED = {"pv-time", "pv-user", "pv-session", "pv-later-page"}
_OF_STEPS = (
    _OF_RESULTS | _LOGGED | {"pv-text", "pv-keywords", "pv-objects", "pv-cursor", "pv-browse", "pv-seed"}
)
_STEP = _OF_STEPS, {"pv-collection", "pv-folder", "pv-only", "user-relevance-element", *MARK_LISTS}
_NAMES: dict[object, tuple[Collection[str], Collection[str]]] = {
    "configure-session": ((), {"algorithm"}),
    "algorithm": (_OF_RESULTS.union(*METHOD_OPTIONS.values()), {"algorithm", "pv-collection"}),
    "query-step": _STEP,
    "cui-random-images": _STEP,
    **dict.fromkeys(MARK_LISTS, ((), {"user-relevance-element"})),
    "user-relevance-element": ({"pv-region"}, ()),
}
"""Each element's attributes and children."""
_WEIGHT, _BLOCK = weight_attribute(""), block_attribute("")


def check_spelling(element: Element, groups: Callable[[], Collection[str]]) -> None:
    """`groups` are those of every collection, since a client may send one's property sheet for another."""
    if element.tag not in _NAMES:
        return
    attributes, children = _NAMES[element.tag]
    for name in element.attrib:
        if not name.startswith(_OURS) or name in attributes or not (value := element.get(name, "").strip()):
            continue
        if element.tag != "algorithm" or not name.startswith((_WEIGHT, _BLOCK)):
            raise _unknown(name, element, attributes)
        has_effect = value != "1" if name.startswith(_WEIGHT) else is_true(value)
        if has_effect and name not in (
            known := [spell(group) for group in groups() for spell in (weight_attribute, block_attribute)]
        ):
            raise _unknown(name, element, known)
    for child in element:
        if child.tag in children:
            check_spelling(child, groups)
        elif str(child.tag).startswith(_OURS):
            raise _unknown(str(child.tag), element, children)


def _unknown(name: str, element: Element, known: Collection[str]) -> InvalidRequest:
    name = name[:100]
    homes = [str(tag) for tag, names in _NAMES.items() if name in chain(*names)]
    if element.tag != "algorithm" and name.startswith((_WEIGHT, _BLOCK)):
        homes = ["algorithm"]
    if homes:
        hint = f": it belongs with {homes[0]}"
    else:
        hint = "".join(f": did you mean {close}?" for close in get_close_matches(name, known, 1))
    return InvalidRequest(f"{element.tag!s} takes no {name}{hint}")
