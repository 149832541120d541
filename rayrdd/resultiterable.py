"""The names of `pyspark.resultiterable`."""

from rayrdd.core.resultiterable import ResultIterable

__all__ = ["ResultIterable"]
