"""Connected and strongly connected components. Each is known by its least vertex."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from rayrdd.graph.programs.links import backwards, both_ways, flood, link, matrix_of
from rayrdd.graph.programs.network import (
    Array,
    Network,
    Parcel,
    Shard,
    Spread,
    distinct,
    joined,
    rounds,
    scrambled,
    selected,
)


def connected(network: Network, edges: Spread) -> Spread:
    """Grow a forest: hang roots under lesser neighbours, halve all paths, and lift the edges.

    Halving is what makes the number of rounds logarithmic, however long the graph's paths are.
    """
    parents = network.each(Shard.numbers)
    for _ in rounds("connected components"):
        stars = network.keep(network.each(_stars, edges))
        offers = network.deliver(lambda _, stars: stars, stars)
        hung = network.keep(network.each(_hang_roots, parents, offers))
        parents = network.keep(network.look_up(hung, hung))
        lifted = network.look_up(parents, network.each(lambda _, ends: np.stack(ends), stars))
        edges = network.keep(
            network.each(lambda _, ends: selected(tuple(ends), ends[0] != ends[1]), lifted)
        )
        if all(network.gather(_is_finished, edges, hung, parents)):
            break
    return parents


def least_within(network: Network, edges: Spread, *, hops: int) -> Spread:
    """For each vertex, the least one that is at most so many edges away, in any direction."""
    links = link(network, both_ways(network, edges))
    least = flood(network, links, network.each(lambda shard: shard.numbers()[None]), 0, hops)
    return network.each(lambda _, least: least[0], least)


def _stars(shard: Shard, edges: Parcel) -> Parcel:
    """Edges that connect what the shard's do, each from a vertex to the least that it can reach."""
    numbers, ends = distinct(np.stack(edges), shard.total)
    matrix = matrix_of(ends[0], ends[1], (len(numbers), len(numbers)))
    count, groups = csgraph.connected_components(matrix, directed=False)
    least = np.full(count, shard.total, np.int32)
    np.minimum.at(least, groups, numbers)
    return selected((numbers, least[groups]), numbers != least[groups])


def _hang_roots(shard: Shard, parents: Array, offers: Parcel) -> Array:
    numbers, lesser = selected(offers, parents[offers[0] - shard.start] == offers[0])
    np.minimum.at(parents, numbers - shard.start, lesser)
    return parents


def _is_finished(_: Shard, edges: Parcel, parents: Array, grandparents: Array) -> bool:
    return not len(edges[0]) and np.array_equal(parents, grandparents)


class _Sorting(NamedTuple):
    undecided: Parcel
    #: Edges that are known to lie within a component.
    inner: Parcel

    def after(self, may_be_inner: Array, is_sure: Array) -> "_Sorting":
        inner = joined([self.inner, selected(self.undecided, may_be_inner & is_sure)])
        return _Sorting(selected(self.undecided, may_be_inner & ~is_sure), inner)


def strongly_connected(network: Network, edges: Spread) -> Spread:
    """Drop the edges between components, and find what the others connect.

    Each vertex draws a lot. Two vertices of a component have the same least lot among their
    ancestors, and likewise among their descendants. If those two are one, it names the component.
    """
    state = network.each(lambda _, ends: _Sorting(ends, (ends[0][:0], ends[1][:0])), edges)
    for number in rounds("strongly connected components"):
        entered = network.deliver(_entered_elsewhere, state)
        state = network.keep(network.each(_decide_at_home, state, entered))
        if not any(network.gather(lambda _, state: len(state.undecided[0]), state)):
            break
        edges = network.each(lambda _, state: state.undecided, state)
        lots = [
            flood(network, link(network, way), network.each(partial(_lots, number)), toll=0)
            for way in (edges, backwards(network, edges))
        ]
        at_ends = network.look_up(
            network.each(lambda _, *lots: np.concatenate(lots).T, *lots),
            network.each(lambda _, ends: np.stack(ends), edges),
        )
        state = network.keep(network.each(_decide_by_lots, state, at_ends))
    return connected(network, network.each(lambda _, state: state.inner, state))


def _entered_elsewhere(shard: Shard, state: _Sorting) -> Parcel:
    targets = state.undecided[1]
    return distinct(targets[~shard.owns(targets)], shard.total)[:1]


def _decide_at_home(shard: Shard, state: _Sorting, entered: Parcel) -> _Sorting:
    """With one vertex standing for all other shards, any component without it is a true one."""
    outside, (src, dst) = shard.size, state.undecided
    src, dst = src - shard.start, np.where(shard.owns(dst), dst - shard.start, outside)
    ends = joined([(src, dst), (np.full_like(entered[0], outside), entered[0] - shard.start)])
    matrix = matrix_of(ends[0], ends[1], (outside + 1, outside + 1))
    groups = csgraph.connected_components(matrix, connection="strong")[1]
    return state.after(groups[src] == groups[dst], groups[src] != groups[outside])


def _lots(salt: int, shard: Shard) -> Array:
    return scrambled(shard.numbers(), salt)[None]


def _decide_by_lots(_: Shard, state: _Sorting, at_ends: Array) -> _Sorting:
    at_src, at_dst = at_ends
    return state.after((at_src == at_dst).all(axis=1), at_src[:, 0] == at_src[:, 1])
