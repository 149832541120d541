"""The names of `pyspark.context`."""

from rayrdd.core.context import SparkContext

__all__ = ["SparkContext"]
