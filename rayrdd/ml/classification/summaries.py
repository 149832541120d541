"""How a classifier does on some rows. Nothing is computed until it is asked for."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from rayrdd.ml.evaluation.binary import Curves
from rayrdd.ml.evaluation.multiclass import Confusion
from rayrdd.ml.scoring import ClassificationModel
from rayrdd.sql.dataframe import DataFrame


def _by_label(rate: str) -> Any:
    return property(lambda self: self._confusion.by_label(rate).tolist())


def _weighted(rate: str) -> Any:
    return property(lambda self: self._confusion.weighted(rate))


class _Summary:
    """Lists by label are in the order of `labels`."""

    _score_param = "probabilityCol"

    def __init__(self, model: ClassificationModel, dataset: DataFrame) -> None:
        self._model = model = model.copy()
        self._dataset = dataset
        # The measures need these columns, even where the user has turned them off.
        for name in ("predictionCol", self._score_param):
            model._set(**{name: model.getOrDefault(name) or f"{name}_{model.uid}"})
        self.predictionCol = model._get(model.predictionCol)
        self.labelCol = model._get(model.labelCol)
        self._weight = model._optional(model.weightCol)
        self.weightCol = self._weight or "weightCol"

    @cached_property
    def predictions(self) -> DataFrame:
        return self._model.transform(self._dataset)

    @property
    def labels(self) -> list[float]:
        return list(self._confusion.labels.tolist())

    @property
    def accuracy(self) -> float:
        return self._confusion.accuracy

    truePositiveRateByLabel = _by_label("truePositiveRate")
    falsePositiveRateByLabel = _by_label("falsePositiveRate")
    precisionByLabel = _by_label("precision")
    recallByLabel = _by_label("recall")
    weightedTruePositiveRate = _weighted("truePositiveRate")
    weightedFalsePositiveRate = _weighted("falsePositiveRate")
    weightedPrecision = _weighted("precision")
    weightedRecall = _weighted("recall")

    def fMeasureByLabel(self, beta: float = 1.0) -> list[float]:
        return list(self._confusion.by_label("fMeasure", beta).tolist())

    def weightedFMeasure(self, beta: float = 1.0) -> float:
        return self._confusion.weighted("fMeasure", beta)

    @cached_property
    def _confusion(self) -> Confusion:
        return Confusion.of(self.predictions, self.labelCol, self.predictionCol, self._weight)


class _BinarySummary(_Summary):
    @property
    def scoreCol(self) -> str:
        return str(self._model.getOrDefault(self._score_param))

    @cached_property
    def areaUnderROC(self) -> float:
        return self._curves.area_under_roc()

    @property
    def roc(self) -> DataFrame:
        return self._curves.roc()

    @property
    def pr(self) -> DataFrame:
        return self._curves.pr()

    @property
    def fMeasureByThreshold(self) -> DataFrame:
        return self._curves.by_threshold("F-Measure")

    @property
    def precisionByThreshold(self) -> DataFrame:
        return self._curves.by_threshold("precision")

    @property
    def recallByThreshold(self) -> DataFrame:
        return self._curves.by_threshold("recall")

    @cached_property
    def _curves(self) -> Curves:
        return Curves(self.predictions, self.scoreCol, self.labelCol, self._weight)


class _TrainingSummary(_Summary):
    def __init__(
        self, model: ClassificationModel, dataset: DataFrame, objectiveHistory: Sequence[float]
    ) -> None:
        super().__init__(model, dataset)
        self.objectiveHistory = list(map(float, objectiveHistory))
        self.totalIterations = len(objectiveHistory) - 1


class LogisticRegressionSummary(_Summary):
    @property
    def probabilityCol(self) -> str:
        return str(self._model.getOrDefault("probabilityCol"))

    @property
    def featuresCol(self) -> str:
        return self._model._get(self._model.featuresCol)


class LogisticRegressionTrainingSummary(LogisticRegressionSummary, _TrainingSummary):
    pass


class BinaryLogisticRegressionSummary(_BinarySummary, LogisticRegressionSummary):
    pass


class BinaryLogisticRegressionTrainingSummary(
    BinaryLogisticRegressionSummary, LogisticRegressionTrainingSummary
):
    pass


class LinearSVCSummary(_BinarySummary):
    _score_param = "rawPredictionCol"


class LinearSVCTrainingSummary(LinearSVCSummary, _TrainingSummary):
    pass


class RandomForestClassificationSummary(_Summary):
    pass


class RandomForestClassificationTrainingSummary(
    RandomForestClassificationSummary, _TrainingSummary
):
    pass


class BinaryRandomForestClassificationSummary(_BinarySummary, RandomForestClassificationSummary):
    pass


class BinaryRandomForestClassificationTrainingSummary(
    BinaryRandomForestClassificationSummary, RandomForestClassificationTrainingSummary
):
    pass
