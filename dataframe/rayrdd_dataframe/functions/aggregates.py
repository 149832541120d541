"""Aggregate functions. Each is a scalar expression over `Aggregate` nodes, DuckDB's primitives."""

from rayrdd_dataframe.functions import statistics, summaries  # noqa: F401
