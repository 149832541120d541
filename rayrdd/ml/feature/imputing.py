"""Filling in missing numbers."""

import math
from typing import Any

from rayrdd.ml import columns
from rayrdd.ml.base import Estimator, Fitted
from rayrdd.ml.entries import invalid
from rayrdd.ml.feature.pairs import HasColumnPairs
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Declared, OneOf
from rayrdd.ml.param.shared import HasRelativeError
from rayrdd.ml.util import Storable
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.session import SparkSession
from rayrdd_dataframe import types as T

_STRATEGIES = {
    "mean": F.avg,
    "median": lambda numbers: F.percentile_approx(numbers, 0.5),
    "mode": lambda numbers: F.mode(numbers, deterministic=True),
}


class _ImputerParams(HasColumnPairs, HasRelativeError):
    strategy = Declared(
        "What stands in: the mean, the lower median, or the least of the commonest values.",
        TypeConverters.toString,
        "mean",
        OneOf(*_STRATEGIES),
    )
    missingValue = Declared(
        "The number that is missing, as a null always is.", TypeConverters.toFloat, math.nan
    )

    def _is_present(self, numbers: Column) -> Column:
        return numbers != self._get(self.missingValue)


class ImputerModel(Fitted, _ImputerParams):
    """An output has its input's type, and may take its input's name."""

    surrogates: dict[str, float]

    @property
    def surrogateDF(self) -> DataFrame:
        """One row, of what stands in for each column's missing values."""
        fields = [T.StructField(name, columns.DOUBLE, False) for name in self.surrogates]
        row = tuple(self.surrogates.values())
        return SparkSession.active().createDataFrame([row], T.StructType(fields))

    def _details(self) -> dict[str, Any]:
        return self._values("strategy", "missingValue") | self._column_counts()

    def _transform(self, dataset: DataFrame) -> DataFrame:
        filled = {output: self._filled(dataset, name) for name, output in self._pairs()}
        return dataset.withColumns(filled)

    def _filled(self, dataset: DataFrame, name: str) -> Column:
        if name not in self.surrogates:
            raise invalid(name, f"is not one that {self.uid} was fitted on")
        is_present = self._is_present(columns.numbers(dataset, name))
        surrogate = F.lit(self.surrogates[name]).cast(columns.field(dataset, name).dataType)
        return F.when(is_present, columns.column(dataset, name)).otherwise(surrogate)


class Imputer(Estimator[ImputerModel], _ImputerParams, Storable):
    """Learns what should stand in for the nulls and NaNs of numeric columns.

    >>> Imputer(strategy="median", inputCols=["rain"], outputCols=["rain"]).fit(df).transform(df)
    """

    def _fit(self, dataset: DataFrame) -> ImputerModel:
        names, summary = [name for name, _ in self._pairs()], _STRATEGIES[self._get(self.strategy)]
        numbers = (columns.numbers(dataset, name) for name in names)
        known = (F.when(self._is_present(one) & ~F.isnan(one), one) for one in numbers)
        surrogates = dict(zip(names, dataset.agg(*map(summary, known)).collect()[0]))
        for name, one in surrogates.items():
            if one is None:
                raise invalid(name, "has only missing values, so nothing can stand in for them")
        return self._fitted(ImputerModel(surrogates))
