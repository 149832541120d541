"""A query's plan as it ran: each stage with its operators, rows and time."""

from rayrdd.ui.records import QueryRecord, StageAttempt, StageRecord
from rayrdd.ui.units import byte_text, counted, short_site, time_text


def stages_of(query: QueryRecord) -> list[StageRecord]:
    """The stages of its jobs in their order, but for those that only wait for exchanges."""
    stages = {id: stage for job in query.jobs for id, stage in job.stages.items()}
    return [one for _, one in sorted(stages.items()) if one.outline.is_map or plan_of(one)]


def plan_of(stage: StageRecord) -> str:
    """What its tasks compute of any query. The last operator comes first."""
    parts = (step.query_part for step in stage.outline.steps if step.query_part)
    return "\nfed by ".join(part.plan for part in parts)


def measured_plan(query: QueryRecord) -> str:
    sections = [f"On the driver\n{query.local_plan}"] if query.local_plan else []
    for stage in reversed(stages_of(query)):
        runs = "; then ".join(_measures(one, stage.outline.is_map) for one in stage.attempts)
        work = plan_of(stage) or short_site(stage.outline.call_site)
        sections.append(f"Stage {stage.outline.id}: {runs or 'not run'}\n{work}")
    return "\n\n".join(sections)


def _measures(attempt: StageAttempt, is_map: bool) -> str:
    metrics = attempt.metrics
    rows_in = metrics.input_rows + metrics.shuffle_read_rows
    facts = [
        counted(attempt.size, "task"),
        rows_in and f"{counted(rows_in, 'row')} in",
        f"{counted(metrics.output_rows, 'row')} out",
        is_map and f"{byte_text(metrics.output_bytes)} shuffled",
        metrics.spilled_bytes and f"{byte_text(metrics.spilled_bytes)} spilled",
        time_text(attempt.seconds),
    ]
    return ", ".join(fact for fact in facts if isinstance(fact, str))
