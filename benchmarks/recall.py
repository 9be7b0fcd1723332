"""How much of the exact top 30 the default search finds, among 250,000 distinct images, over MRML."""

from collections.abc import Iterator
from itertools import product
from statistics import mean

from benchmarks.figure import Figure
from benchmarks.queries import TOP, Asker, feedback_marks, random_marks
from benchmarks.workspace import LARGE, Workspace
from tests.support.processes import Server

QUERIES = 100


def measure(workspace: Workspace) -> Iterator[Figure]:
    photos, drawings = workspace.derived(LARGE), workspace.derived_drawings(50_000)
    for label, folder, store, algorithms in (
        ("photos", photos, workspace.indexed(photos), ("adefault", "viper")),
        ("photos with objects", photos, workspace.with_objects(photos), ("adefault",)),
        ("50,000 drawings", drawings, workspace.with_objects(drawings), ("adefault", "viper")),
    ):
        with Server(store.root) as server:
            for algorithm, examples in product(algorithms, (1, 5, 20)):
                quick, exact = (Asker(server, folder.name, algorithm, exact=flag) for flag in (False, True))
                kinds = {"unrelated": random_marks(folder, QUERIES, examples)}
                if examples > 1:
                    kinds["from the results"] = feedback_marks(
                        quick, random_marks(folder, QUERIES, 1), examples
                    )
                for kind, marks in kinds.items():
                    # With its score, which must be the true one.
                    shares = [len(set(quick.ranking(m)) & set(exact.ranking(m))) / TOP for m in marks]
                    name = f"{label}, {algorithm}, {examples} {kind}"
                    yield Figure(name, mean(shares), f"the worst query has {min(shares):.2f}", at_least=0.99)
