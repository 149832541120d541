"""Generalised linear models."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.entries import Entries, Rows, numbers_of
from rayrdd.ml.linalg import DenseVector
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.linear.families import FAMILIES, LINKS, power_link, tweedie
from rayrdd.ml.linear.models import LinearModel
from rayrdd.ml.linear.reweighting import Distribution, fit_reweighted
from rayrdd.ml.linear.settings import LinearParams
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Declared, OneOf
from rayrdd.ml.param.shared import HasFeaturesCol, HasLabelCol, HasSolver
from rayrdd.ml.regression.generalized_summary import (
    GeneralizedLinearRegressionSummary,
    GeneralizedLinearRegressionTrainingSummary,
)
from rayrdd.ml.scoring import RegressionModel, Regressor, prediction_field
from rayrdd.ml.util import HasTrainingSummary
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.functions import lit
from rayrdd_dataframe import types as T


def _variance_power(power: float) -> float:
    if not (power == 0 or power >= 1):
        raise ValueError("It must be 0, or at least 1")
    return power


class _GeneralizedParams(LinearParams, HasSolver, HasLabelCol, HasFeaturesCol):
    maxIter = LinearParams.maxIter.having(25)
    solver = HasSolver.solver.having("irls", OneOf("irls"))
    family = Declared(
        "How the labels are distributed.",
        TypeConverters.toString,
        "gaussian",
        OneOf(*FAMILIES, "tweedie"),
    )
    link = Declared(
        "The function of the mean that is linear in the features. Not for the tweedie family.",
        TypeConverters.toString,
        check=OneOf(*LINKS),
    )
    variancePower = Declared(
        "For the tweedie family, the power of the mean that the variance follows.",
        TypeConverters.toFloat,
        0.0,
        _variance_power,
    )
    linkPower = Declared(
        "For the tweedie family, the power that is the link; 0 is the logarithm. By default, "
        "1 - variancePower.",
        TypeConverters.toFloat,
    )
    offsetCol = Declared("The column that is added to each row's margin.", TypeConverters.toString)
    linkPredictionCol = Declared("The new column of margins.", TypeConverters.toString)

    def _distribution(self) -> Distribution:
        label = self._get(self.labelCol)
        if self._get(self.family) == "tweedie":
            power, stated = self._get(self.variancePower), self._optional(self.linkPower)
            link = power_link(1 - power if stated is None else stated)
            return Distribution(tweedie(power), link, label)
        return Distribution(FAMILIES[self._get(self.family)], LINKS[self._link_name()], label)

    def _inputs(self, df: DataFrame) -> tuple[Column, Column]:
        """The features and the offsets."""
        features, name = self._get(self.featuresCol), self._optional(self.offsetCol)
        return columns.vectors(df, features), columns.numbers(df, name) if name else lit(0.0)

    def _read(
        self, features: pa.Array, offsets: pa.Array, size: int | None = None
    ) -> tuple[Rows, Array]:
        rows = Entries.of(features, self._get(self.featuresCol)).rows(size)
        return rows, numbers_of(offsets, self._optional(self.offsetCol) or "")

    def _link_name(self) -> str:
        family = FAMILIES[self._get(self.family)]
        if (name := self._optional(self.link) or family.links[0]) not in family.links:
            raise IllegalArgumentException(
                f"The {family.name} family takes the links {', '.join(family.links)}, not {name}."
            )
        return name


class GeneralizedLinearRegressionModel(
    LinearModel,
    RegressionModel,
    _GeneralizedParams,
    HasTrainingSummary[GeneralizedLinearRegressionTrainingSummary],
):
    """Predicts the mean. `predict`, which has only the features, takes the offset to be zero."""

    def evaluate(self, dataset: DataFrame) -> GeneralizedLinearRegressionSummary:
        """The measures of `summary`, for other rows."""
        return GeneralizedLinearRegressionSummary(self, dataset)

    def _predictions(self, features: Rows) -> Array:
        return self._distribution().means(self._margins(features))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        features, offsets = self._inputs(dataset)
        nullable = dataset.select(offsets).schema[0].nullable
        names = self._optional(self.linkPredictionCol) or "", self._get(self.predictionCol)
        outputs = [prediction_field(name, nullable) for name in names]
        return columns.compute(dataset, outputs, self._both, features, offsets)

    def _both(self, features: pa.Array, offsets: pa.Array) -> list[Array]:
        rows, added = self._read(features, offsets, self.numFeatures)
        margins = self._margins(rows) + added
        return [margins, self._distribution().means(margins)]

    def _details(self) -> dict[str, Any]:
        family = self.getOrDefault(self.family)
        link = self._optional(self.link) if family.lower() == "tweedie" else self._link_name()
        return {"family": family, "link": link} | super()._details()


class GeneralizedLinearRegression(Regressor[GeneralizedLinearRegressionModel], _GeneralizedParams):
    """Regression for counts, shares and amounts, of at most 4,096 features.

    >>> claims = GeneralizedLinearRegression(family="poisson", offsetCol="log_years").fit(policies)
    >>> print(claims.summary)
    """

    def _fit(self, dataset: DataFrame) -> GeneralizedLinearRegressionModel:
        distribution, has_offsets = self._distribution(), bool(self._optional(self.offsetCol))
        with self._examples(self._with_offsets(dataset) if has_offsets else dataset) as examples:
            found, count = fit_reweighted(
                examples, distribution, self._settings(), has_offsets=has_offsets
            )
        learned = DenseVector(found.coefficients), found.intercept
        model = self._fitted(GeneralizedLinearRegressionModel(*learned))
        model._summary = GeneralizedLinearRegressionTrainingSummary(model, dataset, found, count)
        return model

    def _with_offsets(self, dataset: DataFrame) -> DataFrame:
        """With each row's offset as the last of its features."""

        def joined(features: pa.Array, offsets: pa.Array) -> list[Rows]:
            rows, last = self._read(features, offsets)
            stack = sparse.hstack if sparse.issparse(rows) else np.hstack
            return [stack([rows, last[:, None]])]

        name, output = self._get(self.featuresCol), T.StructField(self.uid, columns.VECTOR)
        wider = columns.compute(dataset, [output], joined, *self._inputs(dataset))
        return wider.drop(name).withColumnRenamed(output.name, name)
