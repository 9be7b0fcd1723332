"""Each system's own session on its server, from opening to deletion."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from pitviper.bench.listing import Listing, list_images
from pitviper.bench.systems import System, labels_of
from pitviper.errors import InvalidRequest, NotFound, PitviperError
from pitviper.mrml.address import ServerAddress
from pitviper.mrml.client import DEFAULT_ALGORITHM, Algorithm, Collection, MrmlClient, Session

SESSION_NAME = "pitviper bench"


@dataclass(frozen=True)
class Engine:
    label: str
    system: System
    """With the names of the collection and the algorithm that the server chose."""
    session: Session
    listing: Listing


@contextmanager
def connected(systems: Sequence[System], seconds: float, notices: list[str]) -> Iterator[list[Engine]]:
    with ExitStack() as stack:
        chosen, sessions = [], []
        listings: list[Listing] = []
        listed: dict[tuple[ServerAddress, str], Listing] = {}
        for system in systems:
            session = MrmlClient(system.address, seconds).open_session(SESSION_NAME)
            stack.callback(_delete, session)
            collection = _collection(system, session.collections())
            offered = session.algorithms(collection.id)
            key = system.address, collection.id
            if key not in listed:
                session.configure(collection.id, _algorithm("", offered, collection))
                listed[key] = _listing(system, session, collection, notices)
                if listings:
                    listed[key].adopt_names(listings[0])
            algorithm = _algorithm(system.algorithm, offered, collection)
            session.configure(collection.id, algorithm, system.attributes)
            chosen.append(replace(system, collection=collection.name, algorithm=algorithm.id))
            sessions.append(session)
            listings.append(listed[key])
        yield [Engine(*each) for each in zip(labels_of(chosen), chosen, sessions, listings, strict=True)]


def _delete(session: Session) -> None:
    with suppress(PitviperError):
        session.delete()


def _collection(system: System, offered: Sequence[Collection]) -> Collection:
    by_id = [each for each in offered if system.collection in ("", each.id)]
    if found := by_id or [each for each in offered if each.name == system.collection]:
        return found[0]
    if not offered:
        raise NotFound(f"{system.address} offers no collection; if it has accounts, give USER:PASSWORD@HOST")
    names = ", ".join(each.name for each in offered[:20])
    raise NotFound(f"{system.address} has no collection {system.collection!r}; it has {names}")


def _algorithm(name: str, offered: Sequence[Algorithm], collection: Collection) -> Algorithm:
    own = [each for each in offered if each.collection in ("", collection.id)]
    wanted = name or DEFAULT_ALGORITHM
    if found := [each for each in (*own, *offered) if each.id == wanted] or ([] if name else own):
        return found[0]
    # A server also knows types that it does not list, such as GIFT's sub1.
    return Algorithm(wanted, wanted, wanted, collection.id)


def _listing(system: System, session: Session, collection: Collection, notices: list[str]) -> Listing:
    where = f"{collection.name} on {system.address}"
    try:
        listing = list_images(session, collection.images or None)
    except InvalidRequest as error:
        raise InvalidRequest(f"cannot list {where}: {error}") from None
    if collection.images and collection.images != len(listing.urls):
        notices.append(
            f"{where} is said to have {collection.images:,} images, but gave {len(listing.urls):,}"
        )
    return listing
