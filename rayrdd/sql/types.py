"""The names of `pyspark.sql.types`."""

from rayrdd_dataframe.row import Row, named_row

__all__ = ["Row", "named_row"]
