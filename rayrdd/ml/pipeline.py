"""Stages in a row, which are fitted and applied as one."""

from typing import Any, Self

from rayrdd.ml.base import Estimator, Fitted, Model, Transformer
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Declared
from rayrdd.ml.param.params import ParamMap
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame

__all__ = ["Estimator", "Model", "Pipeline", "PipelineModel", "Transformer"]


class PipelineModel(Fitted):
    """Transformers, each applied to what the one before it gave."""

    stages: list[Transformer]

    def copy(self, extra: ParamMap | None = None) -> Self:
        other = super().copy(extra)
        other.stages = [stage.copy(extra) for stage in self.stages]
        return other

    def __repr__(self) -> str:
        return self.uid

    def _transform(self, dataset: DataFrame) -> DataFrame:
        for stage in self.stages:
            dataset = stage.transform(dataset)
        return dataset


class Pipeline(Estimator[PipelineModel], Storable):
    """Each estimator is fitted on what the stages before it make of the data.

    >>> Pipeline(stages=[VectorAssembler(inputCols=["rain"], outputCol="features"), KMeans()])
    """

    stages = Declared("Estimators and transformers, in order.", TypeConverters.toList)

    def copy(self, extra: ParamMap | None = None) -> Self:
        other = super().copy(extra)
        stages = other._optional(other.stages)
        return other._set(stages=[stage.copy(extra) for stage in stages]) if stages else other

    def _fit(self, dataset: DataFrame) -> PipelineModel:
        stages: list[Any] = self._get(self.stages)
        for stage in stages:
            if not isinstance(stage, Estimator | Transformer):
                raise TypeError(f"A stage is an Estimator or a Transformer, not {stage!r:.100}.")
        fitted: list[Transformer] = []
        applied = 0
        for stage in stages:
            # What follows the last estimator is never applied to the training data.
            if not isinstance(stage, Transformer):
                dataset = PipelineModel(fitted[applied:]).transform(dataset)
                applied, stage = len(fitted), stage.fit(dataset)
            fitted.append(stage)
        return PipelineModel(fitted)
