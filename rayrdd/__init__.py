"""Spark's programming model in Python, on Ray, with no JVM."""

# Loaded as PySpark loads them. Pickled records also name their classes by some of these.
from rayrdd import (  # noqa: F401
    accumulators,
    broadcast,
    conf,
    context,
    files,
    rdd,
    resultiterable,
    sql,
    statcounter,
    status,
    storagelevel,
    taskcontext,
    util,
)
from rayrdd.aliasing import replace_pyspark
from rayrdd.core.accumulators import Accumulator, AccumulatorParam
from rayrdd.core.broadcast import Broadcast
from rayrdd.core.conf import SparkConf
from rayrdd.core.context import SparkContext
from rayrdd.core.files import SparkFiles
from rayrdd.core.properties import InheritableThread, inheritable_thread_target
from rayrdd.core.rdd import RDD, RDDBarrier
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.core.taskcontext import BarrierTaskContext, BarrierTaskInfo, TaskContext
from rayrdd.serializers import CPickleSerializer, MarshalSerializer
from rayrdd.sql import HiveContext, SQLContext
from rayrdd.status import SparkExecutorInfo, SparkJobInfo, SparkStageInfo, StatusTracker
from rayrdd.util import keyword_only, since
from rayrdd.version import __version__
from rayrdd_dataframe.row import Row

__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "BarrierTaskContext",
    "BarrierTaskInfo",
    "Broadcast",
    "CPickleSerializer",
    "HiveContext",
    "InheritableThread",
    "MarshalSerializer",
    "RDDBarrier",
    "Row",
    "SQLContext",
    "SparkConf",
    "SparkContext",
    "SparkExecutorInfo",
    "SparkFiles",
    "SparkJobInfo",
    "SparkStageInfo",
    "StatusTracker",
    "StorageLevel",
    "TaskContext",
    "__version__",
    "inheritable_thread_target",
    "keyword_only",
    "replace_pyspark",
    "since",
]
