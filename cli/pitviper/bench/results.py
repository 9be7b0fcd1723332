"""What a run found, in the shape of its JSON. A query counts once, as the mean over its judges."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import combinations
from statistics import fmean

import numpy as np

from pitviper.bench.cases import Case
from pitviper.bench.measures import Measures
from pitviper.bench.significance import Difference, differences
from pitviper.bench.simulation import Protocol, Simulation

HEADINGS = {
    "average_precision": "mAP",
    "precision_at_20": "P@20",
    "precision_at_50": "P@50",
    "r_precision": "P@R",
    "ndcg_at_20": "nDCG@20",
    "first_rank": "first",
    "normalised_rank": "NAR",
}
_QUOTED = 3

Scores = dict[str, float]
"""By the keys of HEADINGS."""


@dataclass(frozen=True)
class Round:
    means: Scores
    precision_by_recall: list[float]
    median_seconds: float | None
    p95_seconds: float | None
    judges: dict[str, Scores]
    queries: dict[str, Scores]
    against_first: dict[str, Difference] = field(default_factory=dict)


@dataclass(frozen=True)
class SystemResults:
    label: str
    server: str
    collection: str
    algorithm: str
    attributes: Mapping[str, str]
    images: int
    failed_steps: int
    rounds: list[Round]


@dataclass(frozen=True)
class Results:
    version: str
    time: str
    protocol: Protocol
    queries: int
    judges: list[str]
    overlap: float | None
    """Of the judges' relevant images, over the queries that several judged."""
    notices: list[str]
    systems: list[SystemResults]


def gather_results(
    simulations: Sequence[Simulation], cases: Sequence[Case], protocol: Protocol, notices: Sequence[str]
) -> Results:
    systems = [_system(simulation) for simulation in simulations]
    if len(cases) > 1:
        for rounds in zip(*(system.rounds for system in systems), strict=True):
            _compare(rounds)
    overlaps = [case.overlap() for case in cases if len(case.judges) > 1]
    return Results(
        version("pitviper"),
        datetime.now(UTC).isoformat(timespec="seconds"),
        protocol,
        len(cases),
        list(systems[0].rounds[0].judges),
        fmean(overlaps) if overlaps else None,
        [
            *notices,
            *(notice for simulation in simulations for notice in _notices(simulation)),
            *_ineffective(simulations),
        ],
        systems,
    )


def _system(simulation: Simulation) -> SystemResults:
    engine = simulation.engine
    return SystemResults(
        engine.label,
        *engine.system.parts()[:3],
        engine.system.attributes,
        len(engine.listing.urls),
        simulation.failures.total(),
        [_round(simulation, turn) for turn in range(len(simulation.seconds))],
    )


def _round(simulation: Simulation, turn: int) -> Round:
    by_judge: dict[str, list[Measures]] = {}
    by_query = {}
    for query, judged in simulation.measured.items():
        by_query[query] = _mean([rounds[turn] for rounds in judged.values()])
        for judge, rounds in judged.items():
            by_judge.setdefault(judge, []).append(rounds[turn])
    overall, seconds = _mean(list(by_query.values())), simulation.seconds[turn]
    median, p95 = np.percentile(seconds, [50, 95]).tolist() if seconds else (None, None)
    return Round(
        _scores(overall),
        list(overall.precision_by_recall),
        median,
        p95,
        {judge: _scores(_mean(measured)) for judge, measured in sorted(by_judge.items())},
        {query: _scores(measured) for query, measured in by_query.items()},
    )


def _mean(measured: Sequence[Measures]) -> Measures:
    curves = zip(*(each.precision_by_recall for each in measured), strict=True)
    means = {name: fmean(getattr(each, name) for each in measured) for name in HEADINGS}
    return Measures(**means, precision_by_recall=tuple(map(fmean, curves)))


def _scores(measured: Measures) -> Scores:
    return {name: getattr(measured, name) for name in HEADINGS}


def _compare(rounds: Sequence[Round]) -> None:
    for name in HEADINGS:
        first, *others = (np.array([scores[name] for scores in each.queries.values()]) for each in rounds)
        for each, difference in zip(rounds[1:], differences(first, others), strict=True):
            each.against_first[name] = difference


def _notices(simulation: Simulation) -> Iterator[str]:
    label, failures = simulation.engine.label, simulation.failures
    for cause, _ in failures.most_common(1):
        yield f"{label} failed {failures.total():,} of its steps, which count as empty answers: {cause}"
    if simulation.unlisted:
        yield f"{label} returned images that it had not listed, such as {simulation.unlisted!r}"
    for text, count in simulation.notices.most_common(_QUOTED):
        yield f"{label} said, in {count:,} of its answers: {text}"


def _ineffective(simulations: Sequence[Simulation]) -> Iterator[str]:
    for one, other in combinations(simulations, 2):
        (*same, attributes), (*rest, others) = one.engine.system.parts(), other.engine.system.parts()
        if same == rest and attributes != others and one.measured == other.measured:
            yield (
                f"{other.engine.label} scored exactly as {one.engine.label} did: "
                "check the attributes' spelling, as a server skips those that it does not know"
            )
