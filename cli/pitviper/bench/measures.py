"""The measures of one ranking. All but the two of ranks are trec_eval's own, so they compare with papers."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from pitviper.errors import Unavailable

try:
    from pytrec_eval import RelevanceEvaluator
except ModuleNotFoundError:
    raise Unavailable(
        "bench needs pytrec-eval-terrier, which has no wheel for this platform: `pip install "
        "pytrec-eval-terrier` builds it with a C++ compiler, or run bench from another machine"
    ) from None

RECALLS = tuple(tenth / 10 for tenth in range(11))


_TREC_MEASURES = ("map", "P.20,50", "Rprec", "ndcg_cut.20", "iprec_at_recall")


class Measures(NamedTuple):
    average_precision: float
    precision_at_20: float
    precision_at_50: float
    r_precision: float
    ndcg_at_20: float
    first_rank: float
    normalised_rank: float
    precision_by_recall: tuple[float, ...]
    """Interpolated, at each of RECALLS."""


def measure[Image: Hashable](ranking: Sequence[Image], grades: Mapping[Image, int], images: int) -> Measures:
    """`ranking` has no repeats, and is drawn from so many `images`. At least one grade is above 0."""
    relevant = {image: grade for image, grade in grades.items() if grade > 0}
    ranks = {image: rank for rank, image in enumerate(ranking, 1) if image in relevant}
    # trec_eval's ids must be UTF-8, which a file's name need not be. So an image goes by its rank.
    qrels = {str(ranks.get(image, -n)): grade for n, (image, grade) in enumerate(relevant.items())}
    # Nothing after the last relevant image counts. An empty run would be skipped, not given 0.
    run = {str(rank): float(-rank) for rank in range(1, max(ranks.values(), default=1) + 1)}
    trec = RelevanceEvaluator({"": qrels}, _TREC_MEASURES).evaluate({"": run})[""]
    # Those that were not returned are taken to follow in random order.
    count, missing = len(relevant), len(relevant) - len(ranks)
    unranked = max(images - len(ranking), missing)
    total = sum(ranks.values()) + missing * (len(ranking) + (unranked + 1) / 2)
    return Measures(
        trec["map"],
        trec["P_20"],
        trec["P_50"],
        trec["Rprec"],
        trec["ndcg_cut_20"],
        min(ranks.values(), default=len(ranking) + (unranked + 1) / (count + 1)),
        (total - count * (count + 1) / 2) / ((len(ranking) + unranked) * count),
        tuple(trec[f"iprec_at_recall_{recall:.2f}"] for recall in RECALLS),
    )
