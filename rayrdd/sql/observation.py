"""Named metrics of a DataFrame."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from rayrdd.errors import PySparkAssertionError

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame


class Observation:
    """Takes the aggregates that are given to `DataFrame.observe`.

    They are computed by a query of their own when `get` is first read.
    """

    def __init__(self, name: str | None = None) -> None:
        self._name = name
        self._metrics: DataFrame | None = None

    @cached_property
    def get(self) -> dict[str, Any]:
        if self._metrics is None:
            raise PySparkAssertionError(
                "Pass this to DataFrame.observe first.", "NO_OBSERVE_BEFORE_GET"
            )
        return self._metrics.collect()[0].asDict()

    def _watch(self, metrics: "DataFrame") -> None:
        if self._metrics is not None:
            raise PySparkAssertionError("An Observation serves only once.", "REUSE_OBSERVATION")
        self._metrics = metrics
