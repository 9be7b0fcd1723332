"""Workers behind real gRPC, in this process so that a test can make any call of theirs misbehave."""

import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from pitviper.coordinator.service import Coordinator
from pitviper.coordinator.workers import dispatch, quotas
from pitviper.coordinator.workers.cluster import Cluster
from pitviper.coordinator.workers.placement import Layout
from pitviper.errors import Overloaded, StoreError, Unavailable, Unreachable
from pitviper.index.manifest import publish_manifest, read_manifest
from pitviper.index.store import Store
from pitviper.proto import links, peers, server
from pitviper.proto.discovery import Discovery
from pitviper.proto.security import Security
from pitviper.proto.server import RoleServer
from pitviper.proto.v1 import coordinator_pb2 as wire
from pitviper.proto.v1 import worker_pb2
from pitviper.worker import holding
from pitviper.worker.service import Worker
from tests.support import corpus
from tests.support.corpus import NAME, local_coordinator, search
from tests.support.processes import wait_for

EXAMPLES = [(1, b"1.jpg"), (0.5, b"700.jpg"), (-1, b"1400.jpg")]


class Rig:
    """The name `workers` stands for every worker that is listed, as a headless service's does."""

    def __init__(self, store, stack):
        self.store, self._stack = store, stack
        self.listed, self.servers, self.stores, self.calls, self.faults = {}, {}, {}, [], {}
        self.workers = {}
        self.expected = search(local_coordinator(store), EXAMPLES, 40)

    def add(self, name, contract=None):
        self.stores[name] = Store(self.store.root)
        worker = self.workers[name] = Worker(self.stores[name], name)

        def score(request):
            self.calls.append((name, request))
            self.faults.get(name, lambda: None)()
            return worker.score(request)

        def hold(request):
            report = worker.hold(request)
            report.contract = contract or report.contract
            return report

        self.servers[name] = self._stack.enter_context(closing(RoleServer("127.0.0.1", 0, Security())))
        service = worker_pb2.DESCRIPTOR.services_by_name["Worker"]
        self.servers[name].start(service, {**worker.handlers, "Score": score, "Hold": hold})
        self.listed[name] = self.servers[name].port

    def start(self, *names, **layout):
        for name in names:
            self.add(name)
        cluster = Cluster(Layout(**{"rows_worth_a_call": 1} | layout))
        self.coordinator = Coordinator(Store(self.store.root), cluster, is_beside_workers=False)
        self._stack.enter_context(closing(self.coordinator))
        cluster.follow(Discovery(["workers"], 1), Security())
        self.coordinator.follow_store()
        self.settle(*names)

    def status(self):
        return self.coordinator.get_status(wire.StatusRequest())

    def settle(self, *names):
        def is_settled():
            status = self.status()
            shards = [shard for collection in status.collections for shard in collection.shards]
            up = {worker.name for worker in status.workers if not worker.fault}
            return (
                up == set(names) and shards and all(s.placed and set(s.placed) <= set(s.warm) for s in shards)
            )

        wait_for(is_settled)

    def answers(self):
        self.calls.clear()
        return search(self.coordinator, EXAMPLES, 40) == self.expected

    def rows_asked_of(self, *names):
        return sum(u.end_row - u.first_row for name, call in self.calls if name in names for u in call.units)


@pytest.fixture
def rig(store, monkeypatch):
    images = list(corpus.random_images(0, 1500).items())
    for start in range(0, 1500, 250):
        corpus.commit(store, dict(images[start : start + 250]))
    corpus.remove(store, [b"2.jpg", b"900.jpg"])
    monkeypatch.setattr(peers, "BEAT_SECONDS", 0.05)
    # These workers share the test's process, so a pause of it would have them all seem dead.
    monkeypatch.setattr(peers, "SILENCE_SECONDS", 60)
    monkeypatch.setattr(peers, "_LOOKUP_SECONDS", 0.05)
    # Nothing listens there, so a channel that obeyed it would fail.
    monkeypatch.setenv("grpc_proxy", "http://127.0.0.1:1")
    getaddrinfo = socket.getaddrinfo

    def resolve(host, *arguments, **options):
        if host != "workers":
            return getaddrinfo(host, *arguments, **options)
        return [(0, 0, 0, "", ("127.0.0.1", port)) for port in list(rig.listed.values())]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    with ExitStack() as stack:
        rig = Rig(store, stack)
        yield rig


def raising(error):
    def fail():
        raise error

    return fail


@pytest.mark.parametrize("shard_by", ["images", "features"])
@pytest.mark.parametrize("count", [1, 3, 7])
def test_exact_answers_are_identical_on_any_number_of_workers_sharded_either_way(rig, count, shard_by):
    rig.start(*"abcdefg"[:count], shard_by=shard_by)
    assert rig.answers()
    assert search(rig.coordinator, EXAMPLES, 10_000) == search(local_coordinator(rig.store), EXAMPLES, 10_000)


def loaded_groups(store):
    return [path for path in store.mapped._mappings if path.rpartition(".")[2] in corpus.KINDS]


def test_a_worker_loads_only_its_own_shards_and_the_coordinator_none(rig):
    rig.start("a", "b", "c", shard_by="features", replicas=1, homes={NAME: ["[bc]"]})
    assert rig.answers()
    a, b, c = (set(loaded_groups(rig.stores[name])) for name in "abc")
    assert (a, b & c, len(b | c)) == (set(), set(), 6 * len(corpus.KINDS))
    assert min(len(b), len(c)) > 3
    assert loaded_groups(rig.coordinator._generations._store) == []


def test_a_worker_lets_go_of_shards_that_have_moved_to_a_newcomer(rig, monkeypatch):
    monkeypatch.setattr(holding, "_FORGET_SECONDS", 0.5)
    rig.start("a", replicas=1, rows_worth_a_call=1500)
    assert len(loaded_groups(rig.stores["a"])) == 6 * len(corpus.KINDS)
    rig.add("b")
    half = 3 * len(corpus.KINDS)
    wait_for(lambda: len(loaded_groups(rig.stores["a"])) == half)
    assert (rig.answers(), len(loaded_groups(rig.stores["b"]))) == (True, half)


def test_workers_are_called_at_once(rig):
    rig.start("a", "b", "c", replicas=1)
    rig.faults = dict.fromkeys("abc", threading.Barrier(3, timeout=30).wait)
    assert rig.answers()


@pytest.mark.parametrize(
    "error", [Overloaded("full"), StoreError("its copy is damaged"), ZeroDivisionError()]
)
def test_only_what_a_failed_call_had_is_asked_again(rig, error, monkeypatch):
    monkeypatch.setattr(dispatch.Pace, "may_hedge", lambda _: False)
    rig.start("a", "b", "c")
    rig.faults["a"] = raising(error)
    assert rig.answers()
    assert (rig.rows_asked_of("a") > 0, rig.rows_asked_of("b", "c")) == (True, 1500)


@pytest.mark.parametrize("shard_by", ["images", "features"])
@pytest.mark.parametrize("slow", ["a", "b"])
def test_a_slow_worker_is_overtaken_by_a_warm_copy(rig, shard_by, slow):
    rig.start("a", "b", shard_by=shard_by)
    rig.faults[slow] = (done := threading.Event()).wait
    try:
        assert rig.answers()
        assert rig.rows_asked_of(slow)
    finally:
        done.set()


def test_a_piece_that_two_workers_answer_counts_once(rig, monkeypatch):
    monkeypatch.setattr(dispatch.Dispatch, "_has_other_copies", lambda *_: False)
    rig.start("a", "b", replicas=2)
    # The first calls wait until both have been hedged, and then all four replies race.
    rig.faults = dict.fromkeys("ab", threading.Barrier(4, timeout=30).wait)
    assert rig.answers()
    assert rig.rows_asked_of("a", "b") == 3000


def test_workers_that_were_asked_for_too_few_hits_are_asked_again(rig, monkeypatch):
    monkeypatch.setattr(dispatch.Pace, "may_hedge", lambda _: False)
    monkeypatch.setattr(quotas, "_SPARE", 0)
    monkeypatch.setattr(quotas, "_FIRST_ALLOWANCE", 0.1)
    rig.start("a", "b", "c")
    assert rig.answers()
    assert rig.rows_asked_of("a", "b", "c") == 3000


def test_a_slow_worker_is_awaited_where_no_other_has_its_shards(rig):
    rig.start("a", "b", replicas=1)
    rig.faults["a"] = lambda: threading.Event().wait(0.3)
    assert rig.answers()
    assert len(rig.calls) == 2


def test_a_query_that_outlasts_workers_is_given_to_no_more_than_two(rig, monkeypatch):
    rig.start(*"abcde", replicas=1, rows_worth_a_call=1500)
    monkeypatch.setattr(dispatch.Pace, "may_hedge", lambda _: False)
    monkeypatch.setattr(dispatch, "ATTEMPT_SECONDS", 1)
    rig.faults = dict.fromkeys("abcde", (done := threading.Event()).wait)
    try:
        with pytest.raises(Unreachable, match="did not answer in time"):
            rig.answers()
    finally:
        done.set()
    asked = [unit.segment for _, call in rig.calls for unit in call.units]
    assert max(map(asked.count, asked)) == 2


def test_workers_join_move_and_leave_while_queries_run(rig):
    rig.start("a", "b")
    stopping = threading.Event()

    def keep_asking():
        while not stopping.is_set():
            assert search(rig.coordinator, EXAMPLES, 40) == rig.expected

    with ThreadPoolExecutor(1) as threads:
        asking = threads.submit(keep_asking)
        try:
            for joining, leaving in (("c", "a"), ("b", "c")):
                old = rig.servers[leaving]
                if joining in rig.servers:
                    rig.servers[joining].close()
                rig.add(joining)
                rig.calls.clear()
                wait_for(lambda joining=joining: rig.rows_asked_of(joining) or asking.done())
                del rig.listed[leaving]
                old.close()
            wait_for(lambda: [worker.name for worker in rig.status().workers] == ["b"])
        finally:
            stopping.set()
        asking.result()


def test_a_worker_of_another_version_is_refused_by_name_and_the_rest_keep_serving(rig):
    rig.add("old", contract="0123")
    rig.start("a", "b")
    (refused,) = wait_for(lambda: [worker for worker in rig.status().workers if "version" in worker.fault])
    assert "old runs another version of Pitviper, whose contract is 0123" in refused.fault
    assert rig.answers()
    assert not rig.rows_asked_of("old")


def test_with_no_worker_a_query_fails_by_name(rig, monkeypatch):
    monkeypatch.setattr(dispatch, "VACANCY_SECONDS", 0.2)
    rig.start("a")
    rig.servers["a"].close()
    with pytest.raises(Unavailable, match="no worker is up"):
        rig.answers()


def test_a_full_worker_refuses_at_once(rig, monkeypatch):
    monkeypatch.setattr(server, "MOST_CALLS", 4)
    rig.start("a")
    assert rig.answers()
    rig.faults["a"] = (done := threading.Event()).wait
    with ThreadPoolExecutor(8) as threads:
        queries = [threads.submit(rig.answers) for _ in range(8)]
        wait_for(lambda: sum(query.done() for query in queries) >= 4)
        done.set()
    assert {type(query.exception()) for query in queries} == {Overloaded, type(None)}


def test_a_commit_is_searched_once_workers_have_it_and_a_damaged_one_is_named(rig):
    rig.start("a", "b")
    corpus.commit(rig.store, {b"new.jpg": corpus.random_images(1, 1)[b"0.jpg"]})
    wait_for(lambda: rig.status().collections[0].images == 1499)
    assert all(shard.warm for shard in rig.status().collections[0].shards)
    staged = Store(rig.store.root)
    create = staged.create_manifest

    def damage_and_create(*arguments):
        newest = max(rig.store.root.rglob("*.nibbles"), key=lambda path: path.stat().st_mtime_ns)
        newest.write_bytes(b"")
        create(*arguments)

    staged.create_manifest = damage_and_create
    damaged = corpus.commit(staged, {b"newer.jpg": corpus.random_images(2, 1)[b"0.jpg"]}).segments[-1]
    wait_for(lambda: rig.status().collections[0].images == 1500)
    with pytest.raises(StoreError, match=damaged.groups["nibbles"].name):
        rig.answers()


def test_a_store_that_goes_is_named_and_one_restored_from_a_backup_is_followed(rig, tmp_path):
    shutil.copytree(rig.store.root, tmp_path / "backup")
    corpus.remove(rig.store, [b"3.jpg"])
    rig.start("a")
    rig.store.root.rename(tmp_path / "lost")
    assert "does not exist" in wait_for(rig.coordinator.why_not_ready)
    assert "does not exist" in rig.status().faults[0]
    (tmp_path / "backup").rename(rig.store.root)
    wait_for(lambda: rig.status().collections[0].images == 1498 and not rig.coordinator.why_not_ready())
    assert rig.answers()


def test_a_shard_stays_ready_when_a_feature_is_removed(rig):
    rig.start("a")
    manifest = read_manifest(rig.store, NAME)
    groups = manifest.feature_set.groups
    features = manifest.feature_set.model_copy(update={"groups": {"bytes": groups["bytes"]}})
    segments = tuple(s.model_copy(update={"groups": {"bytes": s.groups["bytes"]}}) for s in manifest.segments)
    following = manifest.generation + 1
    publish_manifest(
        rig.store, NAME, manifest.changed(generation=following, feature_set=features, segments=segments)
    )
    wait_for(lambda: rig.status().collections[0].generation == following)
    wanted = rig.workers["a"]._holding._wanted
    wait_for(lambda: {(len(w.shard.files), w.is_held) for w in wanted.copy().values()} == {(2, True)})


def test_a_worker_stops_at_once_although_a_coordinator_keeps_a_call_open(rig, monkeypatch):
    monkeypatch.setattr(server, "DRAIN_SECONDS", 600)
    monkeypatch.setattr(links, "_OPEN_SECONDS", 600)
    rig.start("a")
    wait_for(lambda: rig.servers["a"]._health._watches)
    (closing_it := threading.Thread(target=rig.servers["a"].close, daemon=True)).start()
    wait_for(lambda: not closing_it.is_alive())
