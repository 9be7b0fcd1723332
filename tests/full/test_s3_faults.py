"""S3 when it is down, slow, misconfigured, or loses a reply."""

import pytest

from pitviper.errors import InvalidRequest, StoreError, Unavailable
from pitviper.index import s3_client
from pitviper.index.address import StoreAddress
from pitviper.index.check import check_collection
from pitviper.index.garbage import collect_garbage
from pitviper.index.manifest import read_manifest
from pitviper.index.store import Store
from tests.support.indexing import NAME, assert_sound, counts, images_of, index, speckles
from tests.support.processes import run

FEATURES = ["tiles", "text"]


@pytest.mark.parametrize("status", [None, 500], ids=["hang-up", "error"])
def test_a_commit_whose_reply_is_lost_is_not_taken_for_a_lost_race(proxy, s3_store, photos, status):
    proxy.status_for = lambda verb, path, real: (
        status if (verb, real) == ("PUT", 200) and "/manifests/" in path else real
    )
    assert counts(index(s3_store, photos, features=FEATURES)) == (6, 0, 0, 0)
    assert (proxy.count("PUT", "/manifests/"), s3_store.latest_generation(NAME)) == (2, 1)
    assert_sound(s3_store)


def test_a_writer_learns_that_it_won_although_its_manifest_has_expired_since(proxy, s3_store):
    def expire_then_fail(verb, path, real):
        if verb != "PUT" or "/manifests/" not in path:
            return real
        proxy.status_for = lambda *request: request[-1]
        s3_store.expire_manifests(NAME, 1)
        return 500

    proxy.status_for = expire_then_fail
    s3_store.create_manifest(NAME, 1, b"mine")
    assert (proxy.count("PUT", "/manifests/"), s3_store.read_manifest(NAME, 1)) == (3, b"")


def test_a_commit_whose_outcome_cannot_be_learnt_keeps_its_files(proxy, s3_store, photos):
    proxy.status_for = lambda verb, path, real: 503 if verb == "PUT" and "/manifests/" in path else real
    with pytest.raises(Unavailable):
        index(s3_store, photos, features=FEATURES)
    assert_sound(s3_store)
    assert counts(index(s3_store, photos)) == (0, 6, 0, 0)


def test_a_server_that_ignores_the_condition_is_refused_before_anything_is_stored(proxy, s3_store, photos):
    proxy.status_for = lambda verb, path, real: 200 if real == 412 else real
    with pytest.raises(StoreError, match=f"{s3_store.address} ignores If-None-Match"):
        index(s3_store, photos, features=FEATURES)
    assert s3_store.medium.folders() == []


def test_while_s3_is_down_cached_files_are_read_and_all_else_is_unavailable(s3, s3_store, photos):
    index(s3_store, photos, features=FEATURES)
    manifest, images = read_manifest(s3_store, NAME), images_of(s3_store)
    segment = manifest.segments[0]
    speckles(9, photos / "new.bmp")
    s3.stop()
    restarted = Store(s3_store.address)
    assert len(restarted.read_arrays(NAME, segment.catalog)["ids"]) == 6
    assert images["a/0.bmp"].thumbnail in restarted.read_range(NAME, segment.thumbnails, 0, 10**6)
    for call in (
        restarted.collections,
        lambda: restarted.read_arrays(NAME, manifest.counts),
        lambda: read_manifest(s3_store, NAME, manifest.generation),
        lambda: check_collection(restarted, NAME),
        lambda: collect_garbage(s3_store, NAME, grace=0),
        lambda: index(s3_store, photos),
    ):
        with pytest.raises(Unavailable, match=r"^cannot use s3://\S+ at http://\S+: Connection refused$"):
            call()
    s3.start()
    assert counts(index(s3_store, photos)) == (1, 6, 0, 0)
    assert_sound(s3_store)


def test_a_frozen_server_meets_the_deadline(s3, s3_store, monkeypatch):
    monkeypatch.setattr(s3_client, "SILENCE_SECONDS", 0.2)
    (server,) = s3.daemon.family()
    server.suspend()
    try:
        with pytest.raises(Unavailable, match="does not answer in time"):
            Store(s3_store.address).collections()
    finally:
        server.resume()


def test_a_wrong_bucket_or_key_is_named_and_never_taken_for_an_empty_store(s3_url, monkeypatch):
    missing = run("collections", "--store", "s3://no-such-bucket/x")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    for finished, cause in ((missing, "NoSuchBucket"), (run("check", "--store", s3_url), "Signature")):
        assert (finished.returncode, finished.stderr.count("\n"), finished.stdout) == (1, 1, "")
        assert cause in finished.stderr


def test_bad_settings_are_named(s3_url, monkeypatch):
    with pytest.raises(InvalidRequest, match="set AWS_ACCESS_KEY_ID"):
        s3_client.require_credentials(s3_url, {"AWS_REGION": "eu-west-1"})
    monkeypatch.setenv("AWS_ENDPOINT_URL", "127.0.0.1:1")
    with pytest.raises(InvalidRequest, match="must be an http"):
        Store(StoreAddress(s3_url))
