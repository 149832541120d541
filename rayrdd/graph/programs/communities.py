"""Label propagation.

If all vertices moved at once, two sides of a graph could swap labels for ever. So they move in a
few turns, which are drawn anew for each iteration, and only for more votes than they have.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rayrdd.graph.programs.links import Links, both_ways, link, of_targets, rows_of
from rayrdd.graph.programs.network import Array, Network, Parcel, Shard, Spread, rounds, scrambled

_TURNS = 4
# A vertex with few neighbours is less often a bridge, so its vote is worth up to this much more.
_TIE_BREAK = 2.0**-28


class _Labels(NamedTuple):
    own: Array
    of_targets: Array
    has_moved: Array
    #: Whether any vertex has wanted to move in this iteration.
    is_restless: bool = False


def propagate_labels(network: Network, edges: Spread, *, iterations: int) -> Spread:
    links = link(network, both_ways(network, edges))
    degrees = of_targets(network, network.each(lambda _, links: links.degrees(), links), links)
    weights = network.keep(network.each(lambda _, degrees: 1 + _TIE_BREAK / degrees, degrees))
    asked = network.send(lambda shard, links: shard.post(links.targets), links)
    followed = network.keep(network.each(lambda _, asked: [some for (some,) in asked], asked))
    state = network.each(_own_labels, links)
    for iteration in rounds("label propagation", iterations):
        for turn in range(_TURNS):
            news = network.send(_news, state, followed)
            vote = partial(_vote, iteration, turn)
            state = network.keep(network.each(vote, state, news, links, weights))
        if not any(network.gather(lambda _, state: state.is_restless, state)):
            break
    return network.each(lambda _, state: state.own, state)


def _own_labels(shard: Shard, links: Links) -> _Labels:
    return _Labels(shard.numbers(), links.targets.copy(), np.zeros(shard.size, bool))


def _news(shard: Shard, state: _Labels, followed: Iterable[Array]) -> Iterable[Parcel]:
    for numbers in followed:
        moved = numbers[state.has_moved[numbers - shard.start]]
        yield moved, state.own[moved - shard.start]


def _vote(
    iteration: int,
    turn: int,
    shard: Shard,
    state: _Labels,
    news: Iterable[Parcel],
    links: Links,
    weights: Array,
) -> _Labels:
    for numbers, labels in news:
        state.of_targets[np.searchsorted(links.targets, numbers)] = labels
    has_turn = scrambled(shard.numbers(), iteration) % _TURNS == turn
    movers = np.flatnonzero(has_turn & (np.diff(links.matrix.indptr) > 0))
    near = links.matrix[movers]
    heard = state.of_targets[near.indices]
    entries = near.data * weights[near.indices], heard, near.indptr
    votes = csr_array(entries, shape=(len(movers), shard.total), copy=True)
    choices, wants_to_move = _count(votes, state.own[movers], iteration)
    # Of two neighbours with the same turn, only the greater may follow the other.
    rows = rows_of(near)
    is_steady = (scrambled(links.targets, iteration) % _TURNS != turn)[near.indices]
    is_steady |= links.targets[near.indices] < (movers + shard.start)[rows]
    may_move = np.bincount(rows[is_steady & (heard == choices[rows])], minlength=len(movers)) > 0
    has_moved = np.zeros(shard.size, bool)
    has_moved[movers] = wants_to_move & may_move
    state.own[has_moved] = choices[has_moved[movers]]
    is_restless = (turn > 0 and state.is_restless) or bool(wants_to_move.any())
    return _Labels(state.own, state.of_targets, has_moved, is_restless)


def _count(votes: Any, present: Array, salt: int) -> tuple[Array, Array]:
    """The winning label of each row, and whether it leads the `present` one by a whole vote."""
    votes.sum_duplicates()
    rows, starts, labels = rows_of(votes), votes.indptr[:-1], votes.indices
    most = np.maximum.reduceat(votes.data, starts)
    lots = np.where(votes.data == most[rows], scrambled(labels, ~salt), np.int64(2**31))
    winners = labels[lots == np.minimum.reduceat(lots, starts)[rows]]
    held = np.add.reduceat(votes.data * (labels == present[rows]), starts)
    return winners, most - held > 0.5
