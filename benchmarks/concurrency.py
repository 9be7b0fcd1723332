"""200 MRML clients at once, each in its own session, beside 50 connections that stall."""

from collections.abc import Iterator

import numpy as np

from benchmarks.figure import Figure
from benchmarks.queries import image_urls
from benchmarks.workspace import Workspace
from tests.support.crowd import crowd
from tests.support.processes import Server

CLIENTS, STALLED, STEPS = 200, 50, 25


def measure(workspace: Workspace) -> Iterator[Figure]:
    folder = workspace.data / "corel1k"
    with Server(workspace.indexed(folder).root) as server:
        for stalled in (STALLED, 0):
            outcome = crowd(server, image_urls(folder), clients=CLIENTS, stalled=stalled, steps=STEPS)
            label, count = f"{CLIENTS} clients, {stalled} stalled", len(outcome.seconds)
            median, p99 = np.percentile(outcome.seconds, [50, 99]) * 1e3
            yield Figure(f"{label}: errors", len(outcome.errors), "".join(outcome.errors[:1]), at_most=0)
            yield Figure(f"{label}: crossed sessions", outcome.crossed, f"of {count:,} answers", at_most=0)
            yield Figure(f"{label}: queries a second", count / outcome.elapsed)
            yield Figure(f"{label}: p99 in ms", p99, f"median {median:.0f} ms")
