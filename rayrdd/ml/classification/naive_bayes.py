"""Classifiers that take the features to be independent within each class."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse, special

from rayrdd.ml.blocks import Block, Examples
from rayrdd.ml.entries import Rows, as_matrix, dense, invalid
from rayrdd.ml.linalg import DenseMatrix, DenseVector
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.moments import Moments
from rayrdd.ml.param.converters import TypeConverters
from rayrdd.ml.param.declaring import NOT_NEGATIVE, Declared, OneOf
from rayrdd.ml.param.params import Params
from rayrdd.ml.scoring import ProbabilisticClassificationModel, ProbabilisticClassifier
from rayrdd.sql.dataframe import DataFrame

# This share of the largest variance is added to each, so that a constant feature divides nothing.
_VARIANCE_FLOOR = 1e-9


class _NaiveBayesParams(Params):
    modelType = Declared(
        "multinomial or complement for counts, bernoulli for 0 and 1, gaussian for any numbers.",
        TypeConverters.toString,
        "multinomial",
        OneOf("multinomial", "complement", "bernoulli", "gaussian"),
    )
    smoothing = Declared("What is added to each count.", TypeConverters.toFloat, 1.0, NOT_NEGATIVE)


class NaiveBayesModel(ProbabilisticClassificationModel, _NaiveBayesParams):
    """`pi`, `theta` and `sigma` have a row for each of `labels`, the classes seen in training."""

    #: The logarithm of each class's share.
    pi: DenseVector
    #: The logarithm of each feature's probability or, for "gaussian", its mean.
    theta: DenseMatrix
    #: For "gaussian", each feature's variance. Otherwise it is empty.
    sigma: DenseMatrix
    labels: list[int]

    @property
    def numClasses(self) -> int:
        return self.labels[-1] + 1

    @property
    def numFeatures(self) -> int:
        return self.theta.numCols

    def _details(self) -> dict[str, Any]:
        sizes = {"numClasses": self.numClasses, "numFeatures": self.numFeatures}
        return {"modelType": self._get(self.modelType), **sizes}

    def _raw(self, features: Rows) -> Array:
        kind = self._get(self.modelType)
        _check_values(features, kind, self._get(self.featuresCol))
        raw = np.full((features.shape[0], self.numClasses), -np.inf)
        if kind == "complement":
            raw[:, self.labels] = special.log_softmax(features @ self.theta.toArray().T, axis=1)
        else:
            likelihoods = self._of_amounts if kind == "gaussian" else self._of_counts
            raw[:, self.labels] = self.pi.values + likelihoods(features)
        return raw

    def _probabilities(self, raw: Array) -> Array:
        return np.asarray(special.softmax(raw, axis=1))

    def _of_counts(self, features: Rows) -> Array:
        finite, *impossible = (features @ slopes + base for slopes, base in self._linear_forms)
        return np.where(impossible[0] > 0, -np.inf, finite) if impossible else np.asarray(finite)

    @cached_property
    def _linear_forms(self) -> list[tuple[Array, Array]]:
        """One for the log-likelihood and, without smoothing, one that counts impossible events.

        Their logarithms are kept apart because a count of 0 times an infinity would give NaN.
        """
        logs = np.stack([present := self.theta.toArray().T, np.zeros_like(present)])
        if self._get(self.modelType) == "bernoulli":
            with np.errstate(divide="ignore"):
                logs[1] = np.log1p(-np.exp(present))
        is_impossible = np.isinf(logs)
        parts = [np.where(is_impossible, 0, logs)]
        if is_impossible.any():
            parts.append(is_impossible * 1.0)
        return [(np.ascontiguousarray(one - absent), absent.sum(axis=0)) for one, absent in parts]

    def _of_amounts(self, features: Rows) -> Array:
        means, variances = self.theta.toArray(), self.sigma.toArray()
        if sparse.issparse(features):
            distances = features.power(2) @ (1 / variances).T - 2 * features @ (means / variances).T
            distances += (means**2 / variances).sum(axis=1)
        else:
            each = [np.square(features - mean) @ (1 / own) for mean, own in zip(means, variances)]
            distances = np.column_stack(each)
        return np.asarray(-(distances + np.log(variances).sum(axis=1)) / 2)


class NaiveBayes(ProbabilisticClassifier[NaiveBayesModel], _NaiveBayesParams):
    """Learns each class's distribution of each feature. It suits counts of words.

    >>> NaiveBayes(featuresCol="counts", smoothing=0.5).fit(notes).transform(new_notes)
    """

    def _fit(self, dataset: DataFrame) -> NaiveBayesModel:
        learn = _from_amounts if self._get(self.modelType) == "gaussian" else self._from_counts
        with self._examples(dataset) as examples, np.errstate(divide="ignore"):
            weights = examples.class_weights()
            labels = np.flatnonzero(weights)
            priors, theta, sigma = learn(examples, labels, weights[labels])
        matrices = as_matrix(theta, by_row=1), as_matrix(sigma, by_row=min(sigma.size, 1))
        return self._fitted(NaiveBayesModel(DenseVector(priors), *matrices, labels.tolist()))

    def _from_counts(self, examples: Examples, labels: Array, weights: Array) -> tuple[Array, ...]:
        kind, smoothing = self._get(self.modelType), self._get(self.smoothing)
        sums = dense(examples.total(partial(_sums, labels, kind, self._get(self.featuresCol))))
        if kind == "complement":
            sums = sums.sum(axis=0) - sums
        if kind == "bernoulli":
            totals = weights + 2 * smoothing
        else:
            totals = sums.sum(axis=1) + examples.size * smoothing
        theta = np.log(sums + smoothing) - np.log(totals)[:, None]
        priors = np.log(weights + smoothing) - np.log(weights.sum() + len(labels) * smoothing)
        return priors, -theta if kind == "complement" else theta, np.zeros((0, 0))


def _from_amounts(examples: Examples, labels: Array, weights: Array) -> tuple[Array, ...]:
    classes = examples.total(partial(_class_moments, labels))
    floor = _VARIANCE_FLOOR * (examples.moments.spread.max() / examples.moments.weight or 1)
    variances = np.array([one.spread / one.weight + floor for one in classes])
    priors = np.log(weights) - np.log(weights.sum())
    return priors, np.array([one.mean for one in classes]), variances


def _sums(labels: Array, kind: str, name: str, block: Block) -> Rows:
    """Each class's weighted sum of the features, which is sparse if they are."""
    _check_values(block.features, kind, name)
    rows = np.flatnonzero(block.weights)
    places = np.searchsorted(labels, block.labels[rows]), rows
    shares = sparse.csr_array((block.weights[rows], places), (len(labels), len(block.labels)))
    return shares @ block.features


def _class_moments(labels: Array, block: Block) -> tuple[Moments, ...]:
    nothing = Moments(0, 0, np.zeros(0), np.zeros(0))
    members = (np.flatnonzero(block.labels == label) for label in labels)
    return tuple(
        Moments.of(block.features[rows], block.weights[rows]) if len(rows) else nothing
        for rows in members
    )


def _check_values(features: Rows, kind: str, name: str) -> None:
    if kind == "gaussian":
        return
    values = features.data if sparse.issparse(features) else features
    unfit = values[(values != 0) & (values != 1) if kind == "bernoulli" else values < 0]
    if len(unfit):
        wanted = "0 and 1" if kind == "bernoulli" else "numbers from 0 up"
        advice = f'The modelType "{kind}" takes {wanted}, and "gaussian" any numbers.'
        raise invalid(name, f"holds the value {unfit[0]}", advice)
