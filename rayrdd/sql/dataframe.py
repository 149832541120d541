"""The DataFrame. Its methods are in `rayrdd.sql.frame`, one module for each family."""

from collections.abc import Callable
from typing import Any, Concatenate

from rayrdd.sql.column import Column
from rayrdd.sql.frame.columns import Columns
from rayrdd.sql.frame.combining import Combining
from rayrdd.sql.frame.mapping import Mapping
from rayrdd.sql.frame.missing import DataFrameNaFunctions, Missing
from rayrdd.sql.frame.persistence import Persistence
from rayrdd.sql.frame.reshaping import Reshaping
from rayrdd.sql.frame.rows import Rows
from rayrdd.sql.frame.statistics import DataFrameStatFunctions, Statistics
from rayrdd.sql.frame.streaming import Streaming
from rayrdd.sql.observation import Observation
from rayrdd_dataframe.approximate.questions import approximated
from rayrdd_dataframe.errors import IllegalArgumentException, unsupported
from rayrdd_dataframe.marks import NO_JVM, Unsupported
from rayrdd_dataframe.queries import Tolerance

__all__ = ["DataFrame", "DataFrameNaFunctions", "DataFrameStatFunctions"]


class DataFrame(
    Columns, Rows, Combining, Reshaping, Missing, Statistics, Persistence, Mapping, Streaming
):
    """A table with named, typed columns. Each call is checked at once, and run at an action.

    >>> spark.range(10).filter("id % 2 = 0").groupBy().sum().first()
    Row(sum(id)=20)
    """

    mergeInto = Unsupported("Use DeltaTable.merge.")
    pandas_api = Unsupported("Use toPandas, mapInPandas or applyInPandas.")
    _jdf = NO_JVM

    def approximate(
        self, error: float | None = None, confidence: float = 0.95, *, seconds: float | None = None
    ) -> "DataFrame":
        """These aggregates from a sample, within a relative `error` or else within `seconds`.

        Each aggregate `x` is followed by `x_low` and `x_high`. Where no sample will do, the query
        runs exactly, and `explain` says why.

        >>> trips.groupBy("city").agg(avg("fare").alias("fare")).approximate(error=0.05).columns
        ['city', 'fare', 'fare_low', 'fare_high']
        """
        tolerance = Tolerance(error, seconds, confidence)
        with self._session._analyzing():
            return self._with(approximated(self._relation, tolerance))

    def observe(self, observation: Observation | str, *exprs: Column) -> "DataFrame":
        """This DataFrame, with aggregates of its rows available from `observation.get`.

        A stream takes a name, under which each batch's progress has them in `observedMetrics`.
        """
        if isinstance(observation, str) and self.isStreaming:
            return self._observed(observation, exprs)
        if not isinstance(observation, Observation):
            raise unsupported("observe with a name, except on a stream", "Pass an Observation.")
        if self.isStreaming:
            raise IllegalArgumentException("A stream is observed under a name, for its progress.")
        observation._watch(self.agg(*exprs))
        return self

    def transform(
        self, func: Callable[Concatenate["DataFrame", ...], "DataFrame"], *args: Any, **kwargs: Any
    ) -> "DataFrame":
        """`func(self, ...)`, so that your own steps can be chained."""
        return func(self, *args, **kwargs)
