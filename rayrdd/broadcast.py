"""The names of `pyspark.broadcast`."""

from rayrdd.core.broadcast import Broadcast

__all__ = ["Broadcast"]
