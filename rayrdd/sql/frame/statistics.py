"""Summaries of columns: moments, quantiles, correlation and frequent values."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import chain
from typing import TYPE_CHECKING, Any

from rayrdd.errors import IllegalArgumentException, PySparkTypeError, PySparkValueError
from rayrdd.sql.column import Column, ColumnOrName, col, invoke, lit
from rayrdd.sql.frame.base import Base
from rayrdd.sql.window import Window
from rayrdd_dataframe import types as T

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame

_DESCRIBED = ("count", "mean", "stddev", "min", "max")
_SUMMARIZED = ("count", "mean", "stddev", "min", "25%", "50%", "75%", "max")
_LEAST_SUPPORT = 1e-4


class Statistics(Base):
    @property
    def stat(self) -> "DataFrameStatFunctions":
        """The statistical methods, gathered in one object."""
        return DataFrameStatFunctions(self._frame)

    def describe(self, *cols: str | list[str]) -> "DataFrame":
        """The count, mean, standard deviation, least and greatest of these columns, or of all."""
        names = _listed(cols)
        return (self._frame.select(names) if names else self._frame).summary(*_DESCRIBED)

    def summary(self, *statistics: str | list[str]) -> "DataFrame":
        """A row of text for each statistic, with a column for each number or string column.

        >>> df.summary("count", "count_distinct", "mean", "stddev", "min", "99.9%", "max")
        """
        names = _listed(statistics) or _SUMMARIZED
        points = {name: _percentage(name) for name in names if name.endswith("%")}
        columns = [
            (self[at], one)
            for at, one in enumerate(self._relation.attributes)
            if isinstance(one.type, T.NumericType | T.StringType)
        ]
        cells = []
        for name in names:
            cells.append(lit(name))
            cells += [_statistic(name, column, one.type, points) for column, one in columns]
        # The count makes one row even where there is no column to summarize.
        totals, texts = _as_texts(self._frame.agg(*cells, invoke("count", lit(1))))
        rows = invoke("stack", lit(len(names)), *texts[:-1])
        table = totals.select(rows).toDF("summary", *(one.name for _, one in columns))._relation
        return self._with(
            table.then(table.plan, [one.changed(nullable=True) for one in table.fields])
        )

    def approxQuantile(
        self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
    ) -> list[Any]:
        """A column's quantiles, or a list of them for each of several, without nulls and NaNs.

        They are exact, which is within any `relativeError`.
        """
        if not isinstance(col, str | list | tuple):
            raise PySparkTypeError("col must be a name or a list of names.", "NOT_EXPECTED_TYPE")
        if not isinstance(probabilities, list | tuple) or not all(
            isinstance(one, int | float) and 0 <= one <= 1 for one in probabilities
        ):
            raise PySparkTypeError(
                "probabilities must be a list of numbers from 0 to 1.", "NOT_EXPECTED_TYPE"
            )
        if not isinstance(relativeError, int | float):
            raise PySparkTypeError("relativeError must be a number.", "NOT_EXPECTED_TYPE")
        if relativeError < 0:
            raise PySparkValueError("relativeError cannot be negative.", "NEGATIVE_VALUE")
        numbers = [self._number(name) for name in ([col] if isinstance(col, str) else col)]
        found: list[Any] = [[] for _ in numbers]
        if numbers and probabilities:
            quantiles = [
                _quantiles(invoke("nanvl", one, lit(None)), probabilities) for one in numbers
            ]
            found = [one or [] for one in self._frame.agg(*quantiles).collect()[0]]
        return found[0] if isinstance(col, str) else found

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """Pearson's correlation of two columns. As in Spark, a null counts as zero."""
        if method and method != "pearson":
            raise PySparkValueError('The only method is "pearson".', "VALUE_NOT_ALLOWED")
        return self._of_pair("corr", col1, col2, undefined=math.nan)

    def cov(self, col1: str, col2: str) -> float:
        """The sample covariance of two columns. As in Spark, a null counts as zero."""
        return self._of_pair("covar_samp", col1, col2, undefined=0.0)

    def crosstab(self, col1: str, col2: str) -> "DataFrame":
        """How often each pair occurs: a row for each `col1` value, a column for each of `col2`."""
        down, across = (_label(self._named(name)) for name in (col1, col2))
        pairs = self._frame.select(
            down.alias("down"), invoke("replace", across, lit("`"), lit("")).alias("across")
        )
        table = pairs.groupBy("down").pivot("across").count()
        cells = [invoke("coalesce", table[at], lit(0)) for at in range(1, len(table.columns))]
        return table.select(table[0], *cells).toDF(f"{col1}_{col2}", *table.columns[1:])

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> "DataFrame":
        """One row, with an array for each column of the values in more than `support` of the rows.

        As in Spark, an array may hold rarer values too, up to `1 / support` in all.
        """
        if not isinstance(cols, list | tuple):
            raise PySparkTypeError("cols must be a list of names.", "NOT_EXPECTED_TYPE")
        support = support or 0.01
        if not _LEAST_SUPPORT <= support <= 1:
            raise IllegalArgumentException(f"support must be from {_LEAST_SUPPORT} to 1.")
        if not cols:
            raise IllegalArgumentException("freqItems needs a column.")
        arrays = [self._most_frequent(name, int(1 / support)) for name in cols]
        row = reduce(lambda left, right: left.crossJoin(right), arrays)
        return row.toDF(*(f"{name}_freqItems" for name in cols))

    def _most_frequent(self, name: str, room: int) -> "DataFrame":
        """All the values if there is `room`, or else those that beat the first one left out."""
        counts = self._frame.groupBy(self._named(name).alias("value")).count()
        leaders, everything = counts.sort(col("count").desc()).limit(room + 1), Window.partitionBy()
        all_fit = invoke("count", lit(1)).over(everything) <= room
        is_ahead = col("count") > invoke("min", "count").over(everything)
        kept = leaders.withColumn("kept", all_fit | is_ahead).filter("kept")
        # Inside a struct, a null is collected too.
        return kept.agg(invoke("collect_list", invoke("struct", "value"))["value"])

    def _of_pair(self, function: str, first: str, second: str, undefined: float) -> float:
        numbers = [invoke("coalesce", self._number(name), lit(0.0)) for name in (first, second)]
        result = self._frame.agg(invoke(function, *numbers)).collect()[0][0]
        return undefined if result is None else float(result)

    def _named(self, name: str) -> Column:
        if not isinstance(name, str):
            raise PySparkTypeError(f"{name!r} is not a column's name.", "NOT_EXPECTED_TYPE")
        return self._column(name)

    def _number(self, name: str) -> Column:
        column = self._named(name)
        kind = self._frame.select(column).schema[0].dataType
        if not isinstance(kind, T.NumericType):
            raise IllegalArgumentException(f"{name} holds {kind.simpleString()}, not numbers.")
        return column.cast("double")


class DataFrameStatFunctions:
    """What `df.stat` gives."""

    __module__ = "rayrdd.sql.dataframe"  # Where users import it from.

    def __init__(self, df: "DataFrame") -> None:
        self.df = df

    def approxQuantile(
        self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
    ) -> list[Any]:
        """See `DataFrame.approxQuantile`."""
        return self.df.approxQuantile(col, probabilities, relativeError)

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """See `DataFrame.corr`."""
        return self.df.corr(col1, col2, method)

    def cov(self, col1: str, col2: str) -> float:
        """See `DataFrame.cov`."""
        return self.df.cov(col1, col2)

    def crosstab(self, col1: str, col2: str) -> "DataFrame":
        """See `DataFrame.crosstab`."""
        return self.df.crosstab(col1, col2)

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> "DataFrame":
        """See `DataFrame.freqItems`."""
        return self.df.freqItems(cols, support)

    def sampleBy(
        self, col: ColumnOrName, fractions: Mapping[Any, float], seed: int | None = None
    ) -> "DataFrame":
        """See `DataFrame.sampleBy`."""
        return self.df.sampleBy(col, fractions, seed)


def _listed(names: Sequence[Any]) -> Sequence[str]:
    return names[0] if len(names) == 1 and isinstance(names[0], list) else names


def _as_texts(row: "DataFrame") -> tuple["DataFrame", list[Column]]:
    """A frame of the same one row, and each of its values there as text.

    Planning a cast takes milliseconds, so the values of one type share one, in an array.
    """
    places: dict[T.DataType, list[int]] = {}
    for at, field in enumerate(row.schema):
        places.setdefault(field.dataType, []).append(at)
    arrays = (invoke("array", *(row[at] for at in some)) for some in places.values())
    joined = invoke("concat", *(one.cast("array<string>") for one in arrays))
    # From a generator, which the optimizer does not copy to each place that reads it.
    texts = row.select(invoke("explode", invoke("array", joined)))
    index_of = {at: index for index, at in enumerate(chain.from_iterable(places.values()))}
    return texts, [invoke("get", texts[0], lit(index_of[at])) for at in sorted(index_of)]


def _statistic(name: str, column: Column, kind: T.DataType, points: Mapping[str, float]) -> Column:
    number = column.try_cast("double") if isinstance(kind, T.StringType) else column
    if name in points:
        # Every percentile indexes the same aggregate, so a column is sorted once.
        return _quantiles(number, list(points.values()))[list(points).index(name)]
    match function := name.lower():
        case "count" | "approx_count_distinct" | "min" | "max":
            return invoke(function, column)
        case "count_distinct":
            return invoke("count", column, distinct=True)
        case "mean" | "stddev":
            return invoke(function, number)
    raise _unrecognized(name)


def _percentage(name: str) -> float:
    try:
        fraction = float(name.removesuffix("%")) / 100
    except ValueError:
        raise _unrecognized(name) from None
    if not 0 <= fraction <= 1:
        raise IllegalArgumentException(f"{name} is not from 0% to 100%.")
    return fraction


def _unrecognized(name: str) -> IllegalArgumentException:
    return IllegalArgumentException(
        f"There is no statistic {name!r}. Choose from {', '.join(_DESCRIBED)}, count_distinct, "
        "approx_count_distinct, and percentiles such as 90%.",
        "UNRECOGNIZED_STATISTIC",
    )


def _quantiles(number: Column, fractions: Sequence[float]) -> Column:
    return invoke("percentile_approx", number, lit([float(one) for one in fractions]))


def _label(column: Column) -> Column:
    return invoke("when", column.isNull(), lit("null"), column.cast("string"))
