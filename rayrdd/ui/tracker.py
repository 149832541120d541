"""`SparkContext.statusTracker`."""

from typing import NamedTuple

from rayrdd.ui.monitor import Monitor


class SparkJobInfo(NamedTuple):
    """`status` is RUNNING, SUCCEEDED or FAILED."""

    jobId: int
    stageIds: list[int]
    status: str


class SparkStageInfo(NamedTuple):
    """The latest run of a stage."""

    stageId: int
    currentAttemptId: int  # From 0. It rises each time that the stage runs again.
    name: str
    numTasks: int
    numActiveTasks: int  # Running at the moment of asking.
    numCompletedTasks: int  # Those that succeeded.
    numFailedTasks: int


class SparkExecutorInfo(NamedTuple):
    """A node, under the names that Spark gives an executor's figures."""

    host: str
    port: int
    cacheSize: int  # Bytes of cached partitions in its object store.
    numRunningTasks: int
    usedOnHeapStorageMemory: int  # The same bytes: the store stands in for the heap.
    usedOffHeapStorageMemory: int  # Always 0, since a node has one store.
    totalOnHeapStorageMemory: int  # The most that its cache may hold.
    totalOffHeapStorageMemory: int  # Always 0.


class StatusTracker:
    """The progress of jobs and stages, for as long as the history remembers them."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._history = monitor.history

    def getJobIdsForGroup(self, jobGroup: str | None = None) -> list[int]:
        """The group's jobs, newest first. With no group, the jobs that are in none."""
        with self._history.current():
            jobs = self._history.jobs.values()
            return sorted((job.id for job in jobs if job.group == jobGroup), reverse=True)

    def getActiveJobsIds(self) -> list[int]:
        """The jobs that are running."""
        with self._history.current():
            return sorted(self._history.running)

    def getActiveStageIds(self) -> list[int]:
        """The stages that are running."""
        with self._history.current():
            stages = self._history.stages.items()
            return sorted(id for id, stage in stages if stage.status == "ACTIVE")

    def getJobInfo(self, jobId: int) -> SparkJobInfo | None:
        """None for a job that is unknown or forgotten."""
        with self._history.current():
            job = self._history.jobs.get(jobId)
            return SparkJobInfo(jobId, sorted(job.stages), job.status) if job else None

    def getStageInfo(self, stageId: int) -> SparkStageInfo | None:
        """None for a stage that is unknown or forgotten."""
        with self._history.current():
            if not (stage := self._history.stages.get(stageId)):
                return None
            name = stage.outline.call_site
            if not stage.attempts:
                return SparkStageInfo(stageId, 0, name, stage.outline.partitions, 0, 0, 0)
            last = stage.attempts[-1]
            active = sum(task.info.stage == stageId for task in self._monitor.running_tasks())
            counts = (last.size, active, last.succeeded, last.failed)
            return SparkStageInfo(stageId, last.number, name, *counts)

    def getExecutorInfos(self) -> list[SparkExecutorInfo]:
        """The nodes that run tasks."""
        cluster, running = self._monitor.cluster(), self._monitor.running_tasks()
        infos = []
        for address, _slots, room in cluster.nodes:
            host, _, port = address.rpartition(":")
            used = cluster.held_on(address, on_disk=False)
            tasks = sum(task.node == address for task in running)
            infos.append(SparkExecutorInfo(host, int(port), used, tasks, used, 0, room, 0))
        return infos
