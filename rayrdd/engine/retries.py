"""What a task's failure means: try again, perhaps more gently, or give up with the cause."""

from rayrdd.engine import tracebacks
from rayrdd.engine.connection import Connection
from rayrdd.engine.job import result_too_large
from rayrdd.engine.messages import Cause, Failure
from rayrdd.engine.run import Attempt, Run
from rayrdd.engine.settings import Settings
from rayrdd.errors import PySparkException, PythonException, SparkRuntimeException

_DEFAULT_TRIES = 4
# Lost nodes and blocks are not the task's fault, so they only have to stop some time.
_MAX_LOSSES = 100


def judge(
    attempt: Attempt, failure: Failure, connection: Connection, settings: Settings
) -> Exception | None:
    """The error that ends the attempt's jobs, or None if the task should run again."""
    run, partition, cause = attempt.run, attempt.partition, failure.cause
    place = f"partition {partition} of stage {run.number} ({run.stage.dataset.label})"
    detail = tracebacks.render(failure.chain)
    if failure.verdict:
        return failure.verdict
    if cause is Cause.RESULT_TOO_LARGE:
        return result_too_large(settings.max_result_size)
    if cause is Cause.DISK_FULL:
        return SparkRuntimeException(
            f"The disk is full on node {attempt.node.address}, in {place}. Free some space, or "
            f"point spark.local.dir at a larger disk.\n\n{detail}"
        )
    if cause in (Cause.INPUT_LOST, Cause.NODE_DIED):
        run.losses[partition] += 1
        if run.losses[partition] < _MAX_LOSSES:
            return None
        return SparkRuntimeException(f"The node or input of {place} was lost {_MAX_LOSSES} times.")

    # The kernel's out-of-memory killer looks like any other crash, until it strikes again.
    crashed_again = cause is Cause.WORKER_DIED and run.failures[partition] > 0
    if cause is Cause.OUT_OF_MEMORY or crashed_again:
        slots = attempt.slots or run.slots
        had_company = slots < attempt.node.slots and not run.stage.barrier
        run.slots = max(run.slots, 2 * slots) if had_company else run.slots
        run.thrift = min(2 * run.thrift, 16)
        if cause is Cause.OUT_OF_MEMORY and had_company:
            return None

    run.failures[partition] += 1
    run.failed_on[partition] = attempt.node.id
    tries = run.failures[partition]
    default = 1 if connection.is_local and cause is Cause.EXCEPTION else _DEFAULT_TRIES
    if tries < (connection.max_failures or settings.max_failures or default):
        return None
    place += f", on all {tries} attempts" if tries > 1 else ""
    if cause is Cause.EXCEPTION:
        headline = failure.chain[0].summary.partition("\n")[0]
        if detail == headline:
            return PythonException(f"{headline}\n  in {place}")
        return PythonException(f"{headline}\n  in {place}\n\n{detail}")
    what = "ran out of memory" if cause is Cause.OUT_OF_MEMORY else "crashed or was killed"
    return SparkRuntimeException(f"The worker {what} in {place}.\n\n{detail}")


def too_few_slots(run: Run, seats: int) -> PySparkException:
    return SparkRuntimeException(
        f"The barrier stage ({run.stage.dataset.label}) needs {run.stage.dataset.num_partitions} "
        f"tasks at once, but there are slots for {seats}. Use fewer partitions."
    )
