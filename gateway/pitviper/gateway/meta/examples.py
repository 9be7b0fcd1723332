"""One query's examples, in the form that each engine can take and is allowed to see.

An engine always gets its own images, by the URLs that it gave. Any other picture leaves this gateway only as
the engine's `send` allows, and then without its name, its metadata or what lies outside its region.
"""

import io
from base64 import b64encode
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pitviper.errors import PitviperError, UnreadablePicture
from pitviper.features.cropping import WHOLE, written_region
from pitviper.gateway.meta.engine import Engine, RemoteCollection
from pitviper.gateway.meta.lanes import Call
from pitviper.gateway.meta.notices import Notices
from pitviper.gateway.meta.paths import Urls, shown_path
from pitviper.gateway.meta.settings import INDEXED, UPLOADS
from pitviper.gateway.pictures.decoders import Source
from pitviper.gateway.queries import Example, Indexed, Upload
from pitviper.mrml.client import Mark
from pitviper.printable import printable

if TYPE_CHECKING:
    from pitviper.gateway.meta.engines import Engines

MAX_CARRIED = 32
"""Pictures that one search carries to any one engine, this gateway included."""

Plan = Sequence[Mark | Example]
"""What is ready to be sent, and examples whose pictures are still to be carried."""


class _Remote(NamedTuple):
    engine: Engine
    urls: Urls


class Examples:
    """First plan for every engine, then `gather`, and only then take their examples."""

    def __init__(
        self,
        marked: Sequence[Example],
        engines: Engines,
        open_local: Callable[[Indexed], Source],
        notices: Notices,
    ) -> None:
        self._marked, self._notices = marked, notices
        self._link_to, self._open_local = engines.link_to, open_local
        self._remote: dict[Indexed | Upload, _Remote] = {
            picture: _Remote(engine, engines.paths.urls_of(picture))
            for picture, *_ in marked
            if isinstance(picture, Indexed) and (engine := engines.owner_of(picture.collection))
        }
        self._wanted: dict[Indexed | Upload, Call[bytes] | None] = {}
        # A picture's content, or the path of its file.
        self._contents: dict[Indexed | Upload, bytes] = {}
        self._files: dict[Indexed | Upload, bytes] = {}

    def plan_here(self) -> list[Example]:
        carried = self._carried([e for e in self._marked if e.picture in self._remote], "this server")
        return [e for e in self._marked if e.picture not in self._remote or e in carried]

    def plan_for(self, engine: Engine, collection: RemoteCollection) -> Plan:
        who = f"engine {engine.name!r}"
        routed = [self._routed(example, engine, collection) for example in self._marked]
        if withheld := routed.count(None):
            self._notices.add(f"{who} is not sent {withheld} of the examples, which are not its own")
        carried = self._carried([each for each in routed if isinstance(each, Example)], who)
        return [each for each in routed if each and (isinstance(each, Mark) or each in carried)]

    def gather(self) -> None:
        for picture, call in self._wanted.items():
            try:
                self._load(picture, call)
            except PitviperError as error:
                self._notices.add_failure(f"only its own engine can search by {_label(picture)}", error)

    def gathered(self, plan: Plan) -> Plan:
        return [
            each
            for each in plan
            if isinstance(each, Mark) or each.picture in self._contents or each.picture in self._files
        ]

    def here(self, plan: Sequence[Example]) -> list[Example]:
        return [
            e._replace(picture=Upload(_label(e.picture), self._source(e.picture)))
            if e.picture in self._remote
            else e
            for e in plan
            if e.picture not in self._remote or e.picture in self._contents
        ]

    def marks(self, plan: Plan, engine: Engine) -> list[Mark]:
        """Of a gathered plan. It decodes pictures, so it belongs in the engine's own lane."""
        return [each if isinstance(each, Mark) else self._as_data(each, engine) for each in plan]

    def _routed(
        self, example: Example, engine: Engine, collection: RemoteCollection
    ) -> Mark | Example | None:
        picture, relevance, region = example
        remote, sends = self._remote.get(picture), engine.settings.sends
        url = None
        # Engines that index the same pictures know them by the same URLs.
        if remote and remote.engine.identity_of(remote.urls.image) == engine.identity_of(remote.urls.image):
            url = remote.urls.image
        elif (UPLOADS if isinstance(picture, Upload) else INDEXED) in sends:
            if collection.is_pitviper:
                return example
            url = self._link_to(picture) if isinstance(picture, Indexed) else None
        if url is None:
            return None
        if region != WHOLE and collection.is_pitviper:
            return Mark(url, relevance, {"pv-region": written_region(region)})
        if region != WHOLE:
            self._notices.add(f"engine {engine.name!r} knows no regions, so it searches by whole pictures")
        return Mark(url, relevance)

    def _carried(self, examples: Sequence[Example], who: str) -> list[Example]:
        if len(examples) > MAX_CARRIED:
            self._notices.add(f"{who} searches by only {MAX_CARRIED} of the examples that are not its own")
        chosen = sorted(examples, key=lambda e: (e.relevance < 0, -abs(e.relevance)))[:MAX_CARRIED]
        for picture, *_ in chosen:
            if picture not in self._wanted:
                remote = self._remote.get(picture)
                self._wanted[picture] = remote.engine.relay.example(remote.urls) if remote else None
        return chosen

    def _load(self, picture: Indexed | Upload, call: Call[bytes] | None) -> None:
        if call:
            self._contents[picture] = call.result()
            return
        file = picture.file if isinstance(picture, Upload) else self._open_local(picture)
        if isinstance(file, bytes):
            self._files[picture] = file
        else:
            file.seek(0)
            self._contents[picture] = file.read()
            file.seek(0)

    def _source(self, picture: Indexed | Upload) -> Source:
        return self._files.get(picture) or io.BytesIO(self._contents[picture])

    def _as_data(self, example: Example, engine: Engine) -> Mark:
        try:
            jpeg = engine.relay.outgoing(self._source(example.picture), example.region)
        except UnreadablePicture as error:
            raise UnreadablePicture(f"cannot read {_label(example.picture)}: {error}") from error
        return Mark(f"data:image/jpeg;base64,{b64encode(jpeg).decode()}", example.relevance)


def _label(picture: Indexed | Upload) -> str:
    return picture.label if isinstance(picture, Upload) else repr(printable(shown_path(picture.path)[:300]))
