"""Between DataFrames and RDDs, with enough rows that they travel as columns."""

import datetime
from decimal import Decimal
from operator import add

import pytest

from rayrdd.errors import PySparkException
from rayrdd.sql import Row, SparkSession
from rayrdd.sql import functions as F

ROWS = 20_000
SCHEMA = (
    "id long, small short, word string, ratio double, rough float, ok boolean, nothing string, "
    "day date, price decimal(9, 2), tags array<string>, count int"
)


def record(n):
    return (
        n - 5,
        n % 100 if n % 3 else None,
        ("é😀", "", None, f"w{n % 7}")[n % 4],
        float("nan") if n == 17_000 else n / 7,
        n / 4,
        n % 2 == 0 if n % 5 else None,
        None,
        datetime.date(2024, 1, 1 + n % 28),
        Decimal(n).scaleb(-2),
        [f"t{n % 3}"],
        n % 11,
    )


@pytest.fixture
def spark(start):
    return SparkSession(start({"spark.sql.session.timeZone": "UTC"}))


@pytest.fixture
def frame(spark):
    return spark.createDataFrame(list(map(record, range(ROWS))), SCHEMA)


def texts(values):
    """Unlike `==`, these tell 1 from 1.0 and a tuple from a Row, and find NaN equal to itself."""
    return list(map(repr, values))


def test_a_frames_rdd_holds_the_rows_that_collect_gives(frame):
    expected = texts(frame.collect())
    assert texts(frame.rdd.collect()) == expected
    assert texts(frame.toLocalIterator()) == expected
    assert sorted(texts(frame.rdd.repartition(3).collect())) == sorted(expected)
    assert frame.select().rdd.collect() == [Row()] * ROWS


@pytest.mark.parametrize(
    "function",
    [
        lambda row: (row.word, row["small"], row[-1], row.ok, row.nothing),
        lambda row: (row.id * 2, row.rough + 1, row.ratio, row["count"]),
        lambda row: (row.day, row.price, row.tags, row[1:3]),
        lambda row: row.small is None or row.small > 50,
        lambda row: (row.count(None), callable(row.count), len(row), "word" in row),
        lambda row: (row, row.asDict()["id"]),
    ],
)
def test_functions_of_rows_give_what_python_does(frame, function):
    assert texts(frame.rdd.map(function).collect()) == texts(map(function, frame.collect()))


def test_rows_serve_as_pairs_and_as_keys(frame):
    pairs = frame.select("word", "id")
    expected = {}
    for word, number in pairs.collect():
        expected[word] = expected.get(word, 0) + number
    assert pairs.rdd.reduceByKey(add).collectAsMap() == expected
    assert pairs.rdd.groupByKey().mapValues(sum).collectAsMap() == expected
    words = frame.select("word").rdd.distinct().collect()
    assert sorted(texts(words)) == sorted(texts(Row(word=word) for word in expected))


def test_a_field_that_rows_lack_fails_the_job(frame):
    with pytest.raises(Exception, match="no field `wrod`"):
        frame.rdd.map(lambda row: row.wrod).count()


def test_a_field_of_one_row_is_no_field_of_another():
    first, second = Row(city="Oslo", rain=763), Row(rain=16)
    assert [first.city, first.rain, first.city, second.rain] == ["Oslo", 763, "Oslo", 16]
    assert not any(hasattr(other, "city") for other in (second, Row("Lima"), Row))
    assert "city" not in dir(second)


def test_an_rdd_becomes_the_frame_that_a_list_does(spark, frame):
    rdd = spark.sparkContext.parallelize(list(map(record, range(ROWS))), 2)
    expected = texts(frame.collect())
    assert texts(rdd.toDF(SCHEMA).collect()) == expected
    assert texts(spark.createDataFrame(frame.rdd, SCHEMA).collect()) == expected


@pytest.mark.parametrize(
    ("schema", "complaint"),
    [
        ("n byte", "128 lies outside"),
        ("n double", "does not take the int"),
        ("n int, m int", "2 f"),
    ],
)
def test_numbers_that_do_not_suit_the_schema_are_refused(spark, schema, complaint):
    rdd = spark.sparkContext.range(100_000, numSlices=1).map(lambda n: (n,))
    with pytest.raises(PySparkException, match=complaint):
        rdd.toDF(schema).collect()


def test_repartition_deals_rows_in_turn(spark):
    numbers = spark.sparkContext.range(200_000, numSlices=1).map(lambda n: n + 1)
    assert numbers.repartition(3).glom().collect() == [
        list(range(first, 200_001, 3)) for first in (1, 2, 3)
    ]
    dealt = spark.range(200_000).repartition(7).groupBy(F.spark_partition_id())
    found = dealt.agg(F.min(F.col("id") % 7), F.max(F.col("id") % 7), F.count("*")).collect()
    assert sorted(found) == [(n, n, n, len(range(n, 200_000, 7))) for n in range(7)]


def test_a_pivot_does_not_evaluate_the_rows_that_have_no_column(spark):
    facts = [("a", "age", "31"), ("a", "city", "Oslo"), ("b", "city", "Lima"), ("a", "age", "2")]
    frame = spark.createDataFrame(facts, "who string, fact string, value string")
    ages = frame.groupBy("who").pivot("fact", ["age"]).agg(F.sum(F.col("value").cast("int")))
    assert ages.sort(frame.who).collect() == [("a", 33), ("b", None)]


@pytest.mark.parametrize("omits", [True, False])
def test_nested_values_are_written_as_to_json_gives_them(spark, tmp_path, omits):
    frame = spark.range(0, 5000, 1, 1).selectExpr(
        "if(id % 7 = 0, null, slice(array('a', null, 'é'), 1, id % 4)) words",
        "if(id % 5 = 0, null, named_struct('n', nullif(id % 3, 0), 'in', struct('\"'))) box",
        "array(named_struct('x', id / 8, 'm', map('k', id)), null) boxes",
        "array(array(id % 2 = 0), array()) flags",
        "array_repeat(1, 0) empty",
    )
    for name, some in (("all", frame), ("few", frame.drop("boxes").limit(40))):
        some.write.json(tmp_path / name, ignoreNullFields=omits)
        expected = some.select(F.to_json(F.struct("*"), {"ignoreNullFields": omits})).collect()
        written = next((tmp_path / name).glob("part-*")).read_text()
        assert written.splitlines() == [text for (text,) in expected]
