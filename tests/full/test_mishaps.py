from pitviper.index.address import StoreAddress
from pitviper.index.store import Store
from tests.support import corpus
from tests.support.mishaps import Mishaps


def test_no_answer_is_wrong_and_none_fails_whatever_happens_to_one_part(s3, s3_url, database_url, tmp_path):
    store, images = (
        Store(StoreAddress(s3_url, tmp_path / "cache")),
        list(corpus.random_images(0, 2400).items()),
    )
    for start in range(0, 2400, 300):
        corpus.commit(store, dict(images[start : start + 300]))
    with Mishaps(store, corpus.NAME, s3, database_url) as mishaps:
        mishaps.run()
    assert len({attempt.mishap for attempt in mishaps.attempts}) == 11
    assert mishaps.right_answers[0] != mishaps.right_answers[1]
    assert (mishaps.wrong(), mishaps.failed()) == ([], [])
