"""The names of `pyspark.files`."""

from rayrdd.core.files import SparkFiles

__all__ = ["SparkFiles"]
