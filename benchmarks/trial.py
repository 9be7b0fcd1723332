"""Queries with rounds of feedback, on a collection whose folders are its classes."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pitviper.cli.searching import local_service
from pitviper.gateway.definitions import MAX_RESULTS
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.queries import Example, Indexed, Query
from pitviper.index.store import Store

MARKED = 20


def paths_in(folder: Path) -> list[bytes]:
    return sorted(bytes(path.relative_to(folder)) for path in folder.glob("*/*"))


class Trial:
    def __init__(self, store: Store, collection: str) -> None:
        self._service, self._name = local_service(store), collection
        everything = self._service.search(Query([collection]), SearchOptions(top=MAX_RESULTS)).results
        self._classes = defaultdict(set)
        for result in everything:
            self._classes[os.path.dirname(result.path)].add(result.path)

    def two_rounds(
        self, query: bytes, variant: Mapping[str, object], text: str = "", *, by_example: bool = True
    ) -> list[float]:
        """Average precisions."""
        return [each.mean() for each in islice(self.rounds(query, variant, text, by_example=by_example), 2)]

    def rounds(
        self, query: bytes, variant: Mapping[str, object], text: str = "", *, by_example: bool = True
    ) -> Iterator[NDArray[np.float64]]:
        """For each round, the precision at each relevant image in turn. One that is not returned has 0."""
        options = SearchOptions(algorithm="viper", top=MAX_RESULTS).changed(variant, {})
        wanted = self._classes[os.path.dirname(query)] - {query}
        marks = {query: 1} if by_example else {}
        while True:
            examples = [Example(Indexed(self._name, path), relevance) for path, relevance in marks.items()]
            results = self._service.search(Query([self._name], examples, text), options).results
            ranking = [result.path for result in results if result.path != query]
            ranks = np.flatnonzero([path in wanted for path in ranking]) + 1
            yield np.pad(np.arange(1, len(ranks) + 1) / ranks, (0, len(wanted) - len(ranks)))
            marks |= {path: 1 if path in wanted else -1 for path in ranking[:MARKED]}
