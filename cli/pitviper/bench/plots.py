"""Line plots as inline SVG. Lines differ in dashes as well as colours, for print and for any eye."""

from collections.abc import Sequence

from lxml.builder import E
from lxml.etree import _Element as Element

# Okabe and Ito's palette, without the yellow that is lost on white.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("none", "7 3", "2 3", "9 3 2 3")
_LEFT, _TOP, _WIDTH, _HEIGHT = 46, 8, 280, 220
_TICKS = 5


def plot(across: str, ticks: Sequence[str], up: str, lines: Sequence[tuple[str, Sequence[float]]]) -> Element:
    """Each line is a label and its values from 0 to 1, one for each tick."""
    xs = [_LEFT + _WIDTH * n / (len(ticks) - 1) for n in range(len(ticks))]
    right, bottom = _LEFT + _WIDTH, _TOP + _HEIGHT
    svg = _shape("svg", viewBox=f"0 0 {right + 12} {bottom + 40}", role="img")
    svg.append(E.title(f"{up} by {across.lower()}"))
    for level in (step / _TICKS for step in range(_TICKS + 1)):
        svg.append(_shape("line", x1=_LEFT, x2=right, y1=_y(level), y2=_y(level), stroke="#e2e2e2"))
        svg.append(_shape("text", f"{level:.1f}", x=_LEFT - 6, y=_y(level) + 4, text_anchor="end"))
    for x, tick in zip(xs, ticks, strict=True):
        svg.append(_shape("text", tick, x=x, y=bottom + 16, text_anchor="middle"))
    svg.append(_shape("text", across, x=_LEFT + _WIDTH / 2, y=bottom + 34, text_anchor="middle"))
    svg.append(_shape("text", up, x=-_y(0.5), y=12, transform="rotate(-90)", text_anchor="middle"))
    for number, (label, values) in enumerate(lines):
        svg.append(_line(number, " ".join(f"{x:g},{_y(v):.1f}" for x, v in zip(xs, values, strict=True))))
        for x, value in zip(xs, values, strict=True):
            tip = E.title(f"{label}: {value:.3f}")
            svg.append(_shape("circle", tip, cx=x, cy=f"{_y(value):.1f}", r=2.5, fill=_colour(number)))
    return svg


def swatch(number: int) -> Element:
    return _shape("svg", _line(number, "0,5 32,5"), width=32, height=10, aria_hidden="true")


def _line(number: int, points: str) -> Element:
    dashes = _DASHES[number % len(_DASHES)]
    return _shape(
        "polyline",
        points=points,
        fill="none",
        stroke=_colour(number),
        stroke_width=2,
        stroke_dasharray=dashes,
    )


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _y(value: float) -> float:
    return _TOP + _HEIGHT * (1 - value)


def _shape(tag: str, *content: str | Element, **attributes: object) -> Element:
    return E(tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()}, *content)
