"""Statistics of vector columns."""

from rayrdd.ml.stat.chi_square import ChiSquareTest
from rayrdd.ml.stat.correlation import Correlation
from rayrdd.ml.stat.gaussian import MultivariateGaussian
from rayrdd.ml.stat.kolmogorov_smirnov import KolmogorovSmirnovTest
from rayrdd.ml.stat.summarizer import Summarizer, SummaryBuilder

__all__ = [
    "ChiSquareTest",
    "Correlation",
    "KolmogorovSmirnovTest",
    "MultivariateGaussian",
    "Summarizer",
    "SummaryBuilder",
]
