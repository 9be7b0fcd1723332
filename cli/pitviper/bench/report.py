"""One HTML page that needs no other file and runs no script. It is built as a tree, so names stay text."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files

from lxml import etree
from lxml.builder import E
from lxml.etree import _Element as Element

from pitviper.bench import tables
from pitviper.bench.measures import RECALLS
from pitviper.bench.plots import plot, swatch
from pitviper.bench.results import Results, Round
from pitviper.printable import printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_MEANINGS = {
    "mAP": "Mean average precision. A relevant image that is not returned has a precision of 0.",
    "P@20, P@50, P@R": "Precision in the top 20, the top 50, and the top R, where R images are relevant.",
    "nDCG@20": "Normalised discounted cumulative gain, the one measure that tells grades apart.",
    "first": "The mean rank of the first relevant image. Lower is better.",
    "NAR": "Normalised average rank of the relevant images: 0 is perfect, and about 0.5 is chance.",
    "ms, p95 ms": "The median and 95th percentile of the time for one screen of results, at the client.",
    "*, ±, p": "A paired t-test against the first system, over the queries: * is p < 0.05 after Holm's "
    "correction, and ± gives the 95% interval.",
    "Feedback": "Simulated from the judgments. Marks add up over the rounds. Marked images stay in the "
    "ranking, so part of the gain is from images already seen. Examples are left out of their answer.",
}


def html_report(results: Results) -> bytes:
    collections = ", ".join(dict.fromkeys(system.collection for system in results.systems))
    title = printable(f"Benchmark of {collections}")
    head = E.head(
        E.meta(charset="utf-8"),
        E.meta({"http-equiv": "Content-Security-Policy"}, content=_POLICY),
        E.meta(name="viewport", content="width=device-width, initial-scale=1"),
        E.title(title),
        E.style(files("pitviper.bench").joinpath("report.css").read_text()),
    )
    body = E.body(
        E.h1(title),
        E.p(printable(tables.method(results))),
        *(E.p({"class": "notice"}, printable(notice)) for notice in results.notices),
        _systems(results),
        E.h2("Precision and recall"),
        E.div({"class": "plots"}, *_plots(results)),
        *_measures(results),
        *_judges(results),
        _queries(results),
        E.h2("What the figures mean"),
        E.dl(*(part for term, meaning in _MEANINGS.items() for part in (E.dt(term), E.dd(meaning)))),
        E.footer(f"Pitviper {results.version}, {results.time}"),
    )
    return etree.tostring(
        E.html(head, body, lang="en"), method="html", encoding="utf-8", doctype="<!DOCTYPE html>"
    )


def _systems(results: Results) -> Element:
    rows = ([s.server, s.collection, f"{s.images:,}", f"{s.failed_steps:,}"] for s in results.systems)
    return _table(["system", "server", "collection", "images", "failed steps"], _labelled(results, rows))


def _plots(results: Results) -> Iterator[Element]:
    labels = [printable(system.label) for system in results.systems]
    recalls = ["" if n % 2 else f"{recall:.1f}" for n, recall in enumerate(RECALLS)]
    for turn, rounds in enumerate(_by_round(results)):
        curves = list(zip(labels, (each.precision_by_recall for each in rounds), strict=True))
        yield E.figure(E.figcaption(tables.round_title(turn)), plot("Recall", recalls, "Precision", curves))
    if results.protocol.rounds:
        means = ([each.means["average_precision"] for each in system.rounds] for system in results.systems)
        turns = [str(turn) for turn in range(results.protocol.rounds + 1)]
        gains = plot("Rounds of feedback", turns, "mAP", list(zip(labels, means, strict=True)))
        yield E.figure(E.figcaption("What feedback gains"), gains)


def _measures(results: Results) -> Iterator[Element]:
    for turn, rounds in enumerate(_by_round(results)):
        yield E.h2(tables.round_title(turn))
        rows = (tables.cells(results, each) for each in rounds)
        yield _table(["system", *tables.headings(results)], _labelled(results, rows))


def _judges(results: Results) -> Iterator[Element]:
    if len(results.judges) > 1:
        yield E.h2("mAP for each judge, round by round")
        rows = (
            [_course(each.judges[judge] for each in system.rounds) for judge in results.judges]
            for system in results.systems
        )
        yield _table(["system", *results.judges], _labelled(results, rows))


def _queries(results: Results) -> Element:
    first = results.systems[0].rounds[0].queries
    rows = (
        (E.th(printable(query)), [_course(r.queries[query] for r in s.rounds) for s in results.systems])
        for query in sorted(first, key=lambda query: first[query]["average_precision"])
    )
    table = _table(["query", *(system.label for system in results.systems)], rows)
    return E.details(E.summary("Average precision of each query, round by round, hardest first"), table)


def _course(rounds: Iterable[dict[str, float]]) -> str:
    return " → ".join(f"{scores['average_precision']:.3f}" for scores in rounds)


def _by_round(results: Results) -> Iterator[Sequence[Round]]:
    return zip(*(system.rounds for system in results.systems), strict=True)


def _labelled(results: Results, rows: Iterable[list[str]]) -> Iterator[tuple[Element, list[str]]]:
    for number, (system, row) in enumerate(zip(results.systems, rows, strict=True)):
        yield E.th(swatch(number), printable(system.label)), row


def _table(headings: Sequence[str], rows: Iterable[tuple[Element, list[str]]]) -> Element:
    head = E.thead(E.tr(*(E.th(printable(heading)) for heading in headings)))
    body = E.tbody(*(E.tr(first, *(E.td(printable(text)) for text in row)) for first, row in rows))
    return E.div({"class": "table"}, E.table(head, body))
