"""Many classes from a classifier of two."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, Self

import numpy as np

from rayrdd.core.properties import inheritable_thread_target
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.attributes import Attribute, scalar_metadata
from rayrdd.ml.entries import Rows
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import Param, Params, TypeConverters
from rayrdd.ml.param.declaring import Declared
from rayrdd.ml.param.params import ParamMap
from rayrdd.ml.param.shared import HasParallelism
from rayrdd.ml.scoring import ClassificationModel, Classifier
from rayrdd.ml.tuning import held
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

_IS_OF_CLASS = "rayrdd.ml is of the class"


class _HasClassifier(Params):
    classifier = Declared[Any]("What tells each class from the others.", TypeConverters.identity)

    def copy(self, extra: ParamMap | None = None) -> Self:
        """`extra` reaches the classifier too, so that a grid can tune it."""
        other = super().copy(extra)
        if isinstance(inner := other._optional(other.classifier), Params):
            other._set(classifier=inner.copy(extra))
        return other


class OneVsRestModel(ClassificationModel, _HasClassifier):
    """Predicts the class whose own model gives the highest score."""

    models: list[ClassificationModel]

    @property
    def numClasses(self) -> int:
        return len(self.models)

    @property
    def numFeatures(self) -> int:
        return self.models[0].numFeatures

    def __repr__(self) -> str:
        return self.uid

    def _raw(self, features: Rows) -> Array:
        return np.column_stack([model._raw(features)[:, 1] for model in self.models])

    def _outputs(self) -> list[T.StructField]:
        # PySpark's have no metadata.
        return [T.StructField(one.name, one.dataType) for one in super()._outputs()]


class OneVsRest(Classifier[OneVsRestModel], _HasClassifier, HasParallelism):
    """Fits `classifier` once for each class.

    >>> OneVsRest(classifier=LinearSVC(regParam=0.1), labelCol="species").fit(birds)
    """

    def _fit(self, dataset: DataFrame) -> OneVsRestModel:
        if not isinstance(classifier := self._get(self.classifier), Classifier):
            raise IllegalArgumentException(f"{classifier!r:.100} is no classifier of rayrdd.ml.")
        is_cached = dataset.storageLevel != StorageLevel.NONE
        with nullcontext() if is_cached else held(dataset):
            return self._copyValues(OneVsRestModel(self._fit_each(classifier, dataset)))

    def _fit_each(self, classifier: Classifier[Any], dataset: DataFrame) -> list[Any]:
        with self._examples(dataset) as examples:
            count = len(examples.class_weights())
        labels = columns.numbers(dataset, self._get(self.labelCol))
        two_classes = scalar_metadata(Attribute("nominal", value_count=2))
        output = T.StructField(_IS_OF_CLASS, columns.DOUBLE, metadata=two_classes)
        names: dict[Param[Any], str] = {
            classifier.labelCol: _IS_OF_CLASS,
            classifier.featuresCol: self._get(self.featuresCol),
            classifier.predictionCol: self._get(self.predictionCol),
        }
        if weight := self._optional(self.weightCol):
            names[classifier.weightCol] = weight

        def fit(number: int) -> Any:
            is_of_class = (labels == number).cast(columns.DOUBLE)
            return classifier.fit(columns.add(dataset, output, is_of_class), names)

        with ThreadPoolExecutor(self._get(self.parallelism)) as pool:
            return list(pool.map(inheritable_thread_target(fit), range(count)))
