"""The names of `pyspark.sql.types`."""

from rayrdd_dataframe.row import Row

__all__ = ["Row"]
