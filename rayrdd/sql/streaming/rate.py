"""Streams that count: so many rows a second, or so many a batch."""

import time
from collections.abc import Sequence

from rayrdd.core.context import SparkContext
from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.io.options import Options
from rayrdd.sql.streaming.connectors import Cursor, Offset, Stream
from rayrdd_dataframe import types as T
from rayrdd_dataframe.builtin_sources import Range
from rayrdd_dataframe.sources import Source

_SCHEMA = T.StructType().add("timestamp", T.TimestampType()).add("value", T.LongType())
_MOST_SECONDS_PER_BATCH = 60


class _Counting(Stream, Cursor):
    """Each step has the same number of rows. An offset has the steps so far, and their origin."""

    schema = _SCHEMA

    def __init__(self, context: SparkContext, options: Options, rows: int) -> None:
        self._rows = rows
        self._partitions = options.count("numPartitions") or context.defaultParallelism

    @property
    def description(self) -> str:
        return self.identity

    def open(self, folder: str) -> Cursor:
        return self

    def count(self, start: Offset, end: Offset) -> int:
        return int(self._rows * (end["steps"] - start["steps"]))

    def read(self, start: Offset, end: Offset) -> Source:
        numbers = range(self._rows * start["steps"], self._rows * end["steps"])
        return _Stamped(numbers, self._partitions, f"{start['origin']} + {self._milliseconds()}")

    def _milliseconds(self) -> str:
        """SQL for how long after the origin the row `n` comes."""
        raise NotImplementedError


class Rate(_Counting):
    def __init__(self, context: SparkContext, options: Options) -> None:
        options.refuse("rampUpTime")
        super().__init__(context, options, options.count("rowsPerSecond") or 1)

    @property
    def identity(self) -> str:
        return f"rate of {self._rows} rows a second"

    def first(self) -> Offset:
        return {"origin": time.time_ns() // 10**6, "steps": 0}

    def latest(self, start: Offset) -> Offset:
        return start | {"steps": max(start["steps"], int(time.time() - start["origin"] / 1000))}

    def bounded(self, start: Offset, end: Offset) -> Offset:
        return end | {"steps": min(end["steps"], start["steps"] + _MOST_SECONDS_PER_BATCH)}

    def _milliseconds(self) -> str:
        return f"(n * 2000 + {self._rows}) // {2 * self._rows}"


class RatePerBatch(_Counting):
    def __init__(self, context: SparkContext, options: Options) -> None:
        if (rows := options.count("rowsPerBatch")) is None:
            raise IllegalArgumentException("rate-micro-batch needs the option rowsPerBatch.")
        super().__init__(context, options, rows)
        self._origin = options.count("startTimestamp", least=0) or 0
        advance = options.count("advanceMillisPerBatch", least=0)
        self._advance = 1000 if advance is None else advance

    @property
    def identity(self) -> str:
        return f"rate of {self._rows} rows a batch, {self._advance} ms apart"

    def first(self) -> Offset:
        return {"origin": self._origin, "steps": 0}

    def latest(self, start: Offset) -> Offset:
        return start | {"steps": start["steps"] + 1}

    def _milliseconds(self) -> str:
        return f"n // {self._rows} * {self._advance}"


class _Stamped(Range):
    def __init__(self, numbers: range, partitions: int, milliseconds: str) -> None:
        super().__init__(numbers, partitions)
        self.schema = _SCHEMA
        self._values = f"make_timestamp(1000 * ({milliseconds}))", "n"

    def value_range(self, column: int) -> tuple[int, int] | None:
        return super().value_range(0) if column else None

    def select(self, columns: Sequence[int], part: int, parts: int) -> str:
        values = ", ".join(self._values[at] for at in columns) or "0"
        return f"SELECT {values} FROM ({super().select([0], part, parts)}) numbers(n)"
