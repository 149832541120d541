"""The history as JSON, with the names that Spark's REST API uses wherever it has one."""

import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from rayrdd.engine.events import CachedCopy, CachedDataset, RunningTask, TaskEnded
from rayrdd.engine.messages import Cause, Metrics
from rayrdd.ui import plans
from rayrdd.ui.monitor import Cluster, Monitor
from rayrdd.ui.records import (
    JobRecord,
    NodeRecord,
    QueryRecord,
    StageAttempt,
    StageRecord,
    StreamBatch,
    StreamRecord,
)
from rayrdd.ui.redaction import Redactor
from rayrdd.version import SPARK_VERSION, __version__

Json = dict[str, Any]

_CAUSES = {
    Cause.EXCEPTION: "It raised an exception",
    Cause.INPUT_LOST: "Its input was lost",
    Cause.WORKER_DIED: "Its worker crashed or was killed",
    Cause.NODE_DIED: "Its node was lost",
    Cause.OUT_OF_MEMORY: "It ran out of memory",
    Cause.DISK_FULL: "The disk was full",
    Cause.RESULT_TOO_LARGE: "Its result was too large",
}


class Api:
    """One moment's answers. It is made and used within the history's `current()`."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._history = monitor.history
        self._conf = monitor.conf()
        self._redactor = Redactor(self._conf, monitor.settings)
        self._redacted = cache(self._redactor.text)
        self._running: dict[int, list[RunningTask]] = defaultdict(list)
        for task in monitor.running_tasks():
            self._running[task.info.stage].append(task)

    def application(self, failure: str | None = None) -> Json:
        monitor = self._monitor
        attempt = {
            "startTime": _stamp(monitor.started),
            "endTime": _stamp(monitor.ended),
            "duration": _millis((monitor.ended or time.time()) - monitor.started),
            "completed": monitor.ended is not None,
            "appSparkVersion": SPARK_VERSION,
        }
        return _present(
            id=monitor.id,
            name=self._shown(self._conf.get("spark.app.name")),
            attempts=[_present(**attempt)],
            master=self._shown(self._conf.get("spark.master")),
            rayrddVersion=__version__,
            failureReason=self._shown(failure),
        )

    def environment(self) -> Json:
        settings = sorted(self._conf.items())
        return {"sparkProperties": [[k, self._redactor.setting(k, v)] for k, v in settings]}

    def job(self, job: JobRecord) -> Json:
        runs, unstarted = job.attempts, job.unstarted()
        skipped = [one for one in unstarted if job.ended or one.outline.id in job.reused]
        statuses = [run.status for run in runs]
        return _present(
            jobId=job.id,
            name=self._shown(job.call_site),
            description=self._shown(job.description),
            submissionTime=_stamp(job.started),
            completionTime=_stamp(job.ended),
            stageIds=sorted(job.stages),
            jobGroup=self._shown(job.group),
            jobTags=sorted(map(self._redacted, job.tags)),
            status=job.status,
            numTasks=sum(run.size for run in runs) + _partitions(unstarted),
            numActiveTasks=sum(len(self._active(run)) for run in runs),
            numCompletedTasks=sum(run.succeeded for run in runs),
            numSkippedTasks=_partitions(skipped),
            numFailedTasks=sum(run.failed for run in runs),
            numKilledTasks=sum(run.killed for run in runs),
            numActiveStages=statuses.count("ACTIVE"),
            numCompletedStages=statuses.count("COMPLETE"),
            numSkippedStages=len(skipped),
            numFailedStages=statuses.count("FAILED"),
            duration=_millis(job.seconds),
            numReusedTasks=_partitions([one for one in skipped if one.outline.id in job.reused]),
            numRebuiltPartitions=sum(run.rebuilt for run in runs),
            failureReason=self._shown(job.error),
            queryIds=sorted(job.queries & self._history.queries.keys()),
        )

    def stages_of(self, job: JobRecord) -> list[Json]:
        """Its stages as it saw them, with their tasks."""
        stages = [self.stage(job.stages[run.stage], run, tasks=True) for run in job.attempts]
        for stage in job.unstarted():
            entry = self.stage(stage, None)
            entry["reused"] = stage.outline.id in job.reused
            entry["status"] = "SKIPPED" if job.ended or entry["reused"] else "PENDING"
            stages.append(entry)
        return sorted(stages, key=lambda one: (one["stageId"], one["attemptId"]))

    def attempts(self, stage: StageRecord, *, tasks: bool = False) -> list[Json]:
        """Its runs, newest first."""
        runs = [self.stage(stage, run, tasks=tasks) for run in reversed(stage.attempts)]
        return runs or [self.stage(stage, None)]

    def stage(self, stage: StageRecord, run: StageAttempt | None, *, tasks: bool = False) -> Json:
        outline = stage.outline
        is_awaited = any(outline.id in job.stages for job in self._history.running.values())
        metrics = run.metrics if run else Metrics()
        entry: Json = {
            "status": "PENDING" if is_awaited and not outline.is_complete else "SKIPPED",
            "stageId": outline.id,
            "attemptId": 0,
            "numTasks": outline.partitions,
            "numActiveTasks": 0,
            "numCompleteTasks": 0,
            "numFailedTasks": 0,
            "numKilledTasks": 0,
            "executorRunTime": 0,
            "inputRecords": metrics.input_rows,
            "inputBytes": metrics.input_bytes,
            "shuffleReadRecords": metrics.shuffle_read_rows,
            "shuffleReadBytes": metrics.shuffle_read_bytes,
            "shuffleWriteRecords": metrics.output_rows * outline.is_map,
            "shuffleWriteBytes": metrics.output_bytes * outline.is_map,
            "resultRecords": metrics.output_rows * (not outline.is_map),
            "resultSize": metrics.output_bytes * (not outline.is_map),
            "diskBytesSpilled": metrics.spilled_bytes,
            "name": self._shown(outline.call_site),
            "rddIds": [step.id for step in outline.steps],
            "parentIds": outline.parents,
            "plan": self._shown(plans.plan_of(stage)),
            "steps": [
                _present(
                    name=self._shown(step.name),
                    callSite=self._shown(step.call_site),
                    kind=step.kind,
                    cache="read" if step.is_cached else "written" if step.is_persisted else None,
                )
                for step in outline.steps
            ],
        }
        if run:
            entry |= self._progress(run)
        if run and tasks:
            entry["tasks"] = {str(one["taskId"]): one for one in self.tasks(stage, run)}
        return entry

    def _progress(self, run: StageAttempt) -> Json:
        skew = run.skew
        return _present(
            status=run.status,
            attemptId=run.number,
            numTasks=run.size,
            numActiveTasks=len(self._active(run)),
            numCompleteTasks=run.succeeded,
            numFailedTasks=run.failed,
            numKilledTasks=run.killed,
            submissionTime=_stamp(run.started),
            completionTime=_stamp(run.ended),
            failureReason=self._shown(run.error) if run.status == "FAILED" else None,
            executorRunTime=_millis(run.task_seconds),
            duration=_millis(run.seconds),
            numRebuiltPartitions=run.rebuilt,
            skew=skew
            and {
                "medianDuration": skew.median_seconds * 1000,
                "maxDuration": skew.max_seconds * 1000,
                "medianBytes": skew.median_bytes,
                "maxBytes": skew.max_bytes,
            },
        )

    def tasks(self, stage: StageRecord, run: StageAttempt) -> list[Json]:
        ended = {task.serial: task for task in (*run.failures, *run.tasks)}
        tasks = [self._ended_task(task, stage.outline.is_map) for task in ended.values()]
        for info, node, started in self._active(run):
            place = (info.serial, info.partition, info.attempt, node)
            tasks.append(_task(*place, started, time.time() - started, "RUNNING"))
        return sorted(tasks, key=lambda task: task["taskId"])

    def _ended_task(self, task: TaskEnded, is_map: bool) -> Json:
        place, metrics = (task.serial, task.partition, task.attempt, task.node), task.metrics
        entry = _task(*place, task.started, task.seconds, task.outcome.name)
        if task.cause:
            message = f"{_CAUSES[task.cause]}.\n\n{self._redacted(task.traceback)}"
            return entry | {"errorMessage": message.rstrip()}
        rows, size = metrics.output_rows, metrics.output_bytes
        entry["numRebuiltPartitions"] = task.rebuilt
        entry["taskMetrics"] = {
            "executorRunTime": entry["duration"],
            "diskBytesSpilled": metrics.spilled_bytes,
            "resultRecords": rows * (not is_map),
            "resultSize": size * (not is_map),
            "inputMetrics": {"recordsRead": metrics.input_rows, "bytesRead": metrics.input_bytes},
            "shuffleReadMetrics": {
                "recordsRead": metrics.shuffle_read_rows,
                "bytesRead": metrics.shuffle_read_bytes,
            },
            "shuffleWriteMetrics": {"recordsWritten": rows * is_map, "bytesWritten": size * is_map},
        }
        return entry

    def query(self, query: QueryRecord, *, details: bool) -> Json:
        def jobs(status: str) -> list[int]:
            return [job.id for job in query.jobs if job.status == status]

        entry = {
            "id": query.id,
            "status": query.status,
            "description": self._shown(query.description or query.call_site),
            "submissionTime": _stamp(query.started),
            "duration": _millis(query.total_seconds),
            "runningJobIds": jobs("RUNNING"),
            "successJobIds": jobs("SUCCEEDED"),
            "failedJobIds": jobs("FAILED"),
            "errorMessage": self._shown(query.failure or ""),
            "name": self._shown(query.call_site),
        }
        if details:
            entry["planDescription"] = self._shown(plans.measured_plan(query))
            first_jobs = {id: job.id for job in reversed(query.jobs) for id in job.stages}
            entry["stages"] = [
                run | {"jobId": first_jobs[stage.outline.id]}
                for stage in plans.stages_of(query)
                for run in reversed(self.attempts(stage))
            ]
        return entry

    def executors(self, cluster: Cluster, *, lost_too: bool) -> list[Json]:
        alive = {node.address: node for node in cluster.nodes}
        lost = [address for address, node in self._history.nodes.items() if node.lost and lost_too]
        running = [task.node for tasks in self._running.values() for task in tasks]
        entries = []
        for address in sorted({*alive, *lost}):
            node, past = alive.get(address), self._history.nodes.get(address, NodeRecord())
            entry = _present(
                id=address,
                hostPort=address,
                isActive=node is not None,
                memoryUsed=cluster.held_on(address, on_disk=False),
                diskUsed=cluster.held_on(address, on_disk=True),
                totalCores=node.slots if node else 0,
                activeTasks=running.count(address),
                failedTasks=past.failed,
                completedTasks=past.succeeded,
                totalDuration=_millis(past.task_seconds),
                maxMemory=node.cache_memory if node else 0,
                removeTime=_stamp(past.lost),
            )
            entries.append(entry)
        return entries

    def cached(self, dataset: CachedDataset) -> Json:
        storage, by_node = dataset.storage, defaultdict(list)
        for copy in dataset.copies:
            by_node[copy.node].append(copy)
        level = "Disk " * storage.disk + "Memory " * storage.memory
        return {
            "id": dataset.id,
            "name": self._shown(dataset.name or dataset.call_site),
            "numPartitions": dataset.partitions,
            "storageLevel": f"{level}Serialized {storage.replicas}x Replicated",
            **_use(dataset.copies),
            "dataDistribution": [
                {"address": node, **_use(copies)} for node, copies in sorted(by_node.items())
            ],
        }

    def stream(self, stream: StreamRecord, *, details: bool) -> Json:
        """Without `details`, it has only its latest batch."""
        batches = list(stream.batches)
        return _present(
            id=stream.id,
            kind=stream.kind,
            name=self._shown(stream.name),
            sources=self._shown(stream.sources),
            status=stream.status,
            submissionTime=_stamp(stream.started),
            duration=_millis(stream.seconds),
            numBatches=stream.batch_count,
            numInputRows=stream.rows,
            failureReason=self._shown(stream.error),
            batches=list(map(_batch, batches if details else batches[-1:])),
        )

    def _active(self, run: StageAttempt) -> list[RunningTask]:
        return [] if run.ended else self._running[run.stage]

    def _shown(self, text: str | None) -> str | None:
        """Every text that a user had a hand in goes through here."""
        return text and self._redacted(text)


def _task(
    serial: int, partition: int, attempt: int, node: str, start: float, seconds: float, status: str
) -> Json:
    return {
        "taskId": serial,
        "index": partition,
        "partitionId": partition,
        "attempt": attempt,
        "launchTime": _stamp(start),
        "duration": _millis(seconds),
        "executorId": node,
        "host": node.rpartition(":")[0],
        "status": status,
    }


def _batch(batch: StreamBatch) -> Json:
    return _present(
        batchId=batch.id,
        submissionTime=_stamp(batch.started),
        duration=_millis(batch.seconds),
        numInputRows=batch.rows,
        inputRowsPerSecond=batch.rows_per_second,
        schedulingDelay=batch.delay and _millis(batch.delay),
        numStateRows=batch.state_rows,
        stateBytes=batch.state_bytes,
    )


def _use(copies: Sequence[CachedCopy]) -> Json:
    return {
        "numCachedPartitions": len({copy.partition for copy in copies}),
        "memoryUsed": sum(copy.size for copy in copies if not copy.on_disk),
        "diskUsed": sum(copy.size for copy in copies if copy.on_disk),
    }


def _partitions(stages: Sequence[StageRecord]) -> int:
    return sum(stage.outline.partitions for stage in stages)


def _present(**fields: object) -> Json:
    """Spark leaves out a field that has no value."""
    return {name: value for name, value in fields.items() if value is not None}


def _millis(seconds: float) -> int:
    return round(seconds * 1000)


def _stamp(at: float | None) -> str | None:
    if at is None:
        return None
    return datetime.fromtimestamp(at, UTC).isoformat("T", "milliseconds").replace("+00:00", "GMT")
