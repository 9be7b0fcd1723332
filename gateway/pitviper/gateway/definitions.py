"""What each option of a search is called, means and allows.

`options` checks values against these, and property sheets and `--help` are made from them. This
module imports nothing slow, so that `--help` stays instant.
"""

from collections.abc import Mapping
from typing import NamedTuple

MAX_RESULTS = 10_000
MAX_WEIGHT = 1000

ALGORITHMS = {
    "adefault": "The best that the collection's features allow",
    "viper": "Viper: colour, texture and words",
    "objects": "Objects and their layout, for marks, icons and sketches",
}
DESCRIPTORS = {
    "rich": "Colour, shape, texture and place, with the whole figure",
    "paper": "The two-layer paper's: colour, Hu's moments and layout",
}
WEIGHTINGS = {
    "classical-idf": "Classical inverse document frequency",
    "paper": "The Viper paper's equations 1 and 2",
    "binary-term": "Binary term independence",
    "best-probabilistic": "Best weighted probabilistic",
    "best-fully-weighted": "Best fully weighted",
    "standard-tf": "Standard term frequency",
    "coordination": "Coordination level",
    "probability": "Probability",
}
OFF, USUAL = "off", "default"
LEARNING = {
    USUAL: "As the server is set",
    OFF: "No earlier marks",
    "user": "My own earlier marks, then my domain's and everyone's",
    "domain": "My domain's earlier marks, then everyone's",
    "all": "Everyone's earlier marks",
}


class Definition(NamedTuple):
    title: str
    description: str
    default: object = None
    minimum: float | None = None
    maximum: float | None = None
    choices: Mapping[str, str] | None = None
    """Each value, with its caption."""


DEFINITIONS = {
    "algorithm": Definition("Algorithm", "The method of search.", "adefault", choices=ALGORITHMS),
    "weighting": Definition("Weighting", "How features are weighed.", "classical-idf", choices=WEIGHTINGS),
    "descriptors": Definition("Descriptors", "What objects are compared by.", "rich", choices=DESCRIPTORS),
    "percentage": Definition(
        "Percentage of features",
        "Evaluate only this share of the block features, heaviest first.",
        100,
        1,
        100,
    ),
    "groups": Definition(
        "Feature groups",
        "The groups to use, as in colour-blocks,text; or weights for some, as in text=2,texture-blocks=0.",
        {},
    ),
    "weight": Definition("Weight", "How much this counts beside the others.", 1, 0, MAX_WEIGHT),
    "collections": Definition("Collections", "Search these in place of the query's.", ()),
    "parts": Definition("Parts", "Methods whose weighted mean is the score.", ()),
    "top": Definition("Results", "How many results to return.", 20, 0, MAX_RESULTS),
    "exact": Definition("Exact", "Score every image.", False),
    "learning": Definition("Long-term learning", "Whose earlier marks count.", USUAL, choices=LEARNING),
    "cutoff": Definition("Cut-off", "The least score to return."),
    "time_limit": Definition(
        "Time limit", "Evaluate only as many block features as fit in these seconds.", None, 0, 3600
    ),
    "explain": Definition("Explain", "Give each group's share of a score, and what matched.", False),
    "annotations": Definition("Annotations", "Give each result's annotations.", False),
    "side_by_side": Definition(
        "Engines side by side",
        "Give each engine's results as a list of its own, and do not fuse them.",
        False,
    ),
}
