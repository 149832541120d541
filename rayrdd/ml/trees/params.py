"""The parameters that tree estimators and their models share."""

import math
from collections.abc import Callable
from typing import ClassVar

from rayrdd.ml.param import TypeConverters, shared
from rayrdd.ml.param.declaring import NOT_NEGATIVE, POSITIVE, Between, Declared, OneOf
from rayrdd.ml.param.params import Params

_SOME_SHARE = Between(0, 1, "(]")
_SUBSET_SIZES: dict[str, Callable[[int], float]] = {
    "all": float,
    "onethird": lambda size: size / 3,
    "sqrt": math.sqrt,
    "log2": math.log2,
}


def subset_size(strategy: str, size: int) -> int:
    """How many of `size` features each node tries."""
    if strategy in _SUBSET_SIZES:
        return max(1, math.ceil(_SUBSET_SIZES[strategy](size)))
    return min(int(strategy), size) if strategy.isdecimal() else math.ceil(float(strategy) * size)


def _checked_strategy(strategy: str) -> str:
    words = EnsembleParams.supportedFeatureSubsetStrategies
    try:
        if strategy.lower() not in words:
            (POSITIVE if strategy.isdecimal() else _SOME_SHARE)(float(strategy))
    except ValueError:
        raise ValueError(f"It must be a count, a share or one of {', '.join(words)}") from None
    return strategy.lower()


class TreeParams(shared.HasSeed, shared.HasCheckpointInterval):
    maxDepth = Declared(
        "The most splits between the root and a leaf.", TypeConverters.toInt, 5, Between(0, 30)
    )
    maxBins = Declared(
        "How many ranges a feature is cut into. No category may have more values.",
        TypeConverters.toInt,
        32,
        Between(2),
    )
    minInstancesPerNode = Declared(
        "The fewest rows that a split may leave on a side.", TypeConverters.toInt, 1, POSITIVE
    )
    minWeightFractionPerNode = Declared(
        "The least share of all the weight that a split may leave on a side.",
        TypeConverters.toFloat,
        0.0,
        Between(0, 0.5, "[)"),
    )
    minInfoGain = Declared(
        "The least that a split must lower the impurity.", TypeConverters.toFloat, 0.0, NOT_NEGATIVE
    )
    maxMemoryInMB = Declared(
        "What a task's histograms may take. With less, a level takes more passes.",
        TypeConverters.toInt,
        256,
        NOT_NEGATIVE,
    )
    leafCol = Declared(
        "The new column of each row's leaf, counted from the left.", TypeConverters.toString, ""
    )
    cacheNodeIds = Declared(shared.UNUSED, TypeConverters.toBoolean, False)
    checkpointInterval = shared.HasCheckpointInterval.checkpointInterval.having(10)


class VarianceParams(Params):
    supportedImpurities: ClassVar = ["variance"]
    impurity = Declared(
        "The measure of how mixed a node's labels are.",
        TypeConverters.toString,
        "variance",
        OneOf(*supportedImpurities),
    )


class ClassParams(Params):
    supportedImpurities: ClassVar = ["entropy", "gini"]
    impurity = VarianceParams.impurity.having("gini", OneOf(*supportedImpurities))
    pruneTree = Declared(
        "Whether a split is undone when both of its leaves predict one class.",
        TypeConverters.toBoolean,
        True,
    )


class EnsembleParams(TreeParams):
    supportedFeatureSubsetStrategies: ClassVar = ["auto", *_SUBSET_SIZES]
    featureSubsetStrategy = Declared(
        "How many features each node tries: auto, all, onethird, sqrt, log2, a count or a share.",
        TypeConverters.toString,
        "auto",
        _checked_strategy,
    )
    subsamplingRate = Declared(
        "The share of the rows that each tree sees.", TypeConverters.toFloat, 1.0, _SOME_SHARE
    )


class ForestParams(EnsembleParams):
    numTrees = Declared("How many trees are grown.", TypeConverters.toInt, 20, POSITIVE)
    bootstrap = Declared(
        "Whether a tree's sample can have a row more than once.", TypeConverters.toBoolean, True
    )


class BoostingParams(
    EnsembleParams,
    VarianceParams,
    shared.HasMaxIter,
    shared.HasStepSize,
    shared.HasValidationIndicatorCol,
):
    featureSubsetStrategy = EnsembleParams.featureSubsetStrategy.having("all")
    maxIter = shared.HasMaxIter.maxIter.having(20, POSITIVE)
    stepSize = shared.HasStepSize.stepSize.having(0.1, _SOME_SHARE)
    lossType = Declared("What boosting makes small.", TypeConverters.toString)
    validationTol = Declared(
        "The share by which a tree must lower the loss of the held-out rows, or be the last.",
        TypeConverters.toFloat,
        0.01,
        NOT_NEGATIVE,
    )
