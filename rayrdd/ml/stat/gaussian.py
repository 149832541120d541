"""The description of a normal distribution."""

from dataclasses import dataclass

from rayrdd.ml.linalg import Matrix, Vector


@dataclass(eq=False)
class MultivariateGaussian:
    """A mean and a covariance."""

    mean: Vector
    cov: Matrix
