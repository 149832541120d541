"""The calls that run a query."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from rayrdd.core.operators.steps import Kind
from rayrdd.core.rdd import RDD
from rayrdd.errors import PySparkValueError
from rayrdd.sql.column import invoke, lit
from rayrdd.sql.frame.base import Base
from rayrdd.sql.records import to_records
from rayrdd_dataframe.analyzer import operators
from rayrdd_dataframe.analyzer.resolver import Selected
from rayrdd_dataframe.data import interop
from rayrdd_dataframe.data.rows import to_rows
from rayrdd_dataframe.display import show_html, show_string
from rayrdd_dataframe.functions.casts import pretty
from rayrdd_dataframe.functions.registry import apply
from rayrdd_dataframe.functions.structs import make_struct
from rayrdd_dataframe.plan import Scan
from rayrdd_dataframe.row import Row
from rayrdd_storage.decoding import collector_paused
from rayrdd_storage.filesystems import is_local

if TYPE_CHECKING:
    from rayrdd.sql.plot import PySparkPlotAccessor
    from rayrdd.sql.readwriter import DataFrameWriter, DataFrameWriterV2

_EXPLAIN_MODES = ("simple", "extended", "cost", "formatted", "codegen", "analyze")
_SHOWN_WIDTH = 20


class Actions(Base):
    _is_in_notebook = False

    def collect(self) -> list[Row]:
        """All the rows. They must fit under `spark.driver.maxResultSize`."""
        table = self._session._executor.table(self._relation)
        with collector_paused():
            return to_rows(table, self.schema)

    def count(self) -> int:
        return int(self._frame.select(invoke("count", lit(1))).collect()[0][0])

    def take(self, num: int) -> list[Row]:
        operators.limit(self._relation, num)  # It refuses a negative number.
        return to_rows(self._session._executor.head(self._relation, num), self.schema)

    def head(self, n: int | None = None) -> Any:
        """The first `n` rows as a list; with no `n`, the first row or None."""
        return self.first() if n is None else self.take(n)

    def first(self) -> Row | None:
        return next(iter(self.take(1)), None)

    def tail(self, num: int) -> list[Row]:
        """The last `num` rows."""
        ends: list[Row] = self.rdd.mapPartitions(partial(deque, maxlen=num)).collect()
        return list(deque(ends, maxlen=num))

    def isEmpty(self) -> bool:
        return not self._frame.select().take(1)

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Print the first `n` rows as a table. `truncate` may be the width to cut values to."""
        width = _SHOWN_WIDTH if truncate is True else int(truncate)
        print(show_string(self.columns, self._cells(n), n, width, vertical))

    @property
    def plot(self) -> "PySparkPlotAccessor":
        """Charts, as plotly figures: `df.plot.bar(x, y)`, or `df.plot(kind="bar", ...)`."""
        from rayrdd.sql.plot import PySparkPlotAccessor

        return PySparkPlotAccessor(self._frame)

    def __repr__(self) -> str:
        # A notebook asks for both forms and shows one, so the query is not run again for this one.
        if self._is_in_notebook or not (shape := self._eager_shape()):
            return f"DataFrame{self._outline}"
        return show_string(self.columns, self._cells(shape[0]), *shape, vertical=False)

    def _repr_html_(self) -> str | None:
        self._is_in_notebook = True
        shape = self._eager_shape()
        return show_html(self.columns, self._cells(shape[0]), *shape) if shape else None

    def _eager_shape(self) -> tuple[int, int] | None:
        shape = self._session.conf._eager_shape()
        return None if shape and self._frame.isStreaming else shape

    def _cells(self, rows: int) -> list[list[str]]:
        """The first rows as text, and one more if there is one."""
        with self._session._analyzing():
            items = [Selected(pretty(one), (one.name,)) for one in self._relation.attributes]
            texts = self._with(operators.selected(self._relation, items))
        return [list(row) for row in texts.take(max(rows, 0) + 1)]

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        """The rows in order, with one partition at a time on the driver."""
        return iter(to_records(self.schema, self._batches().toLocalIterator(prefetchPartitions)))

    def toJSON(self, use_unicode: bool = True) -> RDD[Any]:
        """Each row as a JSON object, in an RDD of strings, or of UTF-8 without `use_unicode`."""
        with self._session._analyzing():
            row = make_struct(self.columns, self._relation.attributes)
            item = Selected(apply("to_json", row), ("value",))
            texts = self._with(operators.selected(self._relation, [item])).rdd.map(itemgetter(0))
        return texts if use_unicode else texts.map(str.encode)

    def toArrow(self) -> Any:
        """All the rows, as a `pyarrow.Table`."""
        table = self._session._executor.table(self._relation)
        return interop.to_public(table, self.schema, self._session._settings.time_zone)

    def toPandas(self) -> Any:
        """All the rows, as a `pandas.DataFrame`."""
        table = self._session._executor.table(self._relation)
        return interop.to_pandas(table, self.schema, self._session._settings.time_zone)

    @cached_property
    def rdd(self) -> RDD[Row]:
        """The rows as an RDD. The stages before the last one are run now."""
        relation = self._relation
        batches = self._session._executor.batches(
            relation.plan, relation.attributes, repeatable=True
        )
        return batches._then(Kind.OPERATOR, partial(to_records, self.schema))

    def foreach(self, f: Callable[[Row], object]) -> None:
        self.rdd.foreach(f)

    def foreachPartition(self, f: Callable[[Iterable[Row]], object]) -> None:
        self.rdd.foreachPartition(f)

    @property
    def write(self) -> "DataFrameWriter":
        from rayrdd.sql.readwriter import DataFrameWriter

        return DataFrameWriter(self._frame)

    def writeTo(self, table: str) -> "DataFrameWriterV2":
        """A writer that creates, replaces or adds to a table."""
        from rayrdd.sql.readwriter import DataFrameWriterV2

        return DataFrameWriterV2(self._frame, table)

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        """Print the stages and exchanges; with `extended`, the logical plans before them.

        The mode "analyze" runs the query, and prints each stage as it ran, with its rows and time.
        """
        mode = (
            extended
            if isinstance(extended, str)
            else mode or ("extended" if extended else "simple")
        )
        if mode.lower() not in _EXPLAIN_MODES:
            raise PySparkValueError(f"The mode must be one of: {', '.join(_EXPLAIN_MODES)}.")
        print(self._session._executor.explain(self._relation, mode.lower()))

    def inputFiles(self) -> list[str]:
        """The files that this DataFrame reads."""
        scans = (one for one in self._relation.plan.walk() if isinstance(one, Scan))
        paths = dict.fromkeys(path for one in scans for path in one.source.files())
        return [f"file://{path}" if is_local(path) else path for path in paths]

    def _batches(self) -> RDD[Any]:
        return self._session._executor.batches(self._relation.plan, self._relation.attributes)
