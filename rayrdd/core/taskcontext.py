"""What a running task can learn about itself."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from rayrdd.engine import barrier
from rayrdd.engine.messages import Gang, TaskInfo
from rayrdd.engine.task import current_task
from rayrdd.errors import PySparkRuntimeError


class TaskContext:
    """The running task's partition, attempt and properties.

    >>> sc.range(2, numSlices=2).map(lambda _: TaskContext.get().partitionId()).collect()
    [0, 1]
    """

    def __init__(self, info: TaskInfo) -> None:
        self._info = info

    @classmethod
    def get(cls) -> "TaskContext | None":
        """The context of the running task, or None on the driver."""
        task = current_task()
        if task and task.spec.gang:
            return BarrierTaskContext(task.spec.info, task.spec.gang)
        return TaskContext(task.spec.info) if task else None

    def stageId(self) -> int:
        return self._info.stage

    def partitionId(self) -> int:
        return self._info.partition

    def attemptNumber(self) -> int:
        """How many times this partition has been tried before, in this stage."""
        return self._info.attempt

    def taskAttemptId(self) -> int:
        """A number that no other attempt of this application has."""
        return self._info.serial

    def getLocalProperty(self, key: str) -> str | None:
        """A property that the driver's thread had set when it started the job."""
        return self._info.properties.get(key)

    def cpus(self) -> int:
        return self._info.cpus

    def cpuAmount(self) -> Decimal:
        return Decimal(self._info.cpus)

    def resources(self) -> dict[str, Any]:
        """Empty: tasks are given CPUs alone."""
        return {}


@dataclass(frozen=True)
class BarrierTaskInfo:
    """Where one task of a barrier stage runs, as `host:port`."""

    address: str


class BarrierTaskContext(TaskContext):
    """The context of a task under `RDD.barrier()`, which can wait for its siblings."""

    def __init__(self, info: TaskInfo, gang: Gang) -> None:
        super().__init__(info)
        self._gang = gang

    @classmethod
    def get(cls) -> "BarrierTaskContext":
        context = TaskContext.get()
        if not isinstance(context, BarrierTaskContext):
            raise PySparkRuntimeError(
                "This code is not in a barrier stage.", "NOT_IN_BARRIER_STAGE"
            )
        return context

    def barrier(self) -> None:
        """Wait until every task of the stage has come this far."""
        self.allGather()

    def allGather(self, message: str = "") -> list[str]:
        """Wait as `barrier` does, and return every task's message, in partition order."""
        if not isinstance(message, str):
            raise TypeError(f"The message must be a str, not a {type(message).__name__}")
        return barrier.meet(self._gang, self._info.partition, message)

    def getTaskInfos(self) -> list[BarrierTaskInfo]:
        return list(map(BarrierTaskInfo, self._gang.addresses))
