"""A query's plan as it ran: each stage with its operators, rows and time."""

from rayrdd.ui.records import QueryRecord, StageAttempt, StageRecord
from rayrdd.ui.units import byte_text, counted, time_text


def stages_of(query: QueryRecord) -> list[StageRecord]:
    """The stages that computed a part of it, in their order."""
    stages = {id: stage for job in query.jobs for id, stage in job.stages.items()}
    return [stage for _, stage in sorted(stages.items()) if plan_of(stage, query.id)]


def plan_of(stage: StageRecord, query: int | None = None) -> str:
    """What its tasks compute of one query, or of any. The last operator comes first."""
    parts = (step.query_part for step in stage.outline.steps if step.query_part)
    return "\n".join(part.plan for part in parts if query in (None, part.query))


def measured_plan(query: QueryRecord) -> str:
    sections = [f"On the driver\n{query.local_plan}"] if query.local_plan else []
    for stage in reversed(stages_of(query)):
        runs = "; then ".join(map(_measures, stage.attempts)) or "not run"
        sections.append(f"Stage {stage.outline.id}: {runs}\n{plan_of(stage)}")
    return "\n\n".join(sections)


def _measures(attempt: StageAttempt) -> str:
    metrics = attempt.metrics
    rows_in = metrics.input_rows + metrics.shuffle_read_rows
    facts = [
        counted(attempt.size, "task"),
        rows_in and f"{counted(rows_in, 'row')} in",
        f"{counted(metrics.output_rows, 'row')} out ({byte_text(metrics.output_bytes)})",
        metrics.spilled_bytes and f"{byte_text(metrics.spilled_bytes)} spilled",
        time_text(attempt.seconds),
    ]
    return ", ".join(fact for fact in facts if isinstance(fact, str))
