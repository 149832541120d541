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
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.marks import NO_JVM, Unsupported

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

    def observe(self, observation: Observation, *exprs: Column) -> "DataFrame":
        """This DataFrame, with aggregates of its rows available from `observation.get`."""
        if not isinstance(observation, Observation):
            raise unsupported("observe with a name, for a listener", "Pass an Observation.")
        observation._watch(self.agg(*exprs))
        return self

    def transform(
        self, func: Callable[Concatenate["DataFrame", ...], "DataFrame"], *args: Any, **kwargs: Any
    ) -> "DataFrame":
        """`func(self, ...)`, so that your own steps can be chained."""
        return func(self, *args, **kwargs)
