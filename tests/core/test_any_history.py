"""After any changes to a folder, the collection answers as a fresh index of that folder does."""

import itertools
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from pitviper.index.merging import merge_segments
from pitviper.index.store import Store
from pitviper.indexing.removal import remove_images
from pitviper.proto.v1 import coordinator_pb2 as wire
from tests.support.corpus import local_coordinator
from tests.support.indexing import NAME, assert_sound, images_of, index, sidecar, speckles, unneeded_files

names = st.sampled_from([f"{folder}{number}.bmp" for folder in ("", "a/") for number in range(5)])
words = st.lists(st.sampled_from(["mill", "bridge", "sails", "canal"]), max_size=3)
segment_rows = st.integers(1, 8)


def answers(store, paths):
    coordinator = local_coordinator(store, workers=2)
    found = []
    for like, unlike in itertools.pairwise(["kept.bmp", *paths]):
        request = wire.SearchRequest(collections=[NAME], top=20, exact=True)
        for path, relevance in ((like, 1), (unlike, -1)):
            request.examples.add(
                relevance=relevance, indexed=wire.ImageName(collection=NAME, path=path.encode())
            )
        response = coordinator.search(request)
        found.append(list(zip(response.paths, response.scores, strict=True)))
    return found


class ChangingFolder(RuleBasedStateMachine):
    @initialize(first=st.lists(names, min_size=3, unique=True))
    def start(self, first):
        self.root = Path(tempfile.mkdtemp())
        self.folder, self.store = self.root / NAME, Store(self.root / "store")
        self.seeds, self.features = itertools.count(), ["tiles"]
        for name in ("kept.bmp", "a/kept.bmp", *first):
            self.add_or_change(name)
        index(self.store, self.folder, features=self.features, segment_rows=4)

    def teardown(self):
        if hasattr(self, "root"):
            self.compare(8)
            shutil.rmtree(self.root)

    @rule(name=names)
    def add_or_change(self, name):
        speckles(next(self.seeds), self.folder / name)

    @rule(old=names, new=names, keeps_old=st.booleans())
    def move_or_copy(self, old, new, keeps_old):
        if old != new and (self.folder / old).exists():
            (shutil.copy2 if keeps_old else shutil.move)(self.folder / old, self.folder / new)

    @rule(name=names)
    def delete(self, name):
        (self.folder / name).unlink(missing_ok=True)

    @rule(name=names, keywords=words)
    def annotate(self, name, keywords):
        sidecar(self.folder / f"{name}.xmp", *keywords, "x" * next(self.seeds))

    @rule(name=names, keywords=words)
    def show_on_a_page(self, name, keywords):
        padding = " " * 100 * next(self.seeds)
        (self.folder / "page.html").write_text(f'<img src="{name}" alt="{" ".join(keywords)}">{padding}')

    @rule(feature=st.sampled_from(["levels", "text"]))
    def ask_for(self, feature):
        self.features.append(feature)

    @rule(name=names)
    def remove(self, name):
        if name in images_of(self.store):
            remove_images(self.store, NAME, [name.encode()], grace=0)

    @rule(rows=segment_rows)
    def merge(self, rows):
        merge_segments(self.store, NAME, rows)

    @rule(rows=segment_rows)
    def compare(self, rows):
        options = {"features": self.features, "allow_mass_removal": True, "grace": 0}
        assert not index(self.store, self.folder, segment_rows=rows, **options).failed
        fresh = Store(Path(tempfile.mkdtemp(dir=self.root)))
        index(fresh, self.folder, **options)
        images = images_of(fresh)
        assert images_of(self.store) == images
        assert answers(self.store, images) == answers(fresh, images)
        assert_sound(self.store)
        assert not unneeded_files(self.store)


def test_exact_answers_equal_those_of_a_fresh_index(decoded):
    run_state_machine_as_test(ChangingFolder, settings=settings(max_examples=20, stateful_step_count=25))
