"""The kinds of stage."""

import dataclasses
import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar, dataclass_transform, overload

from rayrdd.ml import columns
from rayrdd.ml.param.params import ParamMap, Params
from rayrdd.ml.param.shared import (
    HasFeaturesCol,
    HasInputCol,
    HasLabelCol,
    HasOutputCol,
    HasPredictionCol,
)
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.functions import udf
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.java_numbers import java_double

M = TypeVar("M", bound="Transformer")
V = TypeVar("V")


class Transformer(Params, ABC):
    """A stage that makes one DataFrame from another. A subclass defines `_transform`."""

    def transform(self, dataset: DataFrame, params: ParamMap | None = None) -> DataFrame:
        """`params` override this stage's own, for this call."""
        return self._checked(params)._transform(dataset)

    @abstractmethod
    def _transform(self, dataset: DataFrame) -> DataFrame: ...


class Model(Transformer):
    """What an estimator gives."""


class Estimator(Params, ABC, Generic[M]):
    """A stage that learns a model from a DataFrame. A subclass defines `_fit`."""

    @overload
    def fit(self, dataset: DataFrame, params: ParamMap | None = None) -> M: ...

    @overload
    def fit(self, dataset: DataFrame, params: Sequence[ParamMap]) -> list[M]: ...

    def fit(self, dataset: DataFrame, params: Any = None) -> M | list[M]:
        """`params` override this stage's own. A list of them gives a model for each."""
        if isinstance(params, list | tuple):
            models = dict(self.fitMultiple(dataset, params))
            return [models[at] for at in range(len(params))]
        return self._checked(params)._fit(dataset)

    def fitMultiple(
        self, dataset: DataFrame, paramMaps: Sequence[ParamMap]
    ) -> Iterator[tuple[int, M]]:
        """Each map's index and model, fitted as it is asked for. Threads may share the iterator."""
        frozen, waiting, lock = self.copy(), enumerate(paramMaps), threading.Lock()

        def fit_next() -> tuple[int, M] | None:
            with lock:
                taken = next(waiting, None)
            return taken and (taken[0], frozen.fit(dataset, taken[1]))

        return iter(fit_next, None)

    @abstractmethod
    def _fit(self, dataset: DataFrame) -> M: ...

    def _fitted(self, model: M) -> M:
        """`model` with this estimator's `uid` and values, so that one `params` fits both."""
        return self._copyValues(model._resetUid(self.uid))


@dataclass_transform(eq_default=False)
class Fitted(Model, Storable):
    """A built-in model. Its annotated fields are what it has learned, as in a dataclass.

    They are also what `save` stores, so their names and types are part of the stored format.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclasses.dataclass(cls, eq=False, repr=False)

    def __post_init__(self) -> None:
        Params.__init__(self)

    def __repr__(self) -> str:
        details = "".join(f", {name}={value}" for name, value in self._details().items())
        return f"{type(self).__name__}: uid={self.uid}{details}"

    def _details(self) -> dict[str, Any]:
        """What the printed form shows after the `uid`."""
        return {}

    def _values(self, *names: str) -> dict[str, str]:
        """Parameters' values for `_details`, as Java prints them."""
        values = {name: self.getOrDefault(name) for name in names}
        spellings: dict[type, Any] = {bool: json.dumps, float: java_double}
        return {name: spellings.get(type(one), str)(one) for name, one in values.items()}


class UnaryTransformer(Transformer, HasInputCol, HasOutputCol):
    """A base for a user's stage that applies a Python function to each value of one column."""

    @abstractmethod
    def createTransformFunc(self) -> Callable[[Any], Any]: ...

    @abstractmethod
    def outputDataType(self) -> T.DataType: ...

    @abstractmethod
    def validateInputType(self, inputType: T.DataType) -> None:
        """Raise if the function cannot take values of this type."""

    def transformSchema(self, schema: T.StructType) -> T.StructType:
        self.validateInputType(schema[self._get(self.inputCol)].dataType)
        if (name := self._get(self.outputCol)) in schema.names:
            raise ValueError(f"Output column {name} already exists.")
        return T.StructType([*schema, T.StructField(name, self.outputDataType(), False)])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        output = self.transformSchema(dataset.schema)[-1]
        function = udf(self.createTransformFunc(), output.dataType)
        values = function(columns.column(dataset, self._get(self.inputCol)))
        return dataset.withColumn(output.name, values)


class Predictor(Estimator[M], HasLabelCol, HasFeaturesCol, HasPredictionCol):
    """An estimator that learns labels from features."""


class PredictionModel(Model, HasLabelCol, HasFeaturesCol, HasPredictionCol, Generic[V]):
    """A model that gives labels from features."""

    @property
    @abstractmethod
    def numFeatures(self) -> int: ...

    @abstractmethod
    def predict(self, value: V) -> float:
        """The label for one vector."""
