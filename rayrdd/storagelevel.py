"""The names of `pyspark.storagelevel`."""

from rayrdd.core.storagelevel import StorageLevel

__all__ = ["StorageLevel"]
