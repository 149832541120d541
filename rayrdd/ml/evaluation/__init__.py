"""Measures of how good predictions are."""

from rayrdd.ml.evaluation.base import Evaluator
from rayrdd.ml.evaluation.binary import BinaryClassificationEvaluator
from rayrdd.ml.evaluation.clustering import ClusteringEvaluator
from rayrdd.ml.evaluation.lists import MultilabelClassificationEvaluator, RankingEvaluator
from rayrdd.ml.evaluation.multiclass import MulticlassClassificationEvaluator
from rayrdd.ml.evaluation.regression import RegressionEvaluator

__all__ = [
    "BinaryClassificationEvaluator",
    "ClusteringEvaluator",
    "Evaluator",
    "MulticlassClassificationEvaluator",
    "MultilabelClassificationEvaluator",
    "RankingEvaluator",
    "RegressionEvaluator",
]
