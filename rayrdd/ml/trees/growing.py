"""Growing trees side by side, a level at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rayrdd.ml.linalg.values import Array
from rayrdd.ml.trees.chunks import Chunk, Chunks, Targets
from rayrdd.ml.trees.forest import LEAF, Branches, Forest
from rayrdd.ml.trees.histograms import Search
from rayrdd.ml.trees.rules import Rules
from rayrdd.ml.trees.splits import Splits


def labels(chunk: Chunk) -> Array:
    return chunk.block.labels


def grow(rules: Rules, chunks: Chunks, targets: Targets = labels) -> Forest:
    """Trees that test bins."""
    binning, impurity = rules.binning, rules.impurity
    random = np.random.default_rng(rules.seed % (1 << 64))
    nodes = trees = np.arange(rules.trees)
    none, categories = np.zeros(0, np.intp), np.zeros((0, binning.category_width), bool)
    branches = Branches(nodes, none, none, none.astype(binning.kind), none, categories)
    branches, gains, sums = _with_leaves(branches, rules.trees), np.zeros(rules.trees), None
    for _ in range(max(rules.max_depth, 1)):
        found = []
        for run, subsets in _passes(rules, len(nodes), random):
            known = None if sums is None else sums[nodes[run]]
            search = Search(rules, branches, nodes[run], trees[run], subsets, known)
            found += chunks.splits(search, targets)
        splits = Splits(*map(np.concatenate, zip(*found)))
        sums = splits.sums if sums is None else sums
        is_split = (splits.gains > 0) & (rules.max_depth > 0)
        splits, nodes = Splits(*(one[is_split] for one in splits)), nodes[is_split]
        gains[nodes] = splits.gains
        branches = _with_splits(branches, rules, nodes, splits)

        new = splits.sides.reshape(-1, sums.shape[1])
        is_mixed = np.abs(impurity.of(new.T)) >= impurity.pure
        nodes, trees = len(sums) + np.flatnonzero(is_mixed), trees[is_split].repeat(2)[is_mixed]
        sums, gains = np.concatenate([sums, new]), np.append(gains, np.zeros(len(new)))
        if not len(nodes):
            break
    assert sums is not None
    forest = Forest(
        **vars(branches),
        predictions=impurity.prediction(sums.T),
        weights=impurity.weight(sums.T),
        class_weights=impurity.class_weights(sums.T).T,
        impurities=impurity.of(sums.T),
        gains=gains,
    )
    return forest.pruned() if rules.prunes else forest


def _passes(
    rules: Rules, count: int, random: np.random.Generator
) -> Iterator[tuple[slice, Array | None]]:
    """Runs of a level's nodes whose histograms fit in memory, and the columns that each tries."""
    step = max(1, rules.pass_bytes // rules.node_bytes)
    for start in range(0, count, step):
        run = slice(start, min(start + step, count))
        yield run, None if rules.subset == rules.size else _subsets(rules, run.stop - start, random)


def _subsets(rules: Rules, count: int, random: np.random.Generator) -> Array:
    """Features without a column are drawn too, as in Spark. They become the blank column."""
    usable = len(rules.binning.features)
    drawn = (random.choice(rules.size, rules.subset, False, shuffle=False) for _ in range(count))
    own = [np.sort(one[one < usable]) for one in drawn]
    # Sparse bins need the blank column in every node.
    subsets = np.full((count, max(1, max(map(len, own)) + rules.binning.is_sparse)), usable)
    for subset, columns in zip(subsets, own):
        subset[: len(columns)] = columns
    return subsets


def _with_leaves(branches: Branches, count: int) -> Branches:
    def longer(array: Array, value: int = 0) -> Array:
        return np.concatenate([array, np.full(count, value, array.dtype)])

    return replace(
        branches,
        children=longer(branches.children, LEAF),
        features=longer(branches.features),
        thresholds=longer(branches.thresholds),
        arities=longer(branches.arities),
    )


def _with_splits(branches: Branches, rules: Rules, nodes: Array, splits: Splits) -> Branches:
    is_category = rules.binning.is_category[splits.columns]
    categories = np.concatenate([branches.categories, splits.categories[is_category]])
    grown = _with_leaves(replace(branches, categories=categories), 2 * len(nodes))
    grown.children[nodes] = len(branches.children) + 2 * np.arange(len(nodes))
    grown.features[nodes], grown.thresholds[nodes] = splits.columns, splits.bins
    grown.arities[nodes] = rules.binning.widths[splits.columns] * is_category
    return grown
