"""Statistics of vector columns."""

from rayrdd.ml.stat.chi_square import ChiSquareTest

__all__ = ["ChiSquareTest"]
