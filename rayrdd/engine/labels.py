"""The local properties that label a job."""

from collections.abc import Mapping

GROUP = "spark.jobGroup.id"
DESCRIPTION = "spark.job.description"
INTERRUPT = "spark.job.interruptOnCancel"
TAGS = "spark.job.tags"


def tags_in(properties: Mapping[str, str]) -> set[str]:
    return set(filter(None, properties.get(TAGS, "").split(",")))
