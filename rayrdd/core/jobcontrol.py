"""The methods of `SparkContext` that label a thread's jobs, and cancel them."""

from rayrdd.core import properties
from rayrdd.engine import labels
from rayrdd.engine.application import Application
from rayrdd.errors import IllegalArgumentException


class JobControl:
    """Groups, tags and other local properties belong to the thread that sets them."""

    _application: Application

    def setLocalProperty(self, key: str, value: str | None) -> None:
        """Set a property that this thread's tasks can read. None removes it."""
        if value is None:
            properties.of_this_thread().pop(key, None)
        else:
            properties.of_this_thread()[key] = value

    def getLocalProperty(self, key: str) -> str | None:
        return properties.of_this_thread().get(key)

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        """Put this thread's later jobs into a group, which `cancelJobGroup` can cancel."""
        self.setLocalProperty(labels.GROUP, groupId)
        self.setJobDescription(description)
        self.setInterruptOnCancel(interruptOnCancel)

    def setJobDescription(self, value: str | None) -> None:
        self.setLocalProperty(labels.DESCRIPTION, value)

    def setInterruptOnCancel(self, interruptOnCancel: bool) -> None:
        """Recorded as a property. A cancelled job's tasks are stopped either way."""
        self.setLocalProperty(labels.INTERRUPT, str(bool(interruptOnCancel)).lower())

    def addJobTag(self, tag: str) -> None:
        """Tag this thread's later jobs, for `cancelJobsWithTag`."""
        self._set_tags(self.getJobTags() | {_checked(tag)})

    def removeJobTag(self, tag: str) -> None:
        self._set_tags(self.getJobTags() - {_checked(tag)})

    def clearJobTags(self) -> None:
        self._set_tags(set())

    def getJobTags(self) -> set[str]:
        return labels.tags_in(properties.of_this_thread())

    def cancelJobGroup(self, groupId: str) -> None:
        """Make the group's running jobs raise, and stop their tasks."""
        reason = f"as part of the job group {groupId}"
        self._application.cancel(lambda job: job.get(labels.GROUP) == groupId, reason)

    def cancelJobsWithTag(self, tag: str) -> None:
        _checked(tag)
        self._application.cancel(lambda job: tag in labels.tags_in(job), f"for its tag {tag}")

    def cancelAllJobs(self) -> None:
        self._application.cancel(lambda _: True, "along with all other jobs")

    def _set_tags(self, tags: set[str]) -> None:
        self.setLocalProperty(labels.TAGS, ",".join(sorted(tags)) or None)


def _checked(tag: str) -> str:
    if not tag or "," in tag:
        raise IllegalArgumentException(f"A job tag cannot be empty or contain a comma: {tag!r}")
    return tag
