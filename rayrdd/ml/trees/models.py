"""What the models of trees share, whether they predict classes or numbers."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from rayrdd.ml import columns
from rayrdd.ml.attributes import Attribute, scalar_metadata, vector_metadata
from rayrdd.ml.blocks import Block, blocks, total
from rayrdd.ml.entries import Rows, invalid, wrong_size
from rayrdd.ml.linalg import DenseVector, SparseVector
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param.params import Identifiable
from rayrdd.ml.scoring import Scorer
from rayrdd.ml.trees.boosting import LOSSES
from rayrdd.ml.trees.forest import Forest
from rayrdd.ml.trees.params import BoostingParams, TreeParams
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.java_numbers import java_double

Tree = TypeVar("Tree", bound="DecisionTreeModel")


class TreesModel(Scorer, TreeParams):
    """It comes before the task's base class, so that its column of leaves is the last."""

    #: The number of features.
    size: int
    #: The fields of a `Forest`.
    nodes: dict[str, Array]

    _trees_count_alike = False

    @property
    def numFeatures(self) -> int:
        return self.size

    @property
    def featureImportances(self) -> SparseVector:
        """Each feature's share of the impurity that the splits took away."""
        found = self._forest.importances(trees_count_alike=self._trees_count_alike)
        return SparseVector(self.size, *found)

    @cached_property
    def _forest(self) -> Forest:
        return Forest(**self.nodes)

    def _leaves(self, features: Rows) -> Array:
        """A row for each row, of its leaf's number in each tree."""
        leaves = np.hstack(list(self._forest.leaves(features)))
        return np.asarray(self._forest.leaf_numbers[leaves.T])

    def _leaf_attributes(self) -> list[Attribute]:
        counts = self._forest.leaf_counts[self._forest.roots].tolist()
        return [Attribute("nominal", value_count=count) for count in counts]

    @abstractmethod
    def _leaf_output(self, name: str) -> T.StructField: ...

    def _outputs(self) -> list[T.StructField]:
        name = self._get(self.leafCol)
        return super()._outputs() + ([self._leaf_output(name)] if name else [])

    def _scores(self, features: Rows) -> list[Any]:
        leaves = [self._leaves(features)] if self._get(self.leafCol) else []
        return super()._scores(features) + leaves


class DecisionTreeModel(TreesModel):
    """One tree."""

    @property
    def depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self._forest.depth

    @property
    def numNodes(self) -> int:
        return len(self._forest.children)

    @property
    def toDebugString(self) -> str:
        """The whole tree, as nested tests."""
        return f"{self!r}\n" + "".join(self._forest.lines(0, 2))

    def predictLeaf(self, value: Any) -> float:
        """The number of the leaf that a vector reaches, counted from the left."""
        return float(self._leaves(self._row(value))[0])

    def _leaves(self, features: Rows) -> Array:
        return super()._leaves(features)[:, 0]

    def _leaf_output(self, name: str) -> T.StructField:
        return T.StructField(name, columns.DOUBLE, False, scalar_metadata(*self._leaf_attributes()))

    def _details(self) -> dict[str, Any]:
        return {"depth": self.depth, "numNodes": self.numNodes, **super()._details()}


class TreeEnsembleModel(TreesModel, Generic[Tree]):
    """Trees that vote, each with a weight."""

    _trees_count_alike = True

    @property
    def getNumTrees(self) -> int:
        """A property, as in PySpark, although the estimator's is a method."""
        return len(self._forest.roots)

    @property
    def totalNumNodes(self) -> int:
        return len(self._forest.children)

    @property
    def treeWeights(self) -> list[float]:
        return [1.0] * self.getNumTrees

    @cached_property
    def trees(self) -> list[Tree]:
        """Each as a model of its own."""
        kind, prefix = self._tree_kind()
        trees = []
        for index in range(self.getNumTrees):
            tree = kind(self.size, self._forest.tree(index).arrays())
            trees.append(self._copyValues(tree._resetUid(prefix + Identifiable().uid[-13:])))
        return trees

    @property
    def toDebugString(self) -> str:
        """Every tree, as nested tests."""
        lines = [f"{self!r}\n"]
        for index, (root, weight) in enumerate(zip(self._forest.roots, self.treeWeights)):
            lines += [
                f"  Tree {index} (weight {java_double(weight)}):\n",
                *self._forest.lines(root, 4),
            ]
        return "".join(lines)

    def predictLeaf(self, value: Any) -> DenseVector:
        """The number of the leaf that a vector reaches in each tree, counted from the left."""
        return DenseVector(self._leaves(self._row(value))[0])

    @abstractmethod
    def _tree_kind(self) -> tuple[Callable[[int, dict[str, Array]], Tree], str]:
        """The class of `trees`, and what their `uid` begins with."""

    def _leaf_output(self, name: str) -> T.StructField:
        return T.StructField(name, columns.VECTOR, True, vector_metadata(self._leaf_attributes()))

    def _details(self) -> dict[str, Any]:
        return {"numTrees": self.getNumTrees, **super()._details()}


class BoostedModel(TreeEnsembleModel[Tree], BoostingParams):
    tree_weights: list[float]

    _trees_count_alike = False

    @property
    def treeWeights(self) -> list[float]:
        return list(self.tree_weights)

    @cached_property
    def _steps(self) -> Array:
        """What each node adds to a margin."""
        return np.asarray(self._forest.predictions * np.take(self.tree_weights, self._forest.trees))

    def _margins(self, features: Rows) -> Array:
        return self._forest.summed(features, self._steps)

    def _losses(self, dataset: DataFrame, loss: str) -> list[float]:
        names = (
            self._get(self.featuresCol),
            self._get(self.labelCol),
            self._optional(self.weightCol),
        )

        def measure(block: Block) -> Array:
            if block.features.shape[1] != self.size:
                raise wrong_size(names[0], self.size, block.features.shape[1])
            if loss == "logistic" and not np.isin(block.labels, (0, 1)).all():
                raise invalid(names[1], "holds a label that is neither 0 nor 1")
            sums, start = np.zeros(self.getNumTrees + 1), 0
            for leaves in self._forest.leaves(block.features):
                run = slice(start, start := start + leaves.shape[1])
                margins = self._steps[leaves].cumsum(axis=0)
                sums += LOSSES[loss].sums(block.labels[run], block.weights[run], margins)
            return sums

        sums = total(blocks(dataset, *names), measure)
        return list((sums[:-1] / sums[-1]).tolist())
