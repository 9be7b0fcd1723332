from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitviper.errors import InvalidRequest
from pitviper.index.catalog import image_ids
from pitviper.index.rows import MAX_ROWS, pack_mask
from pitviper.index.store import Store
from pitviper.proto.hits import decode_hits
from pitviper.proto.v1.worker_pb2 import BlockMatch, File, GroupQuery, Rank, ScoreRequest, Unit
from pitviper.worker.scoring import score
from tests.support import corpus
from tests.support.corpus import KINDS, NAME
from tests.support.oracle import terms_of

ROWS = 1300


class Shard:
    def __init__(self, root, images):
        self.store, self.rows, self.ids = Store(root), list(images.values()), image_ids(list(images)).tolist()
        self._segment = corpus.commit(self.store, images).segments[0]

    def request(self, groups, top=10, **rows):
        files = {name: File(**asdict(file)) for name, file in self._segment.groups.items()}
        rows = {"end_row": len(self.rows)} | rows
        unit = Unit(segment=7, catalog=File(**asdict(self._segment.catalog)), groups=files, **rows)
        return ScoreRequest(collection=NAME, groups=groups, units=[unit], top=top)

    def hits(self, request):
        return decode_hits(score(self.store, request).hits, len(request.groups)).tolist()

    def obvious_hits(self, queries, rows):
        hits = []
        for row in map(int, rows):
            scores = [obvious_score(query, self.rows[row][query.name]) for query in queries]
            total = sum(query.multiplier * score for query, score in zip(queries, scores, strict=True))
            hits.append([total, self.ids[row], 7, row, *scores])
        return sorted(hits, key=lambda hit: (-hit[0], hit[1]))


@pytest.fixture(scope="module")
def shard(tmp_path_factory):
    return Shard(tmp_path_factory.mktemp("shard"), corpus.random_images(0, ROWS))


def random_query(name, chance, share=0.5):
    kind = KINDS[name]
    terms = np.flatnonzero(chance.random(kind.vocabulary_size) < share).astype(np.uint64)
    if kind.type == "blocks":
        terms = terms[terms % kind.values >= kind.first_value]
        weights = chance.integers(-(2**27), 2**27, len(terms), np.int32)
        match = {"blocks": {"positions": kind.positions, "values": kind.values}}
    else:
        weights = chance.integers(-3, 4, len(terms), np.int32)
        match = {
            "histogram": {"caps": chance.integers(0, 2**18, len(terms), np.int32).tobytes(), "shift": 12}
        }
    multiplier = int(chance.integers(1, 2**28))
    return GroupQuery(
        name=name, terms=terms.tobytes(), weights=weights.tobytes(), multiplier=multiplier, **match
    )


def obvious_score(query, row):
    terms, weights = (
        np.frombuffer(query.terms, np.uint64).tolist(),
        np.frombuffer(query.weights, np.int32).tolist(),
    )
    if query.HasField("blocks"):
        held = terms_of(KINDS[query.name], row)
        return sum(weight for term, weight in zip(terms, weights, strict=True) if term in held)
    caps = np.frombuffer(query.histogram.caps, np.int32).tolist()
    return sum(w * min(cap, row[term] << 12) for term, w, cap in zip(terms, weights, caps, strict=True))


@settings(max_examples=60)
@given(
    seed=st.integers(0, 1000),
    names=st.lists(st.sampled_from(list(KINDS)), unique=True),
    share=st.sampled_from([1, 0.3, 0.02, 0]),
    ends=st.lists(st.integers(0, ROWS) | st.sampled_from([0, 512, 1024, ROWS]), min_size=2, max_size=2).map(
        sorted
    ),
    top=st.sampled_from([1, 7, 2000]),
    masked=st.booleans(),
    by_candidates=st.booleans(),
)
def test_the_kernels_equal_the_obvious_scorer(shard, seed, names, share, ends, top, masked, by_candidates):
    chance = np.random.default_rng(seed)
    queries = [random_query(name, chance, share) for name in names]
    rows, unit = np.arange(*ends), {"first_row": ends[0], "end_row": ends[1]}
    if by_candidates:
        rows = chance.permutation(rows)[:50]
        unit["candidates"] = rows.astype(np.uint16).tobytes()
    if masked:
        excluded = chance.random(ROWS) < 0.4
        rows, unit["excluded"] = rows[~excluded[rows]], pack_mask(excluded).tobytes()
    assert shard.hits(shard.request(queries, top, **unit)) == shard.obvious_hits(queries, rows)[:top]


def test_a_second_pass_gives_the_first_ones_hits_other_scores(shard):
    first, again = (
        [random_query(name, np.random.default_rng(seed)) for name in names]
        for seed, names in enumerate([["bytes"], KINDS])
    )
    request = shard.request(first, top=40)
    request.again.extend(again)
    hits = decode_hits(score(shard.store, request).hits, len(again)).tolist()
    assert [hit[:4] for hit in hits] == [hit[:4] for hit in shard.obvious_hits(first, range(ROWS))[:40]]
    assert [hit[4:] for hit in hits] == [shard.obvious_hits(again, [hit[3]])[0][4:] for hit in hits]


def test_the_last_row_of_a_full_segment_is_reached(tmp_path):
    common, rare = (corpus.random_rows(np.random.default_rng(seed)) for seed in (1, 2))
    full = Shard(tmp_path, {b"%d" % row: rare if row == MAX_ROWS - 1 else common for row in range(MAX_ROWS)})
    queries = [random_query(name, np.random.default_rng(3), 1) for name in KINDS]
    last_rows = full.request(queries, first_row=MAX_ROWS - 3)
    assert full.hits(last_rows) == full.obvious_hits(queries, range(MAX_ROWS - 3, MAX_ROWS))


def test_pages_hold_each_tied_image_once(shard):
    queries = [random_query("nibbles", np.random.default_rng(1), 0.05)]
    request, paged = shard.request(queries, top=7, end_row=100), []
    while page := shard.hits(request):
        paged += page
        request.after.CopyFrom(Rank(total=page[-1][0], image_id=page[-1][1]))
    assert paged == shard.obvious_hits(queries, range(100))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda r: setattr(r, "top", 0),
        lambda r: setattr(r, "collection", ".."),
        lambda r: setattr(r.units[0].catalog, "name", "../manifests/x"),
        lambda r: setattr(r.units[0], "end_row", ROWS + 1),
        lambda r: setattr(r.units[0], "first_row", ROWS + 1),
        lambda r: setattr(r.units[0], "excluded", b"\0"),
        lambda r: setattr(r.units[0], "candidates", np.uint16(ROWS).tobytes()),
        lambda r: r.units[0].groups["bytes"].CopyFrom(r.units[0].groups["nibbles"]),
        lambda r: r.units[0].groups["shares"].CopyFrom(r.units[0].catalog),
        lambda r: setattr(r.groups[0], "name", "absent"),
        lambda r: setattr(r.groups[0], "terms", r.groups[0].terms[:-8] + b"\xff" * 8),
        lambda r: setattr(r.groups[2], "terms", r.groups[2].terms[:-8] + np.uint64(11).tobytes()),
        lambda r: setattr(r.groups[0], "weights", r.groups[0].weights[:-4]),
        lambda r: setattr(r.groups[0], "weights", b"odd"),
        lambda r: setattr(r.groups[2].histogram, "caps", b""),
        lambda r: r.groups[1].blocks.MergeFrom(BlockMatch(positions=10, values=13)),
        lambda r: r.groups[0].ClearField("kind"),
        lambda r: setattr(r.groups[0].words, "caps", r.groups[0].weights),
        lambda r: setattr(r.groups[0].length, "squares", bytes(8)),
        lambda r: setattr(r.groups[2].length, "unit", float("nan")),
    ],
)
def test_a_malformed_request_never_reaches_a_kernel(shard, spoil):
    request = shard.request([random_query(name, np.random.default_rng(0)) for name in KINDS])
    spoil(request)
    with pytest.raises(InvalidRequest):
        shard.hits(request)
