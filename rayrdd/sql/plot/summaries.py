"""The queries that bring a DataFrame of any size down to what a chart shows.

Values that are null, NaN or infinite have no place on an axis, and summaries leave them out.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rayrdd.errors import PySparkValueError
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe.syntax import quoted

MAX_OUTLIERS = 1001
_POSITION = "__plotted_row__"


class Box(NamedTuple):
    """Under the names of plotly's arguments. The fences are the last values within reach."""

    q1: Any
    median: Any
    q3: Any
    mean: Any
    lowerfence: Any
    upperfence: Any


def first_rows(frame: DataFrame) -> Any:
    return frame.limit(frame.sparkSession.conf._plot_rows()).toPandas()


def sampled_rows(frame: DataFrame) -> Any:
    """Rows from all over the DataFrame, in its order."""
    shuffled = frame.withColumn(_POSITION, F.monotonically_increasing_id()).orderBy(F.rand())
    return first_rows(shuffled).sort_values(_POSITION, ignore_index=True).drop(columns=_POSITION)


def extent(frame: DataFrame, names: Sequence[str]) -> tuple[float, float]:
    low, high = _stacked(frame, names).agg(F.min("value"), F.max("value")).collect()[0]
    if low is None:
        raise PySparkValueError(f"There is no number to plot in {', '.join(names)}.")
    return low, high


def bin_counts(
    frame: DataFrame, names: Sequence[str], low: float, width: float, bins: int
) -> list[list[int]]:
    """For each column, the values in each bin. The last bin includes its upper edge."""
    value = F.col("value")
    guess = F.floor((value - low) / width)
    # The division rounds, so a value beside an edge is compared with the edge as it is drawn.
    exact = (
        F.when(value < guess * width + low, guess - 1)
        .when(value >= (guess + 1) * width + low, guess + 1)
        .otherwise(guess)
    )
    counted = _stacked(frame, names).groupBy("column", F.least(exact, F.lit(bins - 1))).count()
    counts = [[0] * bins for _ in names]
    for column, at, count in counted.collect():
        counts[column][at] = count
    return counts


def densities(
    frame: DataFrame, names: Sequence[str], points: Sequence[float], bandwidth: float
) -> list[list[float]]:
    """For each column, its density at each point."""
    grid = frame.sparkSession.createDataFrame(list(enumerate(points)), "at int, point double")
    distance = (F.col("point") - F.col("value")) / bandwidth
    pairs = _stacked(frame, names).crossJoin(F.broadcast(grid))
    means = pairs.groupBy("column", "at").agg(F.avg(F.exp(distance * distance * -0.5)))
    result = [[math.nan] * len(points) for _ in names]
    for column, at, mean in means.collect():
        result[column][at] = mean / (bandwidth * math.sqrt(2 * math.pi))
    return result


def box(frame: DataFrame, name: str, reach: float) -> tuple[Box, list[Any]]:
    """A column's box, and its outliers, farthest first. `reach` is in interquartile ranges."""
    value = F.col("value")
    values = frame.select(F.col(quoted(name)).alias("value")).where(_is_finite(value))
    quartiles, mean = values.agg(
        F.percentile_approx(value, [0.25, 0.5, 0.75]), F.avg(value)
    ).collect()[0]
    if quartiles is None:
        return Box(None, None, None, None, None, None), []
    q1, median, q3 = map(float, quartiles)
    number = value.cast("double")
    is_near = number.between(q1 - reach * (q3 - q1), q3 + reach * (q3 - q1))
    fences = values.where(is_near).agg(F.min(value), F.max(value)).collect()[0]
    outliers = values.where(~is_near).orderBy(F.abs(number - median).desc(), value.desc())
    farthest = [row[0] for row in outliers.take(MAX_OUTLIERS)]
    return Box._make([*quartiles, mean, *fences]), farthest


def _stacked(frame: DataFrame, names: Sequence[str]) -> DataFrame:
    """A row of `column`, a position in `names`, and `value` for each value of these columns."""
    numbers = F.array(*(F.col(quoted(name)).cast("double") for name in names))
    stacked = frame.select(F.posexplode(numbers).alias("column", "value"))
    return stacked.where(_is_finite(F.col("value")))


def _is_finite(value: Column) -> Column:
    # To SQL, NaN is greater than infinity.
    return F.abs(value.cast("double")) < math.inf
