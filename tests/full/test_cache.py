import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pitviper.errors import Unavailable
from pitviper.index import cache
from pitviper.index.arrays import encode_arrays
from pitviper.index.store import Store
from tests.support.indexing import NAME, assert_sound, index, speckles
from tests.support.processes import wait_for

SIZE = 100_000
READER = """
import sys
from pathlib import Path
from pitviper.index.arrays import encode_arrays
from pitviper.index.store import Store, StoreAddress, StoredFile
_, url, cache, name, size, checksum = sys.argv
Store(StoreAddress(url, Path(cache))).read_arrays("photos", StoredFile(name, int(size), checksum))
"""


@pytest.fixture
def files(proxy, s3_store):
    """File n is full of n."""
    return [s3_store.write(NAME, "test", encode_arrays({"a": np.full(SIZE, n, np.uint8)})) for n in range(5)]


def read(store, file):
    (value,) = np.unique(store.read_arrays(NAME, file)["a"])
    return value


def copies(store):
    return {path.name: path for path in (store.address.cache / "copies").iterdir()}


def start_reader(store, file):
    arguments = store.address, store.address.cache, file.name, file.size, file.checksum
    return subprocess.Popen([sys.executable, "-c", READER, *map(str, arguments)])


def hold_replies(proxy):
    release = threading.Event()
    proxy.status_for = lambda verb, path, status: release.wait(60) and status
    return release


def test_threads_and_processes_fetch_a_file_once_between_them(files, proxy, s3_store):
    release = hold_replies(proxy)
    reader = start_reader(s3_store, files[3])
    wait_for(lambda: proxy.count("GET"))
    with ThreadPoolExecutor(8) as threads:
        values = threads.map(read, [s3_store] * 8, [files[3]] * 8)
        release.set()
        assert (list(values), reader.wait(), proxy.count("GET")) == ([3] * 8, 0, 1)
    proxy.requests.clear()
    assert (read(Store(s3_store.address), files[3]), proxy.requests) == (3, [])


@pytest.mark.parametrize("stop", ["kill", "freeze"])
def test_a_process_that_stops_in_mid_download_holds_nobody_up(files, proxy, s3_store, monkeypatch, stop):
    monkeypatch.setattr(cache, "STALLED_SECONDS", 0.1)
    release = hold_replies(proxy)
    with start_reader(s3_store, files[2]) as reader:
        try:
            wait_for(lambda: proxy.count("GET"))
            reader.send_signal(signal.SIGKILL if stop == "kill" else signal.SIGSTOP)
            release.set()
            assert (read(s3_store, files[2]), copies(s3_store).keys()) == (2, {files[2].name})
        finally:
            reader.kill()


def test_the_least_recently_used_copy_goes_and_frees_its_room(files, s3_store):
    address = replace(s3_store.address, cache_bytes=3 * files[0].size)
    store = Store(address)
    assert [read(store, file) for file in files[:3]] == [0, 1, 2]
    (address.cache / "copies/notes.txt").write_text("mine")
    read(Store(address), files[0])
    read(store, files[3])
    assert copies(store).keys() == {files[0].name, files[2].name, files[3].name, "notes.txt"}
    assert files[1].name not in Path("/proc/self/maps").read_text()


def test_many_readers_of_a_tiny_cache_all_get_the_right_content(files, s3_store):
    address = replace(s3_store.address, cache_bytes=files[0].size)
    stores, numbers = [Store(address), Store(address)] * 50, np.random.default_rng(0).integers(0, 5, 100)
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(read, stores, [files[n] for n in numbers])) == list(numbers)
    with pytest.raises(Unavailable, match="--cache-size"):
        read(Store(replace(address, cache=address.cache / "other", cache_bytes=SIZE)), files[0])


def test_a_damaged_copy_is_fetched_again(files, proxy, s3_store):
    read(s3_store, files[1])
    path = copies(s3_store)[files[1].name]
    with path.open("r+b") as copy:
        copy.seek(SIZE // 2)
        copy.write(b"rot")
    os.utime(path, (0, 0))
    assert (read(s3_store, files[1]), read(Store(s3_store.address), files[1])) == (1, 1)
    assert proxy.count("GET") == 2


def test_a_few_ranges_are_read_alone_and_many_from_a_copy(proxy, s3_store):
    file = s3_store.write(NAME, "thumbnails", [bytes(range(256)) * (20 << 10)])
    assert (s3_store.read_range(NAME, file, 7, 2), s3_store.address.cache.exists()) == (b"\7\10", False)
    assert b"".join(s3_store.read_range(NAME, file, start, 1) for start in range(256)) == bytes(range(256))
    assert proxy.count("GET") == 5


def test_merging_and_checking_make_no_call_for_each_image(proxy, s3_store, photos):
    for number in range(6, 400):
        speckles(number, photos / f"b/{number}.bmp")
    index(s3_store, photos, features=["tiles"], segment_rows=200)
    proxy.requests.clear()
    index(s3_store, photos)
    assert_sound(s3_store)
    assert proxy.count("PUT", ".thumbnails") == 1
    assert len(proxy.requests) < 150
