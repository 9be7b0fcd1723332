"""Images as the indexer decides on them, and their assembly into segments, here or on another machine.

A draft is light. Its rows and thumbnail are wherever they were extracted, or in the collection.
"""

from typing import NamedTuple, Protocol

from pitviper.annotations.fields import Fields, Source, encode_annotations, searchable_text
from pitviper.features.groups import TextGroup, groups_of
from pitviper.index.catalog import SourceFile
from pitviper.index.manifest import FeatureSet
from pitviper.index.segment import IndexedImage, SegmentBuilder
from pitviper.index.snapshot import Place, Snapshot
from pitviper.index.store import Store
from pitviper.indexing.extraction import Extracted


class Findings(Protocol):
    """What the indexer needs to know of a picture that has been read."""

    @property
    def content_hash(self) -> bytes: ...

    @property
    def embedded(self) -> Fields: ...


class Draft[Found: Findings](NamedTuple):
    source: SourceFile
    annotations: dict[Source, Fields]
    found: Found | None
    twin: Place | None
    """The image of the base that has all which was not extracted."""


class DraftBuilder(SegmentBuilder):
    is_ready = True

    def __init__(self, store: Store, base: Snapshot | None, feature_set: FeatureSet) -> None:
        super().__init__(store, feature_set)
        self._base = base
        self._text_groups = [group for group in groups_of(feature_set.names) if isinstance(group, TextGroup)]

    def add_draft(self, draft: Draft[Extracted], upload: str = "") -> None:
        twin = self._base.image(draft.twin) if self._base and draft.twin else None
        content = draft.found or twin
        assert content
        text = searchable_text(draft.annotations)
        rows = {
            **(twin.rows if twin else {}),
            **content.rows,
            **{group.name: group.extract(text) for group in self._text_groups},
        }
        annotations = encode_annotations(draft.annotations)
        upload = upload or (twin.upload if twin else "")
        self.add(
            IndexedImage(draft.source, content.content_hash, rows, content.thumbnail, annotations, upload)
        )

    def start(self) -> None:
        """It is written when it is committed."""
