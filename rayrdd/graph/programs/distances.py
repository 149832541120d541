"""Counting edges along shortest paths."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.graph.programs.links import UNREACHED, backwards, both_ways, flood, link
from rayrdd.graph.programs.network import Array, Network, Parcel, Shard, Spread
from rayrdd_storage.vectors import offsets_of, to_arrow


def to_landmarks(
    network: Network, edges: Spread, *, landmarks: Sequence[int], ids: Any, is_directed: bool
) -> Spread:
    """For each vertex, a map from the `ids` of the landmarks that it reaches to their distances."""
    links = link(network, (backwards if is_directed else both_ways)(network, edges))
    starts = network.each(lambda shard: _zero_where(np.equal.outer(landmarks, shard.numbers())))
    return network.each(partial(_as_maps, ids), flood(network, links, starts, toll=1))


def path_layers(
    network: Network, edges: Spread, starts: Spread, ends: Spread, *, limit: int
) -> Spread:
    """Each vertex's place on the shortest paths from a start to an end, or -1 if it is on none."""

    def distances(edges: Spread, sources: Spread, limit: int) -> Spread:
        values = network.each(_zero_at, sources)
        return network.keep(flood(network, link(network, edges), values, 1, limit))

    ahead = distances(edges, starts, limit)
    length = min(network.gather(_nearest, ahead, ends))
    if length == UNREACHED:
        return network.each(lambda shard: np.full(shard.size, -1, np.int32))
    behind = distances(backwards(network, edges), ends, length)
    return network.each(lambda _, a, b: np.where(a == length - b, a, -1)[0], ahead, behind)


def _zero_where(is_source: Array) -> Array:
    return np.where(is_source, np.int32(0), np.int32(UNREACHED))


def _zero_at(shard: Shard, sources: Parcel) -> Array:
    return _zero_where(np.isin(shard.numbers(), sources[0])[None])


def _nearest(shard: Shard, distances: Array, ends: Parcel) -> int:
    return int(distances[0, ends[0] - shard.start].min(initial=UNREACHED))


def _as_maps(ids: Any, _: Shard, distances: Array) -> Any:
    is_reached = distances.T < UNREACHED
    offsets = to_arrow(offsets_of(is_reached.sum(axis=1)).astype(np.int32))
    keys = ids.take(to_arrow(np.nonzero(is_reached)[1]))
    return pa.MapArray.from_arrays(offsets, keys, to_arrow(distances.T[is_reached]))
