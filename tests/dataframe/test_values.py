"""Values on their way between Python, Arrow, pandas and the engine's layout."""

import array
import time
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.inference import infer_schema
from rayrdd_dataframe.data.interop import from_arrow, from_pandas, to_pandas, to_public
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.data.rows import from_rows, to_batch, to_rows
from rayrdd_dataframe.errors import PySparkException
from rayrdd_dataframe.row import Row

NEW_YORK = "America/New_York"
FLAT_VALUES = {
    T.BooleanType(): st.booleans(),
    T.ByteType(): st.integers(-128, 127),
    T.LongType(): st.integers(-(2**63), 2**63 - 1),
    T.FloatType(): st.floats(width=32, allow_nan=False),
    T.DoubleType(): st.floats(allow_nan=False),
    T.DecimalType(38, 18): st.integers(1 - 10**38, 10**38 - 1).map(lambda n: Decimal(f"{n}e-18")),
    T.StringType(): st.text(max_size=20),
    T.BinaryType(): st.binary(max_size=20),
    T.DateType(): st.dates(),
    T.TimestampNTZType(): st.datetimes(),
    T.DayTimeIntervalType(): st.timedeltas(timedelta(-(10**8)), timedelta(10**8)),
    T.NullType(): st.none(),
}


def struct_of(types):
    return T.StructType(T.StructField(f"x{index}", kind) for index, kind in enumerate(types))


TYPES = st.recursive(
    st.sampled_from(list(FLAT_VALUES)),
    lambda inner: (
        inner.map(T.ArrayType)
        | inner.map(lambda value: T.MapType(T.StringType(), value))
        | st.lists(inner, max_size=3).map(struct_of)
    ),
    max_leaves=5,
)


def values_of(kind):
    match kind:
        case T.ArrayType():
            return st.lists(st.none() | values_of(kind.elementType), max_size=3)
        case T.MapType():
            return st.dictionaries(st.text("ab"), st.none() | values_of(kind.valueType), max_size=3)
        case T.StructType():
            return st.tuples(*(st.none() | values_of(field.dataType) for field in kind))
    return FLAT_VALUES[kind]


@pytest.fixture
def in_new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", NEW_YORK)
        time.tzset()
        yield
    time.tzset()


@pytest.fixture(scope="module")
def kernel():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield connection


@settings(derandomize=True, max_examples=100)
@given(st.data())
def test_values_survive_every_passage(kernel, data):
    schema = struct_of(data.draw(st.lists(TYPES, min_size=1, max_size=3)))
    rows = data.draw(st.lists(values_of(schema), max_size=5))
    table = pa.Table.from_batches([to_batch(rows, schema)])
    table.validate(full=True)
    assert to_rows(table, schema) == rows
    assert to_rows(table.slice(1), schema) == rows[1:]

    public = to_public(table.slice(1), schema, NEW_YORK)
    assert to_rows(from_arrow(public, schema, NEW_YORK)[1], schema) == rows[1:]

    casts = ", ".join(f"c{i}::{duckdb_type(field.dataType)}" for i, field in enumerate(schema))
    kernel.execute(f"SET arrow_large_buffer_size = {data.draw(st.booleans())}")
    kernel.register("input", table)
    computed = kernel.sql(f"SELECT {casts} FROM input").to_arrow_table()
    assert to_rows(computed, schema) == rows
    assert to_public(computed.slice(1), schema, NEW_YORK).equals(public)


@pytest.mark.parametrize(
    ("rows", "names", "ddl", "values"),
    [
        ([(1, None), (None, b"a")], ["x"], "x BIGINT,_2 BINARY", [(1, None), (None, b"a")]),
        ([("a",), (True,), (1.5,)], None, "_1 STRING", [("a",), ("true",), ("1.5",)]),
        ([{"b": 1, "a": 2}], ["x", "y"], "x BIGINT,y BIGINT", [(2, 1)]),
        ([{"b": 1}, {"a": 3}], None, "b BIGINT,a BIGINT", [(1, None), (None, 3)]),
        ([Row(b=1, a=Row(c=[1.0]))], None, "b BIGINT,a STRUCT<c: ARRAY<DOUBLE>>", [(1, ([1.0],))]),
        ([namedtuple("P", "p")({1: "x"})], None, "p MAP<BIGINT, STRING>", [({1: "x"},)]),
        ([SimpleNamespace(z=1, a=True)], None, "a BOOLEAN,z BIGINT", [(True, 1)]),
        ([[array.array("B", [1])]], None, "_1 ARRAY<SMALLINT>", [([1],)]),
        ([(), ()], None, "", [(), ()]),
    ],
)
def test_inference(rows, names, ddl, values):
    schema, batch = from_rows(rows, names)
    assert schema == infer_schema(rows, names)
    assert schema.toDDL() == ddl
    assert to_rows(batch, schema) == values


@pytest.mark.parametrize(
    ("rows", "condition"),
    [
        ([], "CANNOT_INFER_EMPTY_SCHEMA"),
        ([1], "CANNOT_INFER_SCHEMA_FOR_TYPE"),
        ([([None],)], "CANNOT_DETERMINE_TYPE"),
        ([(1,), (1.5,)], "CANNOT_MERGE_TYPE"),
        ([([1, 1.5],)], "CANNOT_INFER_TYPE_FOR_FIELD"),
        ([({1},)], "CANNOT_INFER_TYPE_FOR_FIELD"),
        ([(1, 2), (1,)], "STRUCT_ARRAY_LENGTH_MISMATCH"),
    ],
)
def test_failed_inference(rows, condition):
    with pytest.raises(PySparkException, match=condition):
        infer_schema(rows, None)


@pytest.mark.parametrize(
    ("row", "ddl", "condition"),
    [
        ((1, 2), "a int", "FIELD_STRUCT_LENGTH_MISMATCH"),
        (1, "a int", "FIELD_DATA_TYPE_UNACCEPTABLE"),
        ((1,), "a double", "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME"),
        ((True,), "a int", "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME"),
        (([1.5],), "a array<int>", "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME"),
        ((300,), "a byte", "VALUE_OUT_OF_BOUNDS"),
        ((2**63,), "a long", "VALUE_OUT_OF_BOUNDS"),
        ((timedelta.max,), "a interval day", "VALUE_OUT_OF_BOUNDS"),
        ((None,), "a int not null", "FIELD_NOT_NULLABLE_WITH_NAME"),
        (({None: 1},), "a map<int,int>", "FIELD_NOT_NULLABLE_WITH_NAME"),
        ((Decimal(1000),), "a decimal(4,2)", "NUMERIC_VALUE_OUT_OF_RANGE.WITHOUT_SUGGESTION"),
        ((Decimal("NaN"),), "a decimal(4,2)", "NUMERIC_VALUE_OUT_OF_RANGE.WITHOUT_SUGGESTION"),
    ],
)
def test_a_value_that_does_not_fit_raises(row, ddl, condition):
    with pytest.raises(PySparkException) as caught:
        to_batch([row], T.parse_type(ddl))
    assert caught.value.getCondition() == condition


def test_conversions_that_spark_makes():
    schema = T.parse_type("a decimal(4,2), b date, c struct<x: int not null>, d double")
    batch = to_batch([(Decimal("1.245"), datetime(2020, 1, 1, 3), None, 1)], schema, verify=False)
    assert repr(to_rows(batch, schema)) == (
        "[Row(a=Decimal('1.25'), b=datetime.date(2020, 1, 1), c=None, d=1.0)]"
    )


def test_naive_datetimes_are_local(in_new_york):
    winter = datetime(2020, 1, 1, 0, 0, 0, 7)
    schema, batch = from_rows([(winter,), (datetime(2020, 7, 1, 4, tzinfo=UTC),), (None,)])
    assert batch[0].to_pylist() == [winter.replace(hour=5), datetime(2020, 7, 1, 4), None]
    assert to_rows(batch, schema) == [(winter,), (datetime(2020, 7, 1),), (None,)]


def test_a_date_beyond_python_raises():
    with pytest.raises(PySparkException, match="years 1 to 9999"):
        to_rows(pa.table([pa.array([4_000_000], pa.date32())], ["c0"]), T.parse_type("a date"))


def test_renaming_one_collected_row_leaves_the_others():
    schema, batch = from_rows([Row(a=1), Row(a=2)])
    first, second = to_rows(batch, schema)
    first.__fields__ = ["b"]
    assert (first.b, second.a) == (1, 2)


@pytest.mark.parametrize(("zone", "hour", "minute"), [(NEW_YORK, 5, 0), ("GMT-2:30", 2, 30)])
def test_zoneless_arrow_timestamps_are_in_the_session_zone(zone, hour, minute):
    given = pa.table({"l": [[datetime(2020, 1, 1)]], "d": pa.array(["a"]).dictionary_encode()})
    schema, table = from_arrow(given, None, zone)
    assert schema.toDDL() == "l ARRAY<TIMESTAMP>,d STRING"
    assert to_public(table, schema, zone).to_pylist() == [
        {"l": [datetime(2020, 1, 1, hour, minute, tzinfo=UTC)], "d": "a"}
    ]


def test_pandas_round_trip():
    frame = pd.DataFrame(
        {
            "i": np.array([1, 2], "int8"),
            "f": [1.0, np.nan],
            "s": ["a", None],
            "t": pd.to_datetime(["2020-01-01 01:00", "2020-11-01 01:30"]).as_unit("us"),
            "span": pd.to_timedelta([1, 2], unit="s").as_unit("us"),
            "day": [date(2020, 1, 1), None],
            "exact": [Decimal("1.5"), None],
            "record": [{"a": 1}, {"a": 2}],
        }
    )
    schema, table = from_pandas(frame, None, NEW_YORK)
    assert table["c3"].to_pylist() == [datetime(2020, 1, 1, 6), datetime(2020, 11, 1, 6, 30)]
    pd.testing.assert_frame_equal(to_pandas(table, schema, NEW_YORK), frame)
    assert list(to_pandas(table.slice(0, 0), schema, NEW_YORK).dtypes) == list(frame.dtypes)


def test_pandas_under_a_schema():
    skipped = pd.Timestamp("2020-03-08 02:30")
    frame = pd.DataFrame([[1.0, {"x": 1}, 1, skipped], [np.nan, None, "a", pd.NaT]])
    schema = T.parse_type("a int, a map<string,int>, c string, t timestamp")
    table = from_pandas(frame, schema, NEW_YORK)[1]
    result = to_pandas(table, schema, NEW_YORK)
    assert list(result.columns) == schema.names
    assert result.iloc[0].tolist() == [1, {"x": 1}, "1", pd.Timestamp("2020-03-08 03:30")]
    with pytest.raises(PySparkException, match="FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME"):
        from_pandas(pd.DataFrame({"a": [1.5]}), T.parse_type("a int"), "UTC")


@pytest.mark.parametrize("key", ["{}", "float({})", "array({})", "named_struct('a', {})"])
def test_the_key_of_a_group_of_zeros_has_no_sign(spark, key):
    zeros = spark.range(3).selectExpr(key.format("(id - 5) * 0D"))
    assert "-0.0" in str(zeros.collect())
    assert "-0.0" not in str(zeros.distinct().collect())
