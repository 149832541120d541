"""A query's plan as it ran: each stage with its operators, rows and time."""

from rayrdd.ui.records import QueryRecord, StageAttempt, StageRecord
from rayrdd.ui.units import byte_text, counted, short_site, time_text


def stages_of(query: QueryRecord) -> list[StageRecord]:
    """The stages of its jobs in their order, but for those that only wait for exchanges."""
    stages = {id: stage for job in query.jobs for id, stage in job.stages.items()}
    return [one for _, one in sorted(stages.items()) if one.outline.is_map or plan_of(one)]


def plan_of(stage: StageRecord) -> str:
    """What its tasks compute of any query. The last operator comes first."""
    return "\n".join(step.query_part.plan for step in stage.outline.steps if step.query_part)


def measured_plan(query: QueryRecord) -> str:
    sections = [f"On the driver\n{query.local_plan}"] if query.local_plan else []
    for stage in reversed(stages_of(query)):
        runs = "; then ".join(map(_measures, stage.attempts)) or "not run"
        work = plan_of(stage) or short_site(stage.outline.call_site)
        sections.append(f"Stage {stage.outline.id}: {runs}\n{work}")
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
