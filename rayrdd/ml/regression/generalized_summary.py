"""How a generalised linear model does on some rows."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from rayrdd.errors import UnsupportedOperationException
from rayrdd.ml import attributes, blocks, columns
from rayrdd.ml.entries import numbers_of
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.linear.families import Totals
from rayrdd.ml.linear.normal import LeastSquares
from rayrdd.ml.linear.reweighting import Distribution, fit_reweighted
from rayrdd.ml.linear.summary import Significance, Summary, ratio
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame

if TYPE_CHECKING:
    from rayrdd.ml.regression.generalized import GeneralizedLinearRegressionModel

_RESIDUALS = "deviance", "pearson", "working", "response"
_WIDEST_CELL = 20


class GeneralizedLinearRegressionSummary(Summary):
    def __init__(self, model: "GeneralizedLinearRegressionModel", dataset: DataFrame) -> None:
        super().__init__(model, dataset)
        self._distribution, self._settings = model._distribution(), model._settings()
        self._weight = model._optional(model.weightCol)
        self._offset = model._optional(model.offsetCol)
        _, self._offsets = model._inputs(dataset)
        self._has_dispersion = model._get(model.family) not in ("binomial", "poisson")

    @property
    def numInstances(self) -> int:
        return self._totals.rows

    @property
    def rank(self) -> int:
        return len(self._estimates)

    @property
    def residualDegreeOfFreedom(self) -> int:
        return self.degreesOfFreedom

    @property
    def residualDegreeOfFreedomNull(self) -> int:
        return self.numInstances - self._has_intercept

    @property
    def deviance(self) -> float:
        return self._totals.deviance

    @cached_property
    def nullDeviance(self) -> float:
        """That of a model with no features."""
        distribution, intercept = self._distribution, self._null_intercept()

        def each(labels: Array, _: Array, weights: Array, offsets: Array) -> Any:
            return weights * distribution.family.deviance(
                labels, distribution.means(intercept + offsets)
            )

        return float(self._sum(each))

    @cached_property
    def dispersion(self) -> float:
        """1 for the binomial and poisson families, and otherwise estimated as Pearson did."""
        if not self._has_dispersion:
            return 1.0
        pearson = partial(_residuals, self._distribution, "pearson")
        return ratio(self._sum(lambda *rows: pearson(*rows) ** 2), self.degreesOfFreedom)

    @cached_property
    def aic(self) -> float:
        family, totals = self._distribution.family, self._totals
        each = partial(family.aic, fit=totals)
        each(*np.zeros((3, 0)))  # If it has none, that raises here and not in a task.
        return float(self._sum(lambda *rows: each(*rows[:3]))) + 2 * self.rank

    def residuals(self, residualsType: str = "deviance") -> DataFrame:
        """Of the type deviance, pearson, working or response."""
        if (kind := residualsType.lower()) not in _RESIDUALS:
            raise UnsupportedOperationException(
                f"The types of residual are {', '.join(_RESIDUALS)}, not {residualsType}."
            )
        each = partial(_applied, self._names, partial(_residuals, self._distribution, kind))
        residuals = columns.batched(lambda *inputs: pa.array(each(*inputs)), columns.DOUBLE)
        return self.predictions.select(residuals(*self._inputs).alias(f"{kind}Residuals"))

    @cached_property
    def _totals(self) -> Totals:
        family = self._distribution.family

        def each(labels: Array, means: Array, weights: Array, _: Array) -> Any:
            return [np.ones(len(labels)), weights, weights * family.deviance(labels, means)]

        rows, weight, deviance = self._sum(each).tolist()
        return Totals(int(rows), weight, deviance)

    def _null_intercept(self) -> float:
        distribution = self._distribution
        if not self._has_intercept:
            return 0
        if not self._offset:
            mean = self._sum(lambda labels, _, weights, __: labels * weights) / self._totals.weight
            with np.errstate(divide="ignore"):
                return float(distribution.link.apply(mean))
        bare = self._dataset.withColumn(self.predictionCol, F.array(self._offsets))
        settings = self._settings._replace(strength=0)
        with blocks.Examples(bare, self.predictionCol, distribution.label, self._weight) as rows:
            return fit_reweighted(rows, distribution, settings, has_offsets=True)[0].intercept

    @property
    def _names(self) -> tuple[str, ...]:
        return self._distribution.label, self.predictionCol, self._weight or "", self._offset or ""

    @property
    def _inputs(self) -> list[Column]:
        df = self.predictions
        pair = [columns.numbers(df, name) for name in self._names[:2]]
        return [*pair, columns.weights(df, self._weight), self._offsets]

    def _sum(self, each: Callable[..., Any]) -> Any:
        """Of what `each` gives for the rows' labels, predicted means, weights and offsets."""
        rdd, apply = blocks.batches(self.predictions, *self._inputs), partial(_applied, self._names)
        return blocks.total(rdd, lambda batch: apply(each, *batch.columns).sum(axis=-1))


class GeneralizedLinearRegressionTrainingSummary(GeneralizedLinearRegressionSummary, Significance):
    """It prints as a table of the coefficients, with their standard errors."""

    solver = "irls"

    def __init__(
        self,
        model: "GeneralizedLinearRegressionModel",
        dataset: DataFrame,
        found: LeastSquares,
        iterations: int,
    ) -> None:
        super().__init__(model, dataset)
        self.numIterations = iterations
        self._variances = found.variances

    def __repr__(self) -> str:
        if self._variances is None:
            return f"<{type(self).__name__}, without standard errors>"
        family = self._distribution.family.name
        deviances = [
            f"{name} deviance: {value:.4f} on {self.degreesOfFreedom} degrees of freedom"
            for name, value in (("Null", self.nullDeviance), ("Residual", self.deviance))
        ]
        lines = [
            "Coefficients:",
            *self._table(),
            "",
            f"(Dispersion parameter for {family} family taken to be {self.dispersion:.4f})",
            *_aligned(deviances),
        ]
        return "\n".join(lines if family == "tweedie" else [*lines, f"AIC: {self.aic:.4f}"])

    def _table(self) -> list[str]:
        column = self._model._get(self._model.featuresCol)
        described = attributes.vector_attributes(columns.field(self._dataset, column))
        names = [
            (described and described[at].name) or f"{column}_{at}"
            for at in range(self._model.numFeatures)
        ]
        numbers: dict[str, Any] = {
            "Estimate": self._estimates,
            "Std Error": self.coefficientStandardErrors,
            "T Value": self.tValues,
            "P Value": self.pValues,
        }
        table = [["Feature", *["(Intercept)"] * self._has_intercept, *names]]
        for title, values in numbers.items():
            table.append([title, *(f"{one:z.4f}" for one in np.roll(values, self._has_intercept))])
        return list(map(" ".join, zip(*(_aligned(list(map(_abridged, one))) for one in table))))

    @property
    def _error_variance(self) -> float:
        return self.dispersion

    @property
    def _t_degrees(self) -> float:
        return self.degreesOfFreedom if self._has_dispersion else np.inf


def _applied(names: tuple[str, ...], each: Callable[..., Any], *inputs: pa.Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(each(*map(numbers_of, inputs, names)))


def _residuals(
    distribution: Distribution, kind: str, labels: Array, means: Array, weights: Array, _: Array
) -> Any:
    family, gaps = distribution.family, labels - means
    match kind:
        case "deviance":
            sizes = np.sqrt(np.maximum(weights * family.deviance(labels, means), 0))
            return np.where(gaps > 0, sizes, -sizes)
        case "pearson":
            return gaps * np.sqrt(weights / family.variance(means))
        case "working":
            return gaps * distribution.link.slope(means)
    return gaps


def _abridged(cell: str) -> str:
    return cell if len(cell) <= _WIDEST_CELL else cell[: _WIDEST_CELL - 3] + "..."


def _aligned(cells: list[str]) -> list[str]:
    width = max(map(len, cells))
    return [one.rjust(width) for one in cells]
