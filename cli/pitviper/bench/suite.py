"""One run, from the files and addresses that a user gives to the results."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from pitviper.bench.cases import Case, choose_cases
from pitviper.bench.engines import Engine, connected
from pitviper.bench.judges import judge_by_folders, judges_in, read_sources
from pitviper.bench.names import Images
from pitviper.bench.results import Results, gather_results
from pitviper.bench.simulation import Protocol, Simulation
from pitviper.bench.systems import System
from pitviper.bench.topics import read_topics, topics_in
from pitviper.bench.trec import trec_files

Watch = Callable[[Sequence[Case], Sequence[str]], Iterable[Case]]
"""Is given the cases and the notices before the first search, and hands the cases on."""


@dataclass(frozen=True)
class Material:
    judgments: Sequence[Path]
    queries: Path | None
    encoding: str | None
    every: int | None


def run_suite(
    systems: Sequence[System],
    material: Material,
    protocol: Protocol,
    seconds: float,
    runs: Path | None,
    watch: Watch,
) -> Results:
    # A mistake in a file should not wait for a large collection to be listed.
    sources = read_sources(material.judgments, material.encoding)
    written = read_topics(material.queries, material.encoding) if material.queries else []
    notices: list[str] = []
    with connected(systems, seconds, notices) as engines:
        images = Images([engine.listing for engine in engines])
        notices += _lacks(engines, images)
        topics = topics_in(material.queries, written, images) if material.queries else None
        ids = {topic.id for topic in topics or ()}
        judges = judges_in(sources, images, ids, notices) if sources else judge_by_folders(images)
        cases = choose_cases(topics, judges, images, material.every, notices)
        labels = [engine.label for engine in engines]
        with trec_files(runs, labels, list(judges)) if runs else nullcontext() as files:
            simulations = [Simulation(engine, protocol, files) for engine in engines]
            for topic, able in watch(cases, notices):
                judged = {name: judge.grades(topic) for name, judge in able.items()}
                if files:
                    for name, grades in judged.items():
                        files.add_grades(name, topic.id, grades)
                # In turns, so that a change in the machines' load falls on all systems alike.
                for simulation in simulations:
                    simulation.search(topic, judged)
    return gather_results(simulations, cases, protocol, notices)


def _lacks(engines: Sequence[Engine], images: Images) -> list[str]:
    lacking = {
        f"{engine.system.collection} on {engine.system.address}": images.names - engine.listing.urls.keys()
        for engine in engines
    }
    return [
        f"{where} lacks {len(names):,} of the others' images, such as {min(names)!r}"
        for where, names in lacking.items()
        if names
    ]
