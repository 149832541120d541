"""Counting the triangles at each vertex."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rayrdd.graph.programs.links import Links, added_up, both_ways, link, of_targets, rows_of
from rayrdd.graph.programs.network import Array, Network, Parcel, Shard, Spread, distinct

# How many neighbours are compared at a time.
_BATCH_ENTRIES = 1 << 21


def count_triangles(network: Network, edges: Spread) -> Spread:
    """Each edge is kept by the end with fewer neighbours, which then finds the triangles on it.

    So no vertex keeps more than about the square root of the number of edges, even a hub.
    """
    simple = link(network, both_ways(network, edges))
    degrees = network.keep(network.each(lambda _, links: np.diff(links.matrix.indptr), simple))
    upward = network.each(_upward, simple, degrees, of_targets(network, degrees, simple))
    links = link(network, upward)
    asked = network.send(lambda shard, links: shard.post(links.targets), links)
    lists = network.send(_neighbour_lists, links, asked)
    return network.each(added_up, network.send(_intersect, links, lists))


def _upward(shard: Shard, links: Links, degrees: Array, their_degrees: Array) -> Parcel:
    rows, places = rows_of(links.matrix), links.matrix.indices
    src, dst = rows + shard.start, links.targets[places]
    ours, theirs = degrees[rows], their_degrees[places]
    is_upward = (ours < theirs) | ((ours == theirs) & (src < dst))
    return src[is_upward], dst[is_upward]


def _by_number(shard: Shard, links: Links) -> Any:
    """The matrix with a column for every vertex of the graph."""
    matrix = links.matrix
    entries = np.ones(matrix.nnz, bool), links.targets[matrix.indices], matrix.indptr
    return type(matrix)(entries, shape=(shard.size, shard.total))


def _neighbour_lists(shard: Shard, links: Links, asked: Iterable[Parcel]) -> Iterable[Any]:
    own = _by_number(shard, links)
    return (own[numbers - shard.start] for (numbers,) in asked)


def _intersect(shard: Shard, links: Links, lists: Iterable[Any]) -> list[Parcel]:
    """One shard's lists at a time, since all of them together may be most of the graph."""
    own, rows, places = _by_number(shard, links), rows_of(links.matrix), links.matrix.indices
    numbers, at = distinct(np.concatenate([shard.numbers(), links.targets]), shard.total)
    of_own, of_target = at[: shard.size], at[shard.size :]
    counts = np.zeros(len(numbers), np.int64)
    first = 0
    for theirs in lists:
        is_theirs = (places >= first) & (places < first + theirs.shape[0])
        lows, middles = rows[is_theirs], places[is_theirs] - first
        work = np.cumsum(np.diff(own.indptr)[lows] + np.diff(theirs.indptr)[middles])
        cuts = np.flatnonzero(np.diff(work // _BATCH_ENTRIES)) + 1
        for low, middle in zip(np.split(lows, cuts), np.split(middles, cuts)):
            shared = own[low].multiply(theirs[middle])
            edge = rows_of(shared)
            highs = np.searchsorted(numbers, shared.indices)
            for corners in (of_own[low[edge]], of_target[middle[edge] + first], highs):
                np.add.at(counts, corners, 1)
        first += theirs.shape[0]
    return shard.post(numbers[counts > 0], counts[counts > 0])
