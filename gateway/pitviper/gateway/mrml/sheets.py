"""Property sheets, made from the definitions that also check the options.

The Geneva client inverts every `set-element`, so those are used only to block a group. kmrml reads numbers
as integers.
"""

from collections.abc import Sequence

from lxml import etree

from pitviper.gateway.browsing import LARGEST_DISPLAY, LEAST_DISPLAY, USUAL_DISPLAY
from pitviper.gateway.definitions import DEFINITIONS, Definition
from pitviper.gateway.mrml import attributes
from pitviper.mrml.reader import Element

# A step states these itself.
_ON_STEPS = ("top", "cutoff")


def property_sheet(groups: Sequence[str]) -> Element:
    root, sheet = _empty_sheet()
    for option, (name, *_) in (attributes.METHOD_OPTIONS | attributes.RESULT_OPTIONS).items():
        definition = DEFINITIONS[option]
        if option == "groups":
            _add_groups(sheet, groups)
        elif option in attributes.SWITCHES:
            _add(sheet, name, "boolean", definition.title, _sends(name, "yes"))
        elif definition.choices:
            choice = _add(sheet, name, "subset", definition.title, _choose(0, 1))
            for value, caption in definition.choices.items():
                _add(
                    choice,
                    f"{name}-{value}",
                    "boolean",
                    caption,
                    _sends(name, attributes.weighting_name(value)),
                )
        elif option not in _ON_STEPS:
            _add_number(sheet, name, definition.title, definition)
    return root


def browsing_sheet() -> Element:
    root, sheet = _empty_sheet()
    size = Definition("Images in a display", "", USUAL_DISPLAY, LEAST_DISPLAY, LARGEST_DISPLAY)
    _add_number(sheet, attributes.RESULT_OPTIONS["top"][0], size.title, size)
    (name,) = attributes.RESULT_OPTIONS["annotations"]
    _add(sheet, name, "boolean", DEFINITIONS["annotations"].title, _sends(name, "yes"))
    return root


def _empty_sheet() -> tuple[Element, Element]:
    """Its root, and the element that takes the options."""
    root = etree.Element("property-sheet", _described("sheet", "subset", None) | _choose(0, 1))
    return root, _add(root, "modify", "set-element", "Modify the default configuration")


def _add_groups(sheet: Element, groups: Sequence[str]) -> None:
    switches = _add(sheet, "groups", "subset", DEFINITIONS["groups"].title, _choose(1, len(groups)))
    for group in groups:
        title, name = group.replace("-", " ").capitalize(), attributes.block_attribute(group)
        _add(switches, name, "set-element", title, _sends(name, "yes") | {"send-boolean-inverted": "yes"})
        _add_number(sheet, attributes.weight_attribute(group), f"{title}: weight", DEFINITIONS["weight"])


def _add_number(sheet: Element, name: str, caption: str, definition: Definition) -> None:
    bounds = {"from": f"{definition.minimum:.0f}", "to": f"{definition.maximum:.0f}", "step": "1"}
    _add(sheet, name, "numeric", caption, _sends(name, f"{definition.default or 0:.0f}") | bounds)


def _add(parent: Element, name: str, kind: str, caption: str, more: dict[str, str] | None = None) -> Element:
    return etree.SubElement(parent, "property-sheet", _described(name, kind, caption) | (more or {}))


def _described(name: str, kind: str, caption: str | None) -> dict[str, str]:
    described = {"property-sheet-id": name, "property-sheet-type": kind, "send-type": "none"}
    return described | ({"caption": caption} if caption else {})


def _sends(name: str, value: str) -> dict[str, str]:
    return {"send-type": "attribute", "send-name": name, "send-value": value}


def _choose(least: int, most: int) -> dict[str, str]:
    return {"minsubsetsize": str(least), "maxsubsetsize": str(most)}
