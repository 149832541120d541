"""Mixtures of normal distributions, by expectation and maximisation from the centres of k-means."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp, softmax

from rayrdd.ml import columns
from rayrdd.ml.attributes import vector_metadata
from rayrdd.ml.blocks import Block, Examples
from rayrdd.ml.clustering.base import Clusterer, ClusteringSummary, ClusterModel, ClusterParams
from rayrdd.ml.clustering.start import first_centers
from rayrdd.ml.distances import Centers, squared_lengths
from rayrdd.ml.entries import Rows, as_matrix, dense, invalid
from rayrdd.ml.linalg import DenseVector, MatrixUDT
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param.shared import HasAggregationDepth, HasMaxIter, HasProbabilityCol, HasTol
from rayrdd.ml.passes import Pass, iterate
from rayrdd.ml.stat.gaussian import MultivariateGaussian
from rayrdd.ml.util import HasTrainingSummary
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.session import SparkSession
from rayrdd_dataframe import types as T

_MOST_COVARIANCES = 1 << 27
_SLICE_NUMBERS = 1 << 18
# A distribution on few rows is flat in some direction. There it is given this share of the variance
# that its widest direction has, or for a single point of the variance of the whole mixture.
_LEAST_SHARE = 1e-12
_START_ROUNDS = 2


@dataclass(frozen=True)
class _Mixture:
    weights: Array
    means: Array
    covariances: Array

    def log_densities(self, rows: Rows) -> Array:
        """Of each row under each distribution, times that one's weight."""
        axes, constants = self._whitening
        squares = np.empty((rows.shape[0], len(self.means)))
        for at, cut, gaps in self._gaps(rows):
            squares[cut, at] = squared_lengths(gaps @ axes[at])
        return np.asarray(constants - squares / 2)

    def statistics(self, block: Block, *, is_hard: bool = False) -> tuple[Any, ...]:
        """The log likelihood and each distribution's moments, about its present mean."""
        if is_hard:
            labels, _ = Centers(self.means).nearest(block.features)
            likelihood, shares = -math.inf, labels[:, None] == np.arange(len(self.means))
        else:
            each = logsumexp(densities := self.log_densities(block.features), axis=1)
            likelihood, shares = block.weights @ each, np.exp(densities - each[:, None])
        shares = shares * block.weights[:, None]
        firsts, seconds = np.zeros_like(self.means), np.zeros_like(self.covariances)
        for at, cut, gaps in self._gaps(block.features):
            gaps *= (roots := np.sqrt(shares[cut, at]))[:, None]
            firsts[at] += roots @ gaps
            seconds[at] += gaps.T @ gaps
        return likelihood, shares.sum(axis=0), firsts, seconds

    def refitted(self, weights: Array, firsts: Array, seconds: Array) -> Self:
        divisors = np.where(weights, weights, 1)[:, None]
        shifts = firsts / divisors
        covariances = seconds / divisors[..., None] - shifts[:, None] * shifts[..., None]
        return type(self)(weights / weights.sum(), self.means + shifts, covariances)

    def _gaps(self, rows: Rows) -> Iterator[tuple[int, slice, Array]]:
        for start in range(0, rows.shape[0], step := max(1, _SLICE_NUMBERS // rows.shape[1])):
            some = dense(rows[cut := slice(start, start + step)])
            yield from ((at, cut, some - mean) for at, mean in enumerate(self.means))

    @cached_property
    def _whitening(self) -> tuple[Array, Array]:
        """Features are scaled first, so that one with small units is not taken for a flat one."""
        offsets = self.means - self.means[0]
        offsets -= self.weights @ offsets
        overall = self.weights @ (self.covariances.diagonal(axis1=1, axis2=2) + offsets**2)
        scales = np.sqrt(np.where(overall > 0, overall, 1))
        variances, axes = np.linalg.eigh(self.covariances / scales / scales[:, None])
        widest = variances[:, -1:]
        variances = np.maximum(variances, _LEAST_SHARE * np.where(widest > 1e-24, widest, 1))
        volumes = np.log(2 * math.pi * variances).sum(axis=1) / 2 + np.log(scales).sum()
        with np.errstate(divide="ignore"):
            constants = np.log(self.weights) - volumes
        return axes / scales[:, None] / np.sqrt(variances)[:, None], constants


class _MixtureParams(ClusterParams, HasProbabilityCol, HasTol, HasAggregationDepth):
    maxIter = HasMaxIter.maxIter.having(100)
    tol = HasTol.tol.having(0.01)


@dataclass(frozen=True, eq=False, repr=False)
class GaussianMixtureSummary(ClusteringSummary):
    probabilityCol: str
    logLikelihood: float

    @property
    def probability(self) -> DataFrame:
        return self.predictions.select(columns.column(self.predictions, self.probabilityCol))


class GaussianMixtureModel(
    HasTrainingSummary[GaussianMixtureSummary], ClusterModel, _MixtureParams
):
    """Gives each vector the probability of each distribution, and the number of the likeliest."""

    weights: list[float]
    means: Array
    covariances: Array

    @property
    def gaussians(self) -> list[MultivariateGaussian]:
        pairs = zip(self.means.copy(), self.covariances.copy())
        return [MultivariateGaussian(DenseVector(mean), as_matrix(cov)) for mean, cov in pairs]

    @property
    def gaussiansDF(self) -> DataFrame:
        """A row of `mean` and `cov` for each distribution."""
        schema = T.StructType().add("mean", columns.VECTOR).add("cov", MatrixUDT())
        rows = [(one.mean, one.cov) for one in self.gaussians]
        return SparkSession.active().createDataFrame(rows, schema)

    def predictProbability(self, value: Any) -> DenseVector:
        return DenseVector(self._scores(self._row(value))[0][0])

    @property
    def _centers(self) -> Array:
        return self.means

    @cached_property
    def _mixture(self) -> _Mixture:
        return _Mixture(np.array(self.weights), self.means, self.covariances)

    def _outputs(self) -> list[T.StructField]:
        name, size = self._get(self.probabilityCol), vector_metadata(len(self.means))
        return [T.StructField(name, columns.VECTOR, metadata=size), *super()._outputs()]

    def _scores(self, features: Rows) -> list[Array]:
        densities = self._mixture.log_densities(features)
        return [softmax(densities, axis=1), densities.argmax(axis=1).astype(np.int32)]

    def _details(self) -> dict[str, Any]:
        return {"k": len(self.means), "numFeatures": self.numFeatures}


class GaussianMixture(Clusterer[GaussianMixtureModel], _MixtureParams):
    """Finds `k` normal distributions, of any shape, from which the rows are likely to have come.

    >>> GaussianMixture(k=3).fit(stops).transform(stops).select("probability", "prediction")
    """

    def _fit(self, dataset: DataFrame) -> GaussianMixtureModel:
        with self._examples(dataset) as examples:
            limits = self._get(self.maxIter), self._get(self.tol)
            maximise = partial(_maximised, self._start(examples), *limits)
            mixture, iterations, likelihood = iterate(examples, maximise)
        learned = mixture.weights.tolist(), mixture.means, mixture.covariances
        model = self._fitted(GaussianMixtureModel(*learned))
        results = iterations, self._get(self.probabilityCol), float(likelihood)
        model._summary = GaussianMixtureSummary(*model._overview(dataset), *results)
        return model

    def _start(self, examples: Examples) -> _Mixture:
        k, size, seed = self._get(self.k), examples.size, self._get(self.seed)
        if k * size**2 > _MOST_COVARIANCES:
            fault = f"has {size:,} features, but k times its square may be {_MOST_COVARIANCES:,}"
            raise invalid(self._get(self.featuresCol), fault, "PCA makes fewer features.")
        centers = first_centers(examples, examples.rdd, k, seed, rounds=_START_ROUNDS)
        # With too few distinct rows, the distributions that are left over get no weight.
        return _Mixture(np.ones(k), np.resize(centers, (k, size)), np.zeros((k, size, size)))


def _maximised(
    points: _Mixture, most_iterations: int, tolerance: float, over: Pass
) -> tuple[_Mixture, int, float]:
    """The mixture that grows from these points, its iterations and its log likelihood."""
    mixture = points.refitted(*over(partial(points.statistics, is_hard=True))[1:])
    iterations, likelihood, change = 0, -math.inf, math.inf
    while iterations < most_iterations and change > tolerance:
        new, *moments = over(mixture.statistics)
        mixture, change, likelihood = mixture.refitted(*moments), abs(new - likelihood), new
        iterations += 1
    return mixture, iterations, likelihood
