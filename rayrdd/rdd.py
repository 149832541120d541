"""The names of `pyspark.rdd`."""

from rayrdd.core.estimates import BoundedFloat
from rayrdd.core.hashing import portable_hash
from rayrdd.core.partitioner import Partitioner
from rayrdd.core.rdd import RDD, PipelinedRDD, RDDBarrier

__all__ = ["RDD", "BoundedFloat", "Partitioner", "PipelinedRDD", "RDDBarrier", "portable_hash"]
