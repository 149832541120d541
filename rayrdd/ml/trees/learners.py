"""The three ways to fit trees: one alone, a forest, and boosting."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.attributes import vector_attributes
from rayrdd.ml.blocks import Examples
from rayrdd.ml.entries import invalid, wrong_size
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.scoring import Learner, Scorer
from rayrdd.ml.trees.binning import Binning
from rayrdd.ml.trees.boosting import Boosting
from rayrdd.ml.trees.chunks import Chunks, Held, Spread, binned
from rayrdd.ml.trees.forest import Forest
from rayrdd.ml.trees.growing import grow
from rayrdd.ml.trees.impurities import Entropy, Gini, Impurity, Variance
from rayrdd.ml.trees.params import (
    BoostingParams,
    ClassParams,
    EnsembleParams,
    ForestParams,
    TreeParams,
    subset_size,
)
from rayrdd.ml.trees.rules import Rules, Sampling
from rayrdd.ml.trees.thresholds import find_thresholds
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

S = TypeVar("S", bound=Scorer)

#: The most that one node's histogram may take, and that `maxMemoryInMB` counts for.
MAX_HISTOGRAM_BYTES = 2 << 30
# A pass over fewer bins than this takes less time than its tasks' trips.
_MOST_HELD_BINS = 1 << 22


class TreeLearner(Learner[S], TreeParams):
    """Grows one tree on every row and feature."""

    def _grown(
        self,
        dataset: DataFrame,
        method: Callable[[Rules, Chunks], Forest] = grow,
        held_out: DataFrame | None = None,
    ) -> dict[str, Any]:
        """The fields of the model."""
        with ExitStack() as stack:
            examples = stack.enter_context(self._examples(dataset))
            rules, count = self._rules(dataset, examples), examples.count
            rdd = examples.rdd.mapPartitions(partial(binned, rules.binning, False))
            if held_out is not None:
                others = stack.enter_context(self._examples(held_out))
                if others.size != examples.size:
                    raise wrong_size(rules.binning.name, examples.size, others.size)
                self._impurity(others)  # It checks the labels.
                rdd = rdd.union(others.rdd.mapPartitions(partial(binned, rules.binning, True)))
                count += others.count
            width = len(rules.binning.widths)
            if count * max(width, min(width, rules.subset) * rules.trees) <= _MOST_HELD_BINS:
                whole = rdd.coalesce(1).mapPartitions(lambda chunks: [method(rules, Held(chunks))])
                (forest,) = whole.collect()
            else:
                forest = method(rules, stack.enter_context(Spread(rdd)))
        return {"size": examples.size, "nodes": rules.binning.in_values(forest).arrays()}

    def _impurity(self, examples: Examples) -> Impurity:
        if not isinstance(self, ClassParams):
            return Variance.suiting(examples.label_moments)
        kind = Gini if self._get(self.impurity) == "gini" else Entropy
        return kind(len(examples.class_weights()))

    def _rules(self, dataset: DataFrame, examples: Examples) -> Rules:
        max_bins, seed, impurity = (
            self._get(self.maxBins),
            self._get(self.seed),
            self._impurity(examples),
        )
        arities = self._arities(dataset, examples.size)
        thresholds = find_thresholds(examples, max_bins, seed)
        # Spark tries every subset of a category's values if twice their number fits in the bins.
        most_unordered = (min(max_bins, examples.count) // 2 + 1).bit_length()
        rules = Rules(
            binning=Binning.of(self._get(self.featuresCol), thresholds, arities, examples.count),
            impurity=impurity,
            trees=1,
            sampling=Sampling(),
            subset=examples.size,
            size=examples.size,
            most_unordered=most_unordered if impurity.channels > 2 else 0,
            max_depth=self._get(self.maxDepth),
            min_rows=self._get(self.minInstancesPerNode),
            min_weight=self._get(self.minWeightFractionPerNode) * examples.moments.weight,
            min_gain=self._get(self.minInfoGain),
            prunes=not isinstance(self, ClassParams) or self._get(self.pruneTree),
            is_weighted=bool(self._optional(self.weightCol)),
            pass_bytes=min(self._get(self.maxMemoryInMB) << 20, MAX_HISTOGRAM_BYTES),
            seed=seed,
        )
        rules = self._randomised(rules)
        if rules.node_bytes > MAX_HISTOGRAM_BYTES:
            raise IllegalArgumentException(
                f"The histogram of one node would take {rules.node_bytes >> 20} MB, and the limit "
                f"is {MAX_HISTOGRAM_BYTES >> 20}. Use fewer bins, features or classes."
            )
        return rules

    def _randomised(self, rules: Rules) -> Rules:
        """With an ensemble's trees and samples."""
        return rules

    def _arities(self, dataset: DataFrame, size: int) -> Array:
        """How many values each feature has that is a category. The others have 0."""
        name, arities = self._get(self.featuresCol), np.zeros(size, np.intp)
        if not size:
            raise invalid(name, "holds vectors without features")
        attributes = vector_attributes(columns.field(dataset, name))
        if attributes is not None and len(attributes) != size:
            raise wrong_size(name, len(attributes), size)
        for index, one in enumerate(attributes or ()):
            if one.kind != "numeric":
                if one.arity is None:
                    raise invalid(name, f"does not say how many categories feature {index} has")
                arities[index] = one.arity
        if (most := arities.max()) > self._get(self.maxBins):
            fault = f"has {most} categories in feature {arities.argmax()}"
            raise invalid(name, fault, f"Raise maxBins from {self._get(self.maxBins)} to {most}.")
        return arities


class _EnsembleLearner(TreeLearner[S], EnsembleParams):
    def _sampled(self, rules: Rules, trees: int, with_replacement: bool) -> Rules:
        if (strategy := self._get(self.featureSubsetStrategy)) == "auto":
            usual = "sqrt" if isinstance(self, ClassParams) else "onethird"
            strategy = usual if trees > 1 else "all"
        sampling = Sampling(self._get(self.subsamplingRate), with_replacement)
        subset = subset_size(strategy, rules.size)
        return replace(rules, trees=trees, sampling=sampling, subset=subset)


class ForestLearner(_EnsembleLearner[S], ForestParams):
    def _randomised(self, rules: Rules) -> Rules:
        return self._sampled(rules, self._get(self.numTrees), self._get(self.bootstrap))


class BoostingLearner(_EnsembleLearner[S], BoostingParams):
    def _randomised(self, rules: Rules) -> Rules:
        return self._sampled(rules, 1, False)

    def _boosted(self, dataset: DataFrame) -> dict[str, Any]:
        held_out = tolerance = None
        if name := self._optional(self.validationIndicatorCol):
            dataset, held_out = _parted(dataset, name)
            tolerance = self._get(self.validationTol)
        loss, rounds = self._get(self.lossType), self._get(self.maxIter)
        boosting = Boosting(loss, rounds, self._get(self.stepSize), tolerance)
        learned = self._grown(dataset, boosting.grow, held_out)
        return learned | {"tree_weights": boosting.weights(len(learned["nodes"]["roots"]))}


def _parted(dataset: DataFrame, name: str) -> tuple[DataFrame, DataFrame]:
    """The rows to train on, and those that the column `name` holds out."""
    is_held_out = columns.typed(dataset, name, "booleans", lambda kind: kind == T.BooleanType())
    found = {row[0] for row in dataset.select(is_held_out).distinct().collect()}
    if found != {False, True}:
        raise invalid(name, "holds a null" if None in found else "must be true for some rows only")
    return dataset.where(~is_held_out), dataset.where(is_held_out)
