"""PageRank, with a column of ranks for each source."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.graph.programs.links import link, send_sums
from rayrdd.graph.programs.network import Array, Network, Shard, Spread, rounds
from rayrdd_storage.vectors import to_arrow


def page_rank(
    network: Network,
    edges: Spread,
    *,
    reset: float,
    sources: Sequence[int] | None,
    iterations: int | None,
    tolerance: float | None,
) -> Spread:
    """What reaches a sink is lost, and made up for at the end by scaling all of the ranks."""
    links = link(network, edges)
    shares = network.keep(
        network.each(lambda _, links: (1 - reset) / np.maximum(links.degrees(), 1)[:, None], links)
    )
    starts = network.each(partial(_starts, sources))

    def passed_on(amounts: Spread) -> Spread:
        return send_sums(network, links, network.each(lambda _, a, b: a * b, amounts, shares))

    if tolerance is None:
        ranks = starts
        for _ in rounds("PageRank", iterations):
            ranks = network.keep(
                network.each(lambda _, start, got: reset * start + got, starts, passed_on(ranks))
            )
    else:
        first = 1 if sources else reset
        state = network.each(
            lambda shard, start: _gain(tolerance, shard, (0,), first * start), starts
        )
        for _ in rounds("PageRank"):
            got = passed_on(network.each(lambda _, state: state[1], state))
            state = network.keep(network.each(partial(_gain, tolerance), state, got))
            if not any(network.gather(lambda _, state: state[1].any(), state)):
                break
        ranks = network.each(lambda _, state: state[0], state)
    totals = sum(network.gather(lambda _, ranks: ranks.sum(axis=0), ranks))
    return network.each(partial(_scaled, totals, bool(sources)), ranks)


def _starts(sources: Sequence[int] | None, shard: Shard) -> Array:
    """Where a walk begins again."""
    if not sources:
        return np.ones((shard.size, 1))
    return np.equal.outer(shard.numbers(), sources).astype(float)


def _gain(tolerance: float, _: Shard, state: Sequence[Any], got: Array) -> tuple[Array, Array]:
    """The new ranks, and those of their changes that are large enough to pass on."""
    ranks = state[0] + got
    changes = ranks - state[0]
    return ranks, np.where(changes > tolerance, changes, 0)


def _scaled(totals: Any, is_personal: bool, shard: Shard, ranks: Array) -> Any:
    ranks = ranks * ((1 if is_personal else shard.total) / np.where(totals > 0, totals, 1))
    offsets = np.arange(shard.size + 1, dtype=np.int32) * ranks.shape[1]
    return pa.ListArray.from_arrays(to_arrow(offsets), to_arrow(ranks.ravel()))
