"""How MRML spells the options of a search, for reading them and for advertising them."""

from collections.abc import Mapping

from pitviper.errors import InvalidRequest
from pitviper.gateway.definitions import WEIGHTINGS
from pitviper.gateway.options import SearchOptions
from pitviper.mrml.reader import Element

MAX_NAME_LENGTH = 255

METHOD_OPTIONS = {
    "weighting": ("cui-weighting-function",),
    "descriptors": ("pv-descriptors",),
    "percentage": ("cui-pr-percentage-of-features", "cui-percentage-features"),
    "groups": ("pv-features",),
}
"""What a nested algorithm inherits. The first spelling of each is the one that is advertised."""
RESULT_OPTIONS = {
    "top": ("result-size", "resultsize"),
    "cutoff": ("result-cutoff",),
    "time_limit": ("cui-pr-time-cutoff-point",),
    "exact": ("pv-exact",),
    "learning": ("pv-learning",),
    "explain": ("pv-explain",),
    "annotations": ("pv-annotations",),
    "side_by_side": ("pv-side-by-side",),
}
"""For the outermost algorithm, or for one step."""
SWITCHES = {name for name, field in SearchOptions.model_fields.items() if field.annotation is bool}

_GIFT_BLOCKS = {
    "colour-blocks": "cui-block-color-blocks",
    "colour-histogram": "cui-block-color-histogram",
    "texture-blocks": "cui-block-texture-blocks",
    "texture-histogram": "cui-block-texture-histogram",
}
# Clients send 0 to mean "no cutoff", although scores can be negative.
_NO_CUTOFF = 0.0001


def block_attribute(group: str) -> str:
    return _GIFT_BLOCKS.get(group, f"pv-block-{group}")


def weight_attribute(group: str) -> str:
    return f"pv-weight-{group}"


def blocks_as_gift_does(stated: Mapping[str, str]) -> bool:
    """Such a client knows only Viper's groups, and objects would bring back the colour that it blocks."""
    knows_objects = block_attribute("objects") in stated or weight_attribute("objects") in stated
    return not knows_objects and any(is_true(stated.get(name, "")) for name in _GIFT_BLOCKS.values())


def weighting_name(weighting: str) -> str:
    """As GIFT writes it: `classical-idf` is `ClassicalIDF`."""
    return "".join(word.upper() if word in ("idf", "tf") else word.title() for word in weighting.split("-"))


_WEIGHTING_BY_NAME = {weighting_name(weighting).lower(): weighting for weighting in WEIGHTINGS}


def is_true(stated: str) -> bool:
    return stated.strip().lower() in ("yes", "y", "true", "t")


def name_in(element: Element, *attributes: str) -> str:
    """The first of these that is not empty. It may be stored, so its length is limited."""
    for attribute in attributes:
        if name := element.get(attribute):
            if len(name) > MAX_NAME_LENGTH:
                raise InvalidRequest(f"{attribute} is past the limit of {MAX_NAME_LENGTH} characters")
            return name
    return ""


def stated_options(element: Element, table: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, object]]:
    """Each option's spelling and value. An empty attribute, as a blank form sends it, states nothing."""
    stated: dict[str, tuple[str, object]] = {}
    for option, spellings in table.items():
        for spelling in reversed(spellings):
            if text := element.get(spelling, "").strip():
                stated[option] = spelling, _value(option, text)
    return stated


def with_options(options: SearchOptions, stated: Mapping[str, tuple[str, object]]) -> SearchOptions:
    changes = {option: value for option, (_, value) in stated.items()}
    options = options.changed(changes, {option: spelling for option, (spelling, _) in stated.items()})
    if options.cutoff is not None and options.cutoff <= _NO_CUTOFF:
        return options.model_copy(update={"cutoff": None})
    return options


def _value(option: str, text: str) -> object:
    if option in SWITCHES:
        return is_true(text)
    if option in ("descriptors", "learning"):
        return text.lower()
    return _WEIGHTING_BY_NAME.get(text.lower(), text) if option == "weighting" else text
