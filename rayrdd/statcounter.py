"""The names of `pyspark.statcounter`."""

from rayrdd.core.statcounter import StatCounter

__all__ = ["StatCounter"]
