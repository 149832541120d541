"""Passing whole batches through a Python function."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from rayrdd.errors import PySparkRuntimeError
from rayrdd.sql.frame.actions import Actions
from rayrdd.sql.tables import RddSource
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data import interop
from rayrdd_dataframe.errors import unsupported

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame

BatchFunction = Callable[[Iterator[Any]], Iterable[Any]]


class Mapping(Actions):
    def mapInPandas(
        self,
        func: BatchFunction,
        schema: T.StructType | str,
        barrier: bool = False,
        profile: None = None,
    ) -> "DataFrame":
        """What `func` yields, as pandas frames, from each partition's iterator of them."""
        return self._map_batches(_through_pandas, func, schema, barrier, profile)

    def mapInArrow(
        self,
        func: BatchFunction,
        schema: T.StructType | str,
        barrier: bool = False,
        profile: None = None,
    ) -> "DataFrame":
        """As `mapInPandas`, with Arrow record batches."""
        return self._map_batches(_through_arrow, func, schema, barrier, profile)

    def _map_batches(
        self,
        through: Any,
        func: BatchFunction,
        schema: T.StructType | str,
        barrier: bool,
        profile: None,
    ) -> "DataFrame":
        result = T.parse_type(schema) if isinstance(schema, str) else schema
        if profile or not isinstance(result, T.StructType):
            raise unsupported(
                "a resource profile, or a result that is not a struct, for a map of batches"
            )
        step = partial(through, func, self.schema, result, self._session._settings.time_zone)

        def compute() -> Any:
            return (self._batches().barrier() if barrier else self._batches()).mapPartitions(step)

        return self._session._from_source(
            RddSource(result, compute, self._session.sparkContext.defaultParallelism)
        )


def _through_pandas(
    func: BatchFunction,
    given: T.StructType,
    result: T.StructType,
    zone: str,
    batches: Iterable[Any],
) -> Iterator[Any]:
    for frame in func(interop.to_pandas(pa.table(batch), given, zone) for batch in batches):
        if all(isinstance(label, str) for label in frame.columns) and len(frame):
            _check_names(list(frame.columns), result)
            frame = frame[result.names]
        if len(frame):
            yield from interop.from_pandas(frame, result, zone)[1].to_batches()


def _through_arrow(
    func: BatchFunction,
    given: T.StructType,
    result: T.StructType,
    zone: str,
    batches: Iterable[Any],
) -> Iterator[Any]:
    tables = (interop.to_public(pa.table(batch), given, zone) for batch in batches)
    for batch in func(batch for table in tables for batch in table.to_batches()):
        yield from interop.from_arrow(pa.table(batch), result, zone)[1].to_batches()


def _check_names(names: list[str], result: T.StructType) -> None:
    if set(names) != set(result.names):
        raise PySparkRuntimeError(
            f"The function gave the columns {names}, but the schema has {result.names}.",
            "RESULT_COLUMN_NAMES_MISMATCH",
        )
