"""What MRML and HTTP are both codecs over. They share its turns, so neither is a way round the other's."""

from dataclasses import dataclass, field

from pitviper.cores import CORES
from pitviper.gateway.accounts.access import Access
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.admission.turns import ROOM, Turns
from pitviper.gateway.curating.curator import Curator
from pitviper.gateway.options import SearchOptions
from pitviper.gateway.origins import Origins
from pitviper.gateway.pictures.locations import UrlsOf, urls_in
from pitviper.gateway.pictures.previews import Previews
from pitviper.gateway.pictures.sources import Outside
from pitviper.gateway.queries import Indexed, Query
from pitviper.gateway.records.keeper import Records
from pitviper.gateway.service import SearchService

_MANY_RESULTS = 1000


@dataclass
class Backend:
    service: SearchService
    """It sees everything. A request gets its own from `seen_by`."""
    access: Access
    records: Records
    origins: Origins
    outside: Outside
    curator: Curator
    previews: Previews = field(default_factory=Previews)
    quick_turns: Turns = field(default_factory=lambda: Turns(max(8, 2 * CORES)))
    slow_turns: Turns = field(default_factory=lambda: Turns(2 * CORES))
    # One page asks for many thumbnails at once, and each may wait for S3.
    picture_turns: Turns = field(default_factory=lambda: Turns(32, 2 * ROOM))
    # These wait for other servers, and would leave none for this one's own work.
    engine_turns: Turns = field(default_factory=lambda: Turns(32))
    relay_turns: Turns = field(default_factory=lambda: Turns(64))

    def turns_for(self, query: Query, options: SearchOptions) -> Turns:
        if self.service.waits_for_engines(query, options):
            return self.engine_turns
        # These take long, and many times the memory of their replies, so they queue apart.
        is_slow = options.top > _MANY_RESULTS or options.explain
        is_slow = is_slow or any(example.needs_decoding for example in query.examples)
        return self.slow_turns if is_slow else self.quick_turns

    def turns_for_picture(self, image: Indexed) -> Turns:
        return self.relay_turns if self.service.engine_of(image.collection) else self.picture_turns

    def urls_for(self, viewer: Viewer, collection: str, origin: str | None = None) -> UrlsOf:
        """Signed, unless anyone could fetch them."""
        is_protected = viewer.credential and collection not in viewer.published
        sign = self.access.signatures.signer(viewer.credential, collection) if is_protected else None
        return urls_in(origin or self.origins.url, collection, sign)
