"""Weighted least squares from one pass, by the normal equations."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml.blocks import Block, Examples
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.linear.optimiser import minimise
from rayrdd.ml.linear.settings import Settings, scale_of

#: The products of so many features with each other take 134 MB.
MAX_FEATURES = 4096
# A feature of which the others leave less than this share unexplained differs only by rounding.
_LEAST_OWN_VARIANCE = 1e-12


class LeastSquares(NamedTuple):
    coefficients: Array
    intercept: float
    history: list[float]
    #: Each estimate's variance, were the errors' 1, with any intercept's last. Only a direct
    #: solution gives them.
    variances: Array | None = None


class Origin(NamedTuple):
    """A point amid the data. Products are measured from it, so that they cancel no digits."""

    features: Array
    label: float
    #: Whether each feature takes more than one value.
    varies: Array

    def products(self, block: Block) -> Array:
        """The weighted sums of the products of each two among the features, the label and 1."""
        rows, roots = block.features, np.sqrt(block.weights)[:, None]
        others = np.column_stack([block.labels - self.label, np.ones(len(roots))])
        if not sparse.issparse(rows):
            table = np.hstack([rows, others])
            table[:, :-2] -= self.features
            table *= roots
            return np.asarray(table.T @ table)
        table = sparse.hstack([rows, others], "csr") * roots
        products: Array = (table.T @ table).toarray()
        shift = np.append(self.features, (0, 0))
        products -= np.outer(shift, products[-1])
        products -= np.outer(products[:, -1], shift)
        return products


def origin_of(examples: Examples, size: int) -> Origin:
    """For the first `size` features."""
    if size > MAX_FEATURES:
        raise IllegalArgumentException(
            f"The normal equations take at most {MAX_FEATURES} features, not {size}."
        )
    moments = examples.moments
    return Origin(moments.mean[:size], examples.label_moments.mean[0], moments.spread[:size] > 0)


def label_unit(mean: float, std: float, settings: Settings) -> float:
    """What the labels are divided by, as Spark does. Zero, where there is nothing to learn."""
    if std or settings.has_intercept or not mean:
        return std
    if settings.strength:
        raise IllegalArgumentException(
            "A penalty is relative to the spread of the labels, but they are all the same. Fit an "
            "intercept, or set regParam to 0."
        )
    return abs(mean)


def solve(
    products: Array, origin: Origin, settings: Settings, *, scales_penalty: bool = True
) -> LeastSquares:
    """`scales_penalty` makes the L2 penalty relative to the spread of the labels."""
    weight = products[-1, -1]
    shift = products[-1, :-1] / weight
    moments = products[:-1, :-1] / weight - np.outer(shift, shift)
    mean = np.append(origin.features, origin.label) + shift
    std = np.sqrt(np.maximum(moments.diagonal(), 0)) * np.append(origin.varies, True)
    unit = label_unit(
        mean[-1], std[-1], settings if scales_penalty else settings._replace(strength=0)
    )
    if not unit:
        return LeastSquares(np.zeros(len(origin.features)), float(mean[-1]), [0.0])
    if not settings.has_intercept:
        moments += np.outer(mean, mean)
    scale = scale_of(std[:-1])
    moments *= np.outer(both := np.append(scale, 1 / unit), both)
    l1, l2 = settings.penalties(scale, unit if scales_penalty else 1)
    curvature, pull = moments[:-1, :-1] + np.diag(l2), moments[-1, :-1]

    def objective(x: Array) -> tuple[float, Array]:
        gradient = curvature @ x - pull
        return float(moments[-1, -1] + x @ (gradient - pull)) / 2, gradient

    variances = None
    if settings.has_l1 or (factor := _cholesky(curvature)) is None:
        stopping = settings.max_iter, settings.tol
        x, history = minimise(objective, 0 * pull, *stopping, l1 if settings.has_l1 else None)
    else:
        x, history = linalg.cho_solve((factor, True), pull), [0.0]
        inverse = linalg.solve_triangular(factor, np.diag(scale), lower=True)
        variances = np.where(scale > 0, np.square(inverse).sum(axis=0), np.inf) / weight
        if settings.has_intercept:
            variances = np.append(variances, (1 + np.square(inverse @ mean[:-1]).sum()) / weight)
    coefficients = x * scale * unit
    intercept = mean[-1] - coefficients @ mean[:-1] if settings.has_intercept else 0
    return LeastSquares(coefficients, float(intercept), history, variances)


def _cholesky(matrix: Array) -> Array | None:
    """The lower factor, unless the matrix is singular."""
    try:
        factor = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return None
    is_regular = factor.diagonal() ** 2 > _LEAST_OWN_VARIANCE * matrix.diagonal()
    return factor if is_regular.all() else None
