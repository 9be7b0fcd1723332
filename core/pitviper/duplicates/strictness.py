"""How much a copy may differ. It imports nothing heavy, because `--help` shows these names."""

from typing import NamedTuple

BUSY, PLAIN, DRAWN = range(3)
"""Styles: most photographs; those with a wide, flat sky or backdrop; and logos, flags and pages."""


class Tolerance(NamedTuple):
    overlap: float
    """The least share of each picture that the other shows too."""
    covered: float
    """The share that may differ freely, as under a caption."""
    mismatch: float
    """Of the detail in the rest: 0 for the same, and about 1 for unrelated pictures."""
    blemish: float
    """Unless it is busy, the levels of 255 by which any spot may differ."""
    styles: tuple[int, int, int]
    """By the rules of which style each style is judged."""


TOLERANCES = {
    "strict": Tolerance(overlap=0.9, covered=0, mismatch=0.04, blemish=16, styles=(DRAWN, DRAWN, DRAWN)),
    "normal": Tolerance(overlap=0.68, covered=0.3, mismatch=0.07, blemish=24, styles=(BUSY, PLAIN, DRAWN)),
    "loose": Tolerance(overlap=0.5, covered=0.4, mismatch=0.12, blemish=40, styles=(BUSY, BUSY, PLAIN)),
}
IDENTICAL, DEFAULT_STRICTNESS = "identical", "normal"
STRICTNESSES = (IDENTICAL, *TOLERANCES)
