"""The names of `pyspark.sql`."""

from rayrdd.sql.session import SparkSession
from rayrdd.sql.types import Row

__all__ = ["Row", "SparkSession"]
