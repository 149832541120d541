"""From the merged histograms of some nodes to each one's best split.

Statistics here have the count of rows in their first row, and the impurity's sums in the rest. Of
equally good splits the first wins, by feature and then by bin, as in Spark.
"""

from typing import NamedTuple

import numpy as np

from rayrdd.ml.linalg.values import Array
from rayrdd.ml.trees.histograms import Search
from rayrdd.ml.trees.impurities import ratio
from rayrdd.ml.trees.rules import Rules

_NUMBER, _ORDERED, _UNORDERED = _KINDS = range(3)


class Splits(NamedTuple):
    """An item for each node. Without a gain, only its `sums` mean anything."""

    sums: Array
    gains: Array
    columns: Array
    #: The last bin that goes left.
    bins: Array
    #: As `Branches.categories`.
    categories: Array
    #: The sums of the left child and of the right.
    sides: Array


def best_splits(search: Search, piece: slice, histogram: Array) -> Splits:
    rules, binning, columns = search.rules, search.rules.binning, search.columns[piece]
    count, tried = columns.shape
    first = search.bounds[piece.start]
    starts, widths = (search.starts[piece] - first).ravel(), binning.widths[columns].ravel()
    if binning.is_sparse:
        histogram = _with_zeros(histogram, starts, search.origins[piece] - first)
    table = _statistics(rules, histogram)
    if search.sums is None:
        firsts = zip(starts[::tried], widths[::tried])
        sums = np.stack([_root_sums(table[1:, start : start + width]) for start, width in firsts])
    else:
        sums = search.sums[piece]
    impurities = rules.impurity.of(sums.T)

    # Columns of one kind and of like widths are searched together, in a padded array.
    kinds = binning.is_category[columns].ravel() * (1 + (widths <= rules.most_unordered))
    padded = np.where(kinds == _UNORDERED, widths, 1 << np.ceil(np.log2(widths)).astype(np.intp))
    groups = np.where(widths > 1, padded * len(_KINDS) + kinds, 0)
    gains, places = np.zeros(len(widths)), np.zeros(len(widths), np.intp)
    sides = np.zeros((2, len(table) - 1, len(widths)))
    members = []
    for group in np.flatnonzero(np.bincount(groups)[1:]) + 1:
        (width, kind), at = divmod(int(group), len(_KINDS)), np.flatnonzero(groups == group)
        steps, each = np.arange(width), np.arange(len(at))
        bins = table.take(np.where(steps < widths[at, None], starts[at, None] + steps, -1), axis=1)
        left, right, is_new, order = _candidates(rules, kind, bins)
        all_gains = _gains(rules, impurities[at // tried], left, right, is_new)
        places[at] = best = all_gains.argmax(axis=1)
        gains[at], sides[:, :, at] = (
            all_gains[each, best],
            (left[1:, each, best], right[1:, each, best]),
        )
        if kind == _UNORDERED:
            members.append((at, _subsets(width)[best]))
        elif kind == _ORDERED:
            members.append((at, order.argsort(axis=1) <= best[:, None]))

    won = gains.reshape(count, tried).argmax(axis=1) + np.arange(count) * tried
    chosen = columns[np.divmod(won, tried)]
    categories = _categories(members, won, widths[won], binning.category_width)
    bins = places[won] - binning.zeros[chosen]
    return Splits(sums, gains[won], chosen, bins, categories, sides[:, :, won].transpose(2, 0, 1))


def _with_zeros(histogram: Array, starts: Array, origins: Array) -> Array:
    """Sparse rows leave out their zeros, which are what a column lacks of the blank one's sums."""
    stored = np.add.reduceat(histogram, starts, axis=1).reshape(len(histogram), *origins.shape, -1)
    missing = stored[:, :, -1:] - stored
    histogram = histogram.copy()
    # Counts are exact, so where no row is missing the rest is only rounding.
    histogram[:, origins] += missing * (missing[..., :1] > 0)
    return histogram


def _statistics(rules: Rules, histogram: Array) -> Array:
    """A column for each cell, and an empty one after them to pad with."""
    sums = np.concatenate(histogram[:, :, int(rules.is_weighted) :].transpose(0, 2, 1))
    table = np.zeros((1 + len(sums), sums.shape[1] + 1))
    table[0, :-1], table[1:, :-1] = histogram[:, :, 0].sum(axis=0), sums
    return table


def _root_sums(bins: Array) -> Array:
    """Rounded as Spark's are, which adds up the two sides of its first candidate."""
    return np.asarray(bins[:, 0] + (bins.cumsum(axis=1)[:, -1] - bins[:, 0]))


def _candidates(rules: Rules, kind: int, bins: Array) -> tuple[Array, Array, Array, Array]:
    """Both sides of each column's splits, which differ from the one before, and the bins' order."""
    order = np.arange(bins.shape[2])
    if kind == _UNORDERED:
        left = bins @ _subsets(len(order)).T
        return left, bins.sum(axis=2, keepdims=True) - left, np.ones(left.shape[1:], bool), order
    if kind == _ORDERED:
        is_seen = rules.impurity.weight(bins[1:]) != 0
        order = np.where(is_seen, rules.impurity.rank(bins[1:]), np.inf).argsort(kind="stable")
        bins = np.take_along_axis(bins, order[None], axis=2)
    left = bins.cumsum(axis=2)
    return left, left[:, :, -1:] - left, bins[0] > 0, order


def _subsets(arity: int) -> Array:
    """Every way to put some categories on the left, with the last always on the right."""
    return np.asarray(np.arange(1, 1 << arity - 1)[:, None] >> np.arange(arity) & 1, bool)


def _gains(rules: Rules, impurities: Array, left: Array, right: Array, is_new: Array) -> Array:
    """0 for a split that is not allowed. In a deep tree most bins are empty, and are skipped."""
    at = np.flatnonzero(is_new & (np.minimum(left[0], right[0]) >= rules.min_rows))
    sides = [side[1:].reshape(len(side) - 1, -1).take(at, axis=1) for side in (left, right)]
    weights = list(map(rules.impurity.weight, sides))
    gains = impurities.take(at // is_new.shape[1])
    for side, weight in zip(sides, weights):
        gains -= ratio(weight, weights[0] + weights[1]) * rules.impurity.of(side)
    is_allowed = (np.minimum(*weights) >= rules.min_weight) & (gains >= rules.min_gain)
    all_gains = np.zeros(is_new.shape)
    all_gains.put(at, np.where(is_allowed, gains, 0))
    return all_gains


def _categories(
    members: list[tuple[Array, Array]], won: Array, arities: Array, width: int
) -> Array:
    """Whether each value goes right. As in Spark, unknown ones go with the greater number."""
    goes_left = np.zeros((len(won), width), bool)
    for at, on_left in members:
        nodes = np.flatnonzero(np.isin(won, at))
        goes_left[nodes, : on_left.shape[1]] = on_left[at.searchsorted(won[nodes]), :width]
    are_few = goes_left.sum(axis=1) <= arities // 2
    return np.where(np.arange(width) < arities[:, None], ~goes_left, are_few[:, None])
