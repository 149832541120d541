"""Trees as flat arrays with an item for each node, and the way of rows through them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from rayrdd.ml.entries import Rows, dense
from rayrdd.ml.linalg.values import Array
from rayrdd_dataframe.data.java_numbers import java_double

LEAF = -1
# This many ways down a tree are followed at once, so that their arrays stay in a core's cache.
_WALKS = 1 << 14
_MOST_DENSIFIED = 1 << 21


@dataclass(frozen=True)
class Branches:
    """The shape of some trees, and the test at each inner node."""

    #: Each tree's first node.
    roots: Array
    #: The left child, which the right one follows, or `LEAF`.
    children: Array
    features: Array
    #: A greater number goes right.
    thresholds: Array
    #: How many values the feature has, where a node tests a category. Elsewhere it is 0.
    arities: Array
    #: A row for each such node, of whether each value goes right. The last is for unknown values.
    categories: Array

    def levels(self, roots: Array) -> Iterator[Array]:
        """The nodes at each depth below these."""
        while len(roots):
            yield roots
            lefts = self.children[roots]
            roots = (lefts[lefts != LEAF, None] + (0, 1)).ravel()

    @cached_property
    def depth(self) -> int:
        return sum(1 for _ in self.levels(self.roots)) - 1

    def leaves(self, rows: Rows, trees: slice = slice(None)) -> Iterator[Array]:
        """For one run of rows after another, the node that each tree gives each row."""
        roots = self.roots[trees]
        steps, columns, bounds = self._moves
        count = max(1, _WALKS // len(roots))
        if sparse.issparse(rows):
            used, columns = self._used_features
            rows, count = rows[:, used], min(count, max(1, _MOST_DENSIFIED // len(used)))
        for start in range(0, max(rows.shape[0], 1), count):
            run = dense(rows[start : start + count])
            values, offsets = run.ravel(), np.arange(len(run)) * run.shape[1]
            nodes = np.repeat(roots[:, None], len(run), axis=1)
            # No index is out of range, but `take` is quicker when it has none to report.
            for _ in range(self.depth):
                places = columns.take(nodes, mode="clip")
                places += offsets
                tested = values.take(places, mode="clip")
                goes_right = tested > bounds.take(nodes, mode="clip")
                if len(self.categories):
                    self._test_categories(nodes.ravel(), tested.ravel(), goes_right.ravel())
                nodes = steps.take(nodes, mode="clip")
                nodes += goes_right
            yield nodes

    def summed(self, rows: Rows, of_nodes: Array) -> Array:
        """For each row, the sum of what `of_nodes` has for its leaves."""
        return np.concatenate([of_nodes.take(run, axis=0).sum(axis=0) for run in self.leaves(rows)])

    @cached_property
    def _moves(self) -> tuple[Array, Array, Array]:
        """Each node's left child, feature and threshold. A leaf sends every row to itself."""
        is_leaf, kind = self.children == LEAF, self.thresholds.dtype
        highest = np.inf if kind == np.float64 else np.iinfo(kind).max
        return (
            np.where(is_leaf, np.arange(len(is_leaf)), self.children),
            np.where(is_leaf, 0, self.features),
            np.where(is_leaf, highest, self.thresholds),
        )

    @cached_property
    def _used_features(self) -> tuple[Array, Array]:
        return np.unique(self._moves[1], return_inverse=True)

    @cached_property
    def _category_rows(self) -> Array:
        return np.where(self.arities > 0, np.cumsum(self.arities > 0) - 1, -1)

    def _test_categories(self, nodes: Array, values: Array, goes_right: Array) -> None:
        rows = self._category_rows.take(nodes)
        values = values[at := np.flatnonzero(rows >= 0)]
        is_known = (values >= 0) & (values < self.categories.shape[1]) & (values == values.round())
        goes_right[at] = self.categories[rows[at], np.where(is_known, values, -1).astype(np.intp)]


@dataclass(frozen=True)
class Forest(Branches):
    """Grown trees. The names and types of the fields are part of the stored format."""

    predictions: Array
    #: The weight of the training rows that reached each node.
    weights: Array
    #: The same by class, in a row for each node. Without classes, the rows are empty.
    class_weights: Array
    impurities: Array
    gains: Array

    @classmethod
    def joined(cls, forests: Sequence[Self]) -> Self:
        firsts = np.cumsum([0, *(len(one.children) for one in forests)])
        moved = [
            replace(
                one,
                roots=one.roots + first,
                children=np.where(one.children == LEAF, LEAF, one.children + first),
            )
            for one, first in zip(forests, firsts)
        ]
        return cls(*(np.concatenate([vars(one)[name] for one in moved]) for name in _FIELDS))

    def arrays(self) -> dict[str, Array]:
        return {name: vars(self)[name] for name in _FIELDS}

    def tree(self, index: int) -> Self:
        return self._reached(self.roots[[index]])

    def pruned(self) -> Self:
        """Without the splits whose two sides predict the same."""
        children, predictions = self.children.copy(), self.predictions.copy()
        for nodes in reversed(list(self._inner_levels())):
            left, right = children[nodes], children[nodes] + 1
            are_leaves = (children[left] == LEAF) & (children[right] == LEAF)
            is_cut = are_leaves & (predictions[left] == predictions[right])
            children[nodes[is_cut]], predictions[nodes[is_cut]] = LEAF, predictions[left[is_cut]]
        return replace(self, children=children, predictions=predictions)._reached(self.roots)

    @cached_property
    def trees(self) -> Array:
        """The tree that each node is in."""
        trees = np.zeros(len(self.children), np.intp)
        trees[self.roots] = np.arange(len(self.roots))
        for nodes in self._inner_levels():
            trees[self.children[nodes]] = trees[self.children[nodes] + 1] = trees[nodes]
        return trees

    @cached_property
    def leaf_counts(self) -> Array:
        """How many leaves are at or below each node."""
        counts = np.ones(len(self.children), np.intp)
        for nodes in reversed(list(self._inner_levels())):
            counts[nodes] = counts[self.children[nodes]] + counts[self.children[nodes] + 1]
        return counts

    @cached_property
    def leaf_numbers(self) -> Array:
        """Each leaf's place in its tree, from the left."""
        numbers = np.zeros(len(self.children))
        for nodes in self._inner_levels():
            numbers[left := self.children[nodes]] = numbers[nodes]
            numbers[left + 1] = numbers[nodes] + self.leaf_counts[left]
        return numbers

    def importances(self, *, trees_count_alike: bool) -> tuple[Array, Array]:
        """The features that are tested, and each one's share of what the splits gained."""
        gained = np.where(self.children == LEAF, 0, self.gains * self.weights)
        inner = np.flatnonzero(self.children != LEAF)
        if trees_count_alike:
            gained[inner] /= np.bincount(self.trees, gained)[self.trees[inner]]
        features, places = np.unique(self.features[inner], return_inverse=True)
        by_feature = np.bincount(places, gained[inner])
        return features, by_feature / (by_feature.sum() or 1)

    def lines(self, node: int, indent: int) -> Iterator[str]:
        """A tree as Spark prints it."""
        margin, left = " " * indent, self.children[node]
        if left == LEAF:
            yield f"{margin}Predict: {java_double(float(self.predictions[node]))}\n"
            return
        signs, operand = ("<=", ">"), java_double(float(self.thresholds[node]))
        if arity := self.arities[node]:
            members = np.flatnonzero(~self.categories[self._category_rows[node], :arity])
            signs, operand = ("in", "not in"), "{" + ",".join(f"{one}.0" for one in members) + "}"
        for word, sign, child in zip(("If", "Else"), signs, (left, left + 1)):
            yield f"{margin}{word} (feature {self.features[node]} {sign} {operand})\n"
            yield from self.lines(child, indent + 1)

    def _inner_levels(self) -> Iterator[Array]:
        return (nodes[self.children[nodes] != LEAF] for nodes in self.levels(self.roots))

    def _reached(self, roots: Array) -> Self:
        """Only the nodes below `roots`, numbered level by level."""
        nodes = np.concatenate(list(self.levels(roots)))
        is_inner = self.children[nodes] != LEAF
        arities = self.arities[nodes] * is_inner
        changed = {
            "roots": np.arange(len(roots)),
            "children": np.where(is_inner, len(roots) + 2 * (np.cumsum(is_inner) - 1), LEAF),
            "arities": arities,
            "categories": self.categories[self._category_rows[nodes[arities > 0]]],
        }
        kept = {name: vars(self)[name][nodes] for name in _FIELDS if name not in changed}
        return type(self)(**changed, **kept)


_FIELDS = [one.name for one in fields(Forest)]
