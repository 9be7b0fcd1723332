"""From pairs that fit to groups, each around a centre that all its members match."""

from concurrent.futures import Executor

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pitviper.duplicates.alignment import Warp
from pitviper.duplicates.candidates import NEIGHBOURS, Pairs, find_candidates
from pitviper.duplicates.matching import Matcher

_AT_ONCE, _GATHERED_AT_ONCE = 1024, 128
_ROUNDS = 4
_LAST_ROW = np.array([[0.0, 0, 1]])

Numbers = NDArray[np.int64]


class Links:
    """The pairs that fit, in both directions."""

    def __init__(self, count: int, pairs: Pairs, fits: NDArray[np.float64]) -> None:
        forth = np.concatenate([pairs.warps, np.broadcast_to(_LAST_ROW, (len(fits), 1, 3))], 1)
        sources = np.concatenate([pairs.first, pairs.second])
        order = sources.argsort(kind="stable")
        self.starts = sources[order].searchsorted(np.arange(count + 1))
        self.targets = np.concatenate([pairs.second, pairs.first])[order]
        self.warps = np.concatenate([forth, np.linalg.inv(forth)])[order]
        self.centrality = np.bincount(sources, np.tile(fits, 2), count)
        graph = coo_array((fits, (pairs.first, pairs.second)), (count, count))
        self.clusters: Numbers = connected_components(graph, directed=False)[1]

    def central_first(self) -> Numbers:
        """The linked pictures, cluster by cluster."""
        linked = np.flatnonzero(self.centrality)
        return linked[np.lexsort((-self.centrality[linked], self.clusters[linked]))]


def group(matcher: Matcher, threads: Executor) -> Numbers:
    """Each picture's centre, which is itself if it has no copy."""
    # Pictures with the same thumbnail are copies, even if they are too blank to align.
    _, distinct, twin_of = np.unique(matcher.sketches.checksum, return_index=True, return_inverse=True)
    links = _link(matcher, distinct, threads)
    centres = np.full(len(twin_of), -1)

    def gather_all(pictures: Numbers) -> None:
        for picture in pictures.tolist():
            if centres[picture] < 0:
                _gather(matcher, links, picture, centres)

    # No link joins two clusters, so threads with whole ones never meet.
    linked = links.central_first()
    clusters = links.clusters[linked]
    list(threads.map(gather_all, np.split(linked, clusters.searchsorted(clusters[::_GATHERED_AT_ONCE]))))
    labels: Numbers = np.where(centres < 0, np.arange(len(centres)), centres)[distinct[twin_of]]
    return labels


def _link(matcher: Matcher, pictures: Numbers, threads: Executor) -> Links:
    found: list[tuple[NDArray[np.generic], ...]] = []
    for _ in range(_ROUNDS):
        first, second, warps = find_candidates(matcher.sketches.coarse, pictures, threads)
        cuts = range(_AT_ONCE, len(first), _AT_ONCE)
        batches = map(
            Pairs, np.split(first, cuts), np.split(second, cuts), np.split(warps, cuts), strict=True
        )
        fits = np.concatenate(list(threads.map(matcher.fits, batches)))
        found.append(tuple(column[fits > 0] for column in (first, second, warps, fits)))
        *pairs, all_fits = map(np.concatenate, zip(*found, strict=True))
        links = Links(len(matcher.sketches.coarse), Pairs(*pairs), all_fits)
        # Very close copies fill each other's few places, so one of each such cluster looks further.
        linked = links.central_first()
        _, firsts, sizes = np.unique(links.clusters[linked], return_index=True, return_counts=True)
        crowded = linked[firsts[sizes > NEIGHBOURS]]
        if not 1 < len(crowded) < len(pictures):
            break
        pictures = crowded
    return links


def _gather(matcher: Matcher, links: Links, centre: int, centres: Numbers) -> None:
    """Follows the links from member to member, and tries each picture that they reach against the centre."""
    centres[centre], tried = centre, {centre}
    members: list[tuple[int, Warp]] = [(centre, np.eye(3))]
    for member, to_member in members:
        for link in range(links.starts[member], links.starts[member + 1]):
            picture = links.targets.item(link)
            if centres[picture] < 0 and picture not in tried:
                tried.add(picture)
                warp = links.warps[link] @ to_member
                pair = Pairs(np.array([centre]), np.array([picture]), warp[None, :2])
                if (member == centre or matcher.fits(pair)[0]) and matcher.confirms(
                    centre, picture, warp[:2]
                ):
                    centres[picture] = centre
                    members.append((picture, warp))
