"""Draws, hashes and the modes of arithmetic, through the public API. The values are PySpark's."""

import datetime
from decimal import Decimal

import pytest

from rayrdd import errors
from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F


@pytest.fixture
def unforced(start):
    """Draws follow the partitions, so these must be the ones that were asked for."""
    return SparkSession(start({}))


def values(frame):
    return [row[0] for row in frame.collect()]


def test_a_seed_gives_sparks_sample_and_split(unforced):
    assert values(unforced.range(0, 10, 1, 2).sample(0.5, 3)) == [0, 4, 6, 7, 8, 9]
    splits = unforced.range(0, 8, 1, 1).selectExpr("7 - id").randomSplit([1.0, 1.0], 3)
    assert [sorted(values(one)) for one in splits] == [[0, 4, 5], [1, 2, 3, 6, 7]]


def test_draws_take_constants_and_seeds(unforced):
    drawn = unforced.range(0, 1, 1, 1).select(F.uniform(0, 10, 3), F.randstr(5, 3), F.uuid(5))
    assert tuple(drawn.first()) == (2, "nurJI", "99b370cd-2be6-4419-b53a-bf23bbe7c58b")


def test_uuids_without_a_seed_differ_by_row_and_stay_on_a_second_read(spark):
    frame = spark.range(0, 9000, 1, 2).select(F.uuid())
    first = values(frame)
    assert len(set(first)) == 9000
    assert values(frame) == first


@pytest.mark.parametrize("hashed", [F.hash, F.xxhash64])
def test_a_hash_does_not_depend_on_the_rows_around_it(spark, hashed):
    text = F.when(F.col("id") % 7 > 0, F.repeat(F.col("id").cast("string"), F.col("id") % 23))
    frame = spark.range(5000).select("id", hashed(text, F.array(text, text), "id").alias("hash"))
    together = dict(frame.collect())
    for alone in (7, 2047, 4999):
        assert frame.where(F.col("id") == alone).first().hash == together[alone]


def test_exponentials_and_logarithms_have_javas_last_digit(spark):
    calls = (
        F.exp(F.lit(1)),
        F.log(F.lit(3)),
        F.log2(F.lit(3)),
        F.cosh(F.lit(1)),
        F.log10(F.lit(1000)),
    )
    expected = 2.7182818284590455, 1.0986122886681096, 1.584962500721156, 1.543080634815244, 3.0
    assert tuple(spark.range(1).select(*calls).first()) == expected


def test_former_names_warn_and_work(spark):
    with pytest.warns(FutureWarning, match="shiftleft"):
        shifted = F.shiftLeft(F.lit(21), 1)
    assert values(spark.range(1).select(shifted)) == [42]


def test_a_column_keeps_the_mode_that_it_was_built_in(spark):
    largest = spark.range(2**31 - 1, 2**31).select(F.col("id").cast("int"))
    strict = largest.select(F.col("id") + 1)
    spark.conf.set("spark.sql.ansi.enabled", False)
    assert values(largest.select(F.col("id") + 1)) == [-(2**31)]
    with pytest.raises(errors.ArithmeticException, match="ARITHMETIC_OVERFLOW"):
        strict.collect()


@pytest.mark.parametrize(
    ("target", "error"),
    [
        ("int", errors.NumberFormatException),
        ("date", errors.DateTimeException),
        ("boolean", errors.SparkRuntimeException),
        ("interval day", errors.IllegalArgumentException),
    ],
)
def test_a_bad_cast_raises_the_exception_of_its_target(spark, target, error):
    with pytest.raises(error):
        spark.range(1).select(F.lit("x").cast(target)).collect()


def test_days_have_names_and_a_bare_time_is_todays(spark):
    row = spark.sql(
        "SELECT current_date(), date('today'), date('tomorrow'), string(timestamp('5:06'))"
    ).first()
    assert (row[1], row[2]) == (row[0], row[0] + datetime.timedelta(days=1))
    assert row[3].endswith(" 05:06:00")


@pytest.mark.parametrize("zero", ["cast('-0.0' as double)", "-0D", "-0.0F", "0D * -1"])
@pytest.mark.parametrize("rows", ["values (1) t(c)", "range(1, 2) t(c)"])
def test_the_two_zeros_are_different_constants(unforced, zero, rows):
    texts = f"select format_number(0D, int(c)), format_number({zero}, int(c)) from {rows}"
    assert unforced.sql(texts).collect() == [("0.0", "-0.0")]


@pytest.mark.parametrize("form", ["{}", "max({})", "max({}) over ()", "array({})[0]"])
def test_a_computed_negative_zero_keeps_its_sign(unforced, form):
    zeros = ("0D", "rint(-0.1D)", "-zero", "if(id > 0, -0D, 1 / 0)")
    texts = ", ".join(f"string({form.format(f'id * {zero}')})" for zero in zeros)
    rows = unforced.sql(f"select {texts} from (select id, 0D zero from range(1, 2))")
    assert rows.collect() == [("0.0", "-0.0", "-0.0", "-0.0")]


def test_a_tiny_double_fits_a_decimal_without_whole_digits(unforced):
    numbers = [1e-30, -1.5e-5, 0.5, 6e-39, 1e-300, 1.0, 1e20, None]
    df = unforced.createDataFrame(zip(numbers), "x double")
    wanted = [*map(Decimal, ["1e-30", "-1.5e-5", "0.5", "1e-38", "0"]), None, None, None]
    assert values(df.select(df.x.try_cast("decimal(38,38)"))) == wanted
