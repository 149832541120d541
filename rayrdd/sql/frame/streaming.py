"""The calls that are for a DataFrame of a stream."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rayrdd.errors import AnalysisException
from rayrdd.sql.column import Column
from rayrdd.sql.frame.base import Base
from rayrdd_dataframe.plan import Plan
from rayrdd_dataframe.streaming import calls
from rayrdd_dataframe.streaming.nodes import Observed, is_streaming

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.streaming import DataStreamWriter


class Streaming(Base):
    @property
    def isStreaming(self) -> bool:
        return is_streaming(self._relation.plan)

    @property
    def writeStream(self) -> "DataStreamWriter":
        from rayrdd.sql.streaming import DataStreamWriter

        if not self.isStreaming:
            raise AnalysisException(
                "This DataFrame reads no stream. Use write.", "WRITE_STREAM_NOT_ALLOWED"
            )
        return DataStreamWriter(self._frame)

    def withWatermark(self, eventTime: str, delayThreshold: str) -> "DataFrame":
        """Let state go, and rows be dropped, once they are this far behind the latest time seen.

        >>> clicks.withWatermark("at", "10 minutes").groupBy(window("at", "1 hour")).count()
        """
        return self._apply(calls.with_watermark, eventTime, delayThreshold)

    def dropDuplicatesWithinWatermark(self, subset: Sequence[str] | None = None) -> "DataFrame":
        """As `dropDuplicates`, but a key is forgotten one watermark delay after its first row."""
        return self._with(calls.within_watermark(self._frame.dropDuplicates(subset)._relation))

    def _observed(self, name: str, metrics: Sequence[Column]) -> "DataFrame":
        relation = self._relation
        self._frame.agg(*metrics)  # A mistake in them is raised here, and not by the first batch.

        def measure(rows: Plan) -> object:
            return self._with(relation.then(rows)).agg(*metrics).first()

        observed = Observed(relation.plan, name, tuple(relation.attributes), measure)
        return self._with(relation.then(observed))
