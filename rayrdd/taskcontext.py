"""The names of `pyspark.taskcontext`."""

from rayrdd.core.taskcontext import BarrierTaskContext, BarrierTaskInfo, TaskContext

__all__ = ["BarrierTaskContext", "BarrierTaskInfo", "TaskContext"]
