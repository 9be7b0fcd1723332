"""The figures as text, the same at a terminal and in the report."""

from pitviper.bench.results import HEADINGS, Results, Round
from pitviper.bench.significance import LEVEL

_RANKS = "first_rank"


def headings(results: Results) -> list[str]:
    compared = ["mAP against the first", "p"] if is_compared(results) else []
    return [*HEADINGS.values(), "ms", "p95 ms", *compared]


def cells(results: Results, found: Round) -> list[str]:
    """A star marks a significant difference from the first system."""
    row = []
    for name, mean in found.means.items():
        is_significant = name in found.against_first and found.against_first[name].p < LEVEL
        star = "*" if is_significant else " " if is_compared(results) else ""
        row.append(f"{mean:.{1 if name == _RANKS else 3}f}{star}")
    row += ["" if s is None else f"{s * 1e3:,.1f}" for s in (found.median_seconds, found.p95_seconds)]
    if gain := found.against_first.get("average_precision"):
        return [
            *row,
            f"{gain.mean:+z.3f} ± {gain.margin:.3f}",
            "<0.001" if gain.p < 0.001 else f"{gain.p:.3f}",
        ]
    return row + ["", ""] * is_compared(results)


def is_compared(results: Results) -> bool:
    return bool(results.systems[-1].rounds[0].against_first)


def round_title(turn: int) -> str:
    return f"After {turn} round{'s' * (turn > 1)} of feedback" if turn else "First answer"


def method(results: Results) -> str:
    judges = ", ".join(results.judges)
    overlap = "" if results.overlap is None else f", whose relevant images overlap by {results.overlap:.2f}"
    feedback = f" Feedback marks the top {results.protocol.marked}." if results.protocol.rounds else ""
    depth = results.protocol.depth
    cut = f" Rankings end at {depth:,}." if any(depth < s.images for s in results.systems) else ""
    queries = "1 query" if results.queries == 1 else f"{results.queries:,} queries"
    return f"{queries}, judged by {judges}{overlap}.{feedback}{cut}"
