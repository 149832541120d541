"""The names of `pyspark.conf`."""

from rayrdd.core.conf import SparkConf

__all__ = ["SparkConf"]
