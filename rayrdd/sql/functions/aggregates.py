"""Functions of a group of rows."""

from collections.abc import Sequence

from rayrdd.sql.column import Column, ColumnOrName, invoke, lit
from rayrdd_dataframe.errors import unsupported

__all__ = [
    "any_value",
    "approxCountDistinct",
    "approx_count_distinct",
    "approx_percentile",
    "array_agg",
    "avg",
    "bit_and",
    "bit_or",
    "bit_xor",
    "bool_and",
    "bool_or",
    "collect_list",
    "collect_set",
    "corr",
    "count",
    "countDistinct",
    "count_distinct",
    "count_if",
    "covar_pop",
    "covar_samp",
    "every",
    "first",
    "first_value",
    "grouping",
    "grouping_id",
    "kurtosis",
    "last",
    "last_value",
    "max",
    "max_by",
    "mean",
    "median",
    "min",
    "min_by",
    "mode",
    "percentile",
    "percentile_approx",
    "product",
    "skewness",
    "some",
    "std",
    "stddev",
    "stddev_pop",
    "stddev_samp",
    "sum",
    "sumDistinct",
    "sum_distinct",
    "var_pop",
    "var_samp",
    "variance",
]


def count(col: ColumnOrName) -> Column:
    """How many values are not null; with `*`, how many rows there are."""
    return invoke("count", col)


def count_distinct(col: ColumnOrName, *cols: ColumnOrName) -> Column:
    """How many different combinations of values there are with no null in them."""
    return invoke("count", col, *cols, distinct=True)


def count_if(col: ColumnOrName) -> Column:
    """How many rows meet a condition."""
    return invoke("count_if", col)


def approx_count_distinct(col: ColumnOrName, rsd: float | None = None) -> Column:
    """How many different values there are. The count is exact, and so meets any `rsd`."""
    return invoke("approx_count_distinct", col)


def sum(col: ColumnOrName) -> Column:
    """The total of the values."""
    return invoke("sum", col)


def sum_distinct(col: ColumnOrName) -> Column:
    """The total, with each different value taken once."""
    return invoke("sum", col, distinct=True)


def avg(col: ColumnOrName) -> Column:
    """The arithmetic mean."""
    return invoke("avg", col)


def product(col: ColumnOrName) -> Column:
    """The values multiplied together, as a double."""
    return invoke("product", col)


def min(col: ColumnOrName) -> Column:
    """The least value."""
    return invoke("min", col)


def max(col: ColumnOrName) -> Column:
    """The greatest value."""
    return invoke("max", col)


def min_by(col: ColumnOrName, ord: ColumnOrName, k: int | None = None) -> Column:
    """The value of `col` in a row where `ord` is least."""
    return _by("min_by", col, ord, k)


def max_by(col: ColumnOrName, ord: ColumnOrName, k: int | None = None) -> Column:
    """The value of `col` in a row where `ord` is greatest."""
    return _by("max_by", col, ord, k)


def first(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    """The value in the first row, or with `ignorenulls` the first that is not null."""
    return invoke("first", col, lit(ignorenulls))


def last(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    """The value in the last row, or with `ignorenulls` the last that is not null."""
    return invoke("last", col, lit(ignorenulls))


def first_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    """`first`, under its name in standard SQL."""
    return invoke("first_value", col, lit(False if ignoreNulls is None else ignoreNulls))


def last_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    """`last`, under its name in standard SQL."""
    return invoke("last_value", col, lit(False if ignoreNulls is None else ignoreNulls))


def any_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    """One of the values, with no promise of which."""
    return invoke("any_value", col, lit(False if ignoreNulls is None else ignoreNulls))


def collect_list(col: ColumnOrName) -> Column:
    """The values other than null, as an array."""
    return invoke("collect_list", col)


def collect_set(col: ColumnOrName) -> Column:
    """The different values other than null, as an array."""
    return invoke("collect_set", col)


def stddev(col: ColumnOrName) -> Column:
    """The standard deviation of a sample."""
    return invoke("stddev", col)


def stddev_samp(col: ColumnOrName) -> Column:
    """The same as `stddev`."""
    return invoke("stddev_samp", col)


def std(col: ColumnOrName) -> Column:
    """The same as `stddev`."""
    return invoke("std", col)


def stddev_pop(col: ColumnOrName) -> Column:
    """The standard deviation of a whole population."""
    return invoke("stddev_pop", col)


def variance(col: ColumnOrName) -> Column:
    """The variance of a sample."""
    return invoke("variance", col)


def var_samp(col: ColumnOrName) -> Column:
    """The same as `variance`."""
    return invoke("var_samp", col)


def var_pop(col: ColumnOrName) -> Column:
    """The variance of a whole population."""
    return invoke("var_pop", col)


def skewness(col: ColumnOrName) -> Column:
    """How lopsided the values are: their third standardized moment."""
    return invoke("skewness", col)


def kurtosis(col: ColumnOrName) -> Column:
    """How heavy the tails are: the fourth standardized moment, less 3."""
    return invoke("kurtosis", col)


def corr(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Pearson's correlation, over the rows that have both values."""
    return invoke("corr", col1, col2)


def covar_samp(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """The covariance of a sample."""
    return invoke("covar_samp", col1, col2)


def covar_pop(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """The covariance of a whole population."""
    return invoke("covar_pop", col1, col2)


def median(col: ColumnOrName) -> Column:
    """The middle value, or the mean of the two in the middle."""
    return invoke("median", col)


def percentile(
    col: ColumnOrName, percentage: Column | float | Sequence[float], frequency: Column | int = 1
) -> Column:
    """The interpolated value at a fraction, or at each of several, of the sorted values."""
    return invoke("percentile", col, lit(percentage), lit(frequency))


def percentile_approx(
    col: ColumnOrName, percentage: Column | float | Sequence[float], accuracy: Column | int = 10000
) -> Column:
    """The least value that at least this fraction of the values do not exceed. It is exact."""
    return invoke("percentile_approx", col, lit(percentage), lit(accuracy))


def approx_percentile(
    col: ColumnOrName, percentage: Column | float | Sequence[float], accuracy: Column | int = 10000
) -> Column:
    """The same as `percentile_approx`."""
    return invoke("approx_percentile", col, lit(percentage), lit(accuracy))


def mode(col: ColumnOrName, deterministic: bool = False) -> Column:
    """The most frequent value. With `deterministic`, a tie goes to the least."""
    return invoke("mode", col, lit(deterministic))


def bool_and(col: ColumnOrName) -> Column:
    """Whether all the values are true."""
    return invoke("bool_and", col)


def every(col: ColumnOrName) -> Column:
    """The same as `bool_and`."""
    return invoke("every", col)


def bool_or(col: ColumnOrName) -> Column:
    """Whether any value is true."""
    return invoke("bool_or", col)


def some(col: ColumnOrName) -> Column:
    """The same as `bool_or`."""
    return invoke("some", col)


def bit_and(col: ColumnOrName) -> Column:
    """The bits that are set in every value."""
    return invoke("bit_and", col)


def bit_or(col: ColumnOrName) -> Column:
    """The bits that are set in any value."""
    return invoke("bit_or", col)


def bit_xor(col: ColumnOrName) -> Column:
    """The bits that are set in an odd number of values."""
    return invoke("bit_xor", col)


def grouping(col: ColumnOrName) -> Column:
    """In a rollup or cube, 1 where the row totals over `col`, and otherwise 0."""
    return invoke("grouping", col)


def grouping_id(*cols: ColumnOrName) -> Column:
    """The `grouping` of each grouped column, as the bits of one number."""
    return invoke("grouping_id", *cols)


def _by(name: str, value: ColumnOrName, order: ColumnOrName, count: int | None) -> Column:
    if count is not None:
        raise unsupported(f"`k` in `{name}`", "Rank the rows with `row_number`, and filter.")
    return invoke(name, value, order)


mean = avg
array_agg = collect_list
countDistinct = count_distinct
sumDistinct = sum_distinct
approxCountDistinct = approx_count_distinct
