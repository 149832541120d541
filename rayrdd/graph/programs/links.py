"""Edges as they stay in their senders' shards, and the two ways to send values along them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rayrdd.graph.programs.network import (
    Array,
    Network,
    Parcel,
    Shard,
    Spread,
    distinct,
    joined,
    rounds,
    selected,
)

UNREACHED = np.iinfo(np.int32).max


class Links(NamedTuple):
    #: The vertices that the shard's edges lead to, in order.
    targets: Array
    #: How many edges there are from each of the shard's vertices to each of `targets`.
    matrix: Any

    def degrees(self) -> Array:
        return np.asarray(self.matrix.sum(axis=1))


def link(network: Network, edges: Spread) -> Spread:
    """The `Links` of edges that are in the shards of their first ends."""
    return network.keep(network.each(_links, edges))


def backwards(network: Network, edges: Spread) -> Spread:
    return network.deliver(lambda _, ends: ends[::-1], edges)


def both_ways(network: Network, edges: Spread) -> Spread:
    """Each edge and its reverse, without loops."""
    proper = network.each(lambda _, ends: selected(ends, ends[0] != ends[1]), edges)
    return network.each(lambda _, *both: joined(both), proper, backwards(network, proper))


def of_targets(network: Network, values: Spread, links: Spread) -> Spread:
    """The entries in `values` of each shard's targets."""
    return network.look_up(values, network.each(lambda _, links: links.targets, links))


def send_sums(network: Network, links: Spread, values: Spread) -> Spread:
    """For each vertex, the sum of the rows of `values` that its edges bring. Zeros stay home."""
    return network.each(added_up, network.send(_sums, links, values))


def added_up(shard: Shard, inbox: Iterable[Parcel]) -> Array:
    """The total for each vertex, from parcels that each name a vertex at most once."""
    total = None
    for numbers, amounts in inbox:
        if total is None:
            total = np.zeros((shard.size, *amounts.shape[1:]), amounts.dtype)
        total[numbers - shard.start] += amounts
    assert total is not None
    return total


def flood(
    network: Network, links: Spread, values: Spread, toll: int, limit: int | None = None
) -> Spread:
    """Lower each vertex's value to the least that reaches it, for a `toll` on every edge.

    `values` has a row for each of several floods. Only a value that has just fallen is sent on.
    """
    state = network.keep(network.each(_flood_from, values))
    for _ in rounds("flood", limit):
        offers = network.send(partial(_offer, toll), links, state)
        state = network.keep(network.each(_accept, state, offers))
        if not any(network.gather(lambda _, state: bool(state.fallen), state)):
            break
    return network.each(lambda _, state: state.values, state)


def matrix_of(rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
    """A sparse matrix of how often each pair occurs."""
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def rows_of(matrix: Any) -> Array:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def _links(shard: Shard, edges: Parcel) -> Links:
    targets, places = distinct(edges[1], shard.total)
    return Links(targets, matrix_of(edges[0] - shard.start, places, (shard.size, len(targets))))


def _sums(shard: Shard, links: Links, values: Array) -> list[Parcel]:
    senders = np.flatnonzero(values.any(axis=1))
    if 2 * len(senders) > shard.size:  # Picking out the senders' edges would take longer.
        return shard.post(links.targets, links.matrix.T @ values)
    sums = links.matrix[senders].T @ values[senders]
    return shard.post(*selected((links.targets, sums), sums.any(axis=1)))


class _Flood(NamedTuple):
    values: Array
    #: For each row that has any, the places whose values have yet to be sent.
    fallen: dict[int, Array]


def _flood_from(_: Shard, values: Array) -> _Flood:
    return _Flood(values, {row: np.flatnonzero(one < UNREACHED) for row, one in enumerate(values)})


def _offer(toll: int, shard: Shard, links: Links, state: _Flood) -> list[dict[int, Parcel]]:
    outboxes: list[dict[int, Parcel]] = [{} for _ in range(shard.width)]
    bounds = links.matrix.indptr
    for row, senders in state.fallen.items():
        stops = bounds[senders + 1]
        counts = stops - bounds[senders]
        entries = (stops - counts.cumsum()).repeat(counts)
        places = links.matrix.indices[entries + np.arange(len(entries))]
        offers = (state.values[row, senders] + toll).repeat(counts)
        if len(places) > len(links.targets):
            least = np.full(len(links.targets), UNREACHED, np.int32)
            np.minimum.at(least, places, offers)
            places = np.flatnonzero(least < UNREACHED)
            offers = least[places]
        for outbox, parcel in zip(outboxes, shard.post(links.targets[places], offers)):
            outbox[row] = parcel
    return outboxes


def _accept(shard: Shard, state: _Flood, inbox: Iterable[dict[int, Parcel]]) -> _Flood:
    fallen = defaultdict(list)
    for message in inbox:
        for row, (numbers, offers) in message.items():
            values, places = state.values[row], numbers - shard.start
            is_better = offers < values[places]
            if len(places := places[is_better]):
                np.minimum.at(values, places, offers[is_better])
                fallen[row].append(places)
    return _Flood(
        state.values,
        {row: distinct(np.concatenate(some), shard.size)[0] for row, some in fallen.items()},
    )
