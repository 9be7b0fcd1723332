"""100,000 images on S3, 2 replicas and steady load: the worst delay that each mishap adds."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.figure import Figure
from benchmarks.workspace import Workspace
from pitviper.index.address import StoreAddress
from pitviper.index.store import Store
from tests.support.mishaps import Mishaps
from tests.support.services import S3, Postgres

IMAGES = 100_000


def measure(workspace: Workspace) -> Iterator[Figure]:
    folder = workspace.derived(IMAGES)
    local = workspace.indexed(folder)
    with S3() as s3, Postgres() as postgres, tempfile.TemporaryDirectory(dir=workspace.work) as cache:
        for variable in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[variable]
        os.environ.update(s3.environment)
        store = Store(StoreAddress(s3.new_store(), Path(cache)))
        for path in sorted((local.root / folder.name).glob("*/*")):
            store.medium.create(str(path.relative_to(local.root)), [path.read_bytes()])
        with Mishaps(store, folder.name, s3, postgres.new_database()) as mishaps:
            mishaps.run()
    seconds = defaultdict(list)
    for attempt in mishaps.attempts:
        seconds[attempt.mishap].append(attempt.seconds)
    usual = median(attempt.seconds for attempt in mishaps.attempts)
    yield Figure(
        "wrong answers",
        len(mishaps.wrong()),
        f"of {len(mishaps.attempts):,}; median {usual * 1e3:.1f} ms",
        at_most=0,
    )
    yield Figure("failed queries", len(mishaps.failed()), at_most=0)
    for mishap, times in seconds.items():
        target = 250 if mishap == "a worker is frozen" else None
        yield Figure(
            f"{mishap}: worst added ms",
            round(1e3 * (max(times) - usual)),
            f"{len(times)} queries",
            at_most=target,
        )
