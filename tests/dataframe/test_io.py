"""Reading and writing files."""

import datetime
import gzip
import math
import os
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rayrdd.errors import AnalysisException, PySparkException, PySparkNotImplementedError
from rayrdd_storage import commit
from rayrdd_storage.commit import Existing, StagedFile, StagedTable

MOMENT = datetime.datetime(2020, 1, 2, 3, 4, 5, 123456)
FLAT = "n int, s string, x double, d decimal(5,2), day date, at timestamp, ok boolean"
FLAT_ROWS = [
    (1, ' say "x",\r\nthen C:\\ ', 1e10, Decimal("1.50"), MOMENT.date(), MOMENT, True),
    (2, None, None, None, None, None, None),
]
NESTED = f"{FLAT}, b binary, o struct<p:array<struct<q:int>>,r:string>, m map<string,timestamp>"
NESTED_ROWS = [
    (*FLAT_ROWS[0], b"\0a", ([(1,), None], "é"), {"k": MOMENT}),
    (*FLAT_ROWS[1], None, None, None),
]


def rows(df):
    return sorted(map(tuple, df.collect()), key=repr)


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.fixture
def file(tmp_path):
    def write(content, name="data"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize(
    ("format", "schema", "data"),
    [("parquet", NESTED, NESTED_ROWS), ("json", NESTED, NESTED_ROWS), ("csv", FLAT, FLAT_ROWS)],
    ids=["parquet", "json", "csv"],
)
def test_what_is_written_is_read_back(spark, tmp_path, format, schema, data):
    df = spark.createDataFrame(data, schema)
    df.write.save(tmp_path / "out", format, header=True, compression="gzip")
    reader = spark.read if format == "parquet" else spark.read.schema(schema)
    back = reader.load(tmp_path / "out", format, header=True)
    assert back.schema == df.schema
    assert rows(back) == data


def test_parquet_keeps_intervals_and_an_empty_schema(spark, tmp_path):
    df = spark.createDataFrame([(datetime.timedelta(days=1),)], "span interval day to second")
    df.write.parquet(tmp_path / "one")
    df.filter("false").write.parquet(tmp_path / "none")
    assert rows(spark.read.parquet(tmp_path / "one")) == rows(df)
    empty = spark.read.parquet(tmp_path / "none")
    assert (empty.schema, empty.count()) == (df.schema, 0)


def test_parquet_types_of_other_writers(spark, tmp_path):
    columns = {
        "big": pa.array([2**64 - 1], pa.uint64()),
        "nanos": pa.array([-1], pa.timestamp("ns")),
        "coded": pa.array(["a"]).dictionary_encode(),
        "cased": pa.array([{"a": 1, "A": 2}]),
        "file_row_number": pa.array([7]),
    }
    pq.write_table(pa.table(columns), tmp_path / "a[1].parquet")
    pq.write_table(pa.table({"other": [1]}), tmp_path / "a1.parquet")
    before_1970 = datetime.datetime(1969, 12, 31, 23, 59, 59, 999999)
    assert rows(spark.read.parquet(tmp_path / "a[1].parquet")) == [
        (Decimal(2**64 - 1), before_1970, "a", (1, 2), 7)
    ]


def test_row_groups_are_each_read_once_and_pruning_keeps_nan(spark, tmp_path):
    table = pa.table({"n": range(100), "x": [1.0] * 99 + [math.nan]})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=7)
    df = spark.read.parquet(tmp_path / "t.parquet")
    assert [row.n for row in df.collect()] == list(range(100))
    assert rows(df.filter("x > 5").select("n")) == [(99,)]


def test_parquet_files_that_differ_are_read_by_name_and_never_narrowed(spark, tmp_path):
    pq.write_table(pa.table({"n": pa.array([1], pa.int32()), "s": ["a"]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"s": ["b"], "n": [2.5], "more": [True]}), tmp_path / "2.parquet")
    assert rows(spark.read.parquet(tmp_path).select("s")) == [("a",), ("b",)]
    with pytest.raises(PySparkException, match=r"`n` of .*2\.parquet"):
        spark.read.parquet(tmp_path).collect()
    merged = spark.read.parquet(tmp_path, mergeSchema=True)
    assert rows(merged) == [(1.0, "a", None), (2.5, "b", True)]


def test_partition_folders(spark, tmp_path):
    day = MOMENT.date()
    data = [(1, "007", 1, day), (2, "a/b=c%", 2, day), (3, None, 2, None)]
    df = spark.createDataFrame(data, "n int, code string, k int, day date")
    df.write.partitionBy("code", "k", "day").parquet(tmp_path / "out")
    assert "code=a%2Fb%3Dc%25/k=2/day=2020-01-02" in names(tmp_path / "out")
    back = spark.read.parquet(tmp_path / "out")
    assert (back.dtypes, rows(back)) == (df.dtypes, data)
    one = tmp_path / "out" / "code=007"
    assert rows(spark.read.parquet(one)) == [(1, 1, day)]
    assert rows(spark.read.parquet(one, basePath=tmp_path / "out")) == data[:1]
    next(one.rglob("*.parquet")).unlink()
    assert rows(back.filter("k = 2")) == data[1:]


def test_files_in_a_plain_subfolder_are_not_passed_over(spark, tmp_path, file):
    (tmp_path / "sub").mkdir()
    file("a"), file("b", "sub/data")
    with pytest.raises(AnalysisException, match="recursiveFileLookup"):
        spark.read.text(tmp_path)
    assert rows(spark.read.text(tmp_path, recursiveFileLookup=True)) == [("a",), ("b",)]


def test_save_modes(spark, tmp_path):
    out = tmp_path / "out"
    spark.range(2).write.parquet(out)
    with pytest.raises(AnalysisException, match="PATH_ALREADY_EXISTS"):
        spark.range(9).write.parquet(out)
    spark.range(9).write.parquet(out, "ignore")
    spark.range(1).write.parquet(out, "append")
    assert rows(spark.read.parquet(out)) == [(0,), (0,), (1,)]
    spark.read.parquet(out).selectExpr("id + 5 id").write.parquet(out, "overwrite")
    assert rows(spark.read.parquet(out)) == [(5,), (5,), (6,)]
    assert (out / "_SUCCESS").exists()
    assert os.listdir(tmp_path) == ["out"]


def test_a_dynamic_overwrite_keeps_other_partitions(spark, tmp_path):
    out = tmp_path / "out"
    spark.range(2).selectExpr("'old' s", "id").write.parquet(out, partitionBy="id")
    writer = spark.range(1).selectExpr("'new' s", "id").write
    writer.option("partitionOverwriteMode", "dynamic").parquet(out, "overwrite", "id")
    assert rows(spark.read.parquet(out)) == [("new", 0), ("old", 1)]


def test_a_failed_job_leaves_the_old_data(spark, tmp_path):
    spark.range(2).write.parquet(tmp_path / "out")
    before = names(tmp_path)
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        spark.range(9).selectExpr("1 / (id - 8)").write.parquet(tmp_path / "out", "overwrite")
    assert names(tmp_path) == before


@pytest.mark.parametrize("existing", [Existing.KEEP, Existing.REPLACE])
def test_a_failed_commit_is_undone(tmp_path, monkeypatch, existing):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "old").touch()
    move, arrivals = commit._move, []

    def fail_at_the_last(source, destination):
        if destination.startswith(str(tmp_path / "out")):
            arrivals.append(destination)
            if existing is Existing.REPLACE or len(arrivals) == 2:
                raise OSError("No room")
        move(source, destination)

    monkeypatch.setattr(commit, "_move", fail_at_the_last)
    with StagedTable.at(str(tmp_path / "out"), existing) as table:
        files = [StagedFile(table.attempt_path(part, 0, ""), "") for part in range(2)]
        for one in files:
            open(one.path, "wb").close()
        with pytest.raises(OSError, match="No room"):
            table.publish(files)
    assert names(tmp_path) == ["out", "out/old"]


def test_a_retried_task_leaves_one_copy(spark, tmp_path):
    marker = tmp_path / "failed"

    def die_once(numbers):
        yield from ((number,) for number in numbers)
        if not marker.exists():
            marker.touch()
            os._exit(1)

    numbers = spark.sparkContext.parallelize(range(6), 2).mapPartitions(die_once)
    spark.createDataFrame(numbers, "n int").write.parquet(tmp_path / "out")
    assert rows(spark.read.parquet(tmp_path / "out")) == [(number,) for number in range(6)]


def test_text(spark, file, tmp_path):
    path = file("a|b\r\n\nc|")
    assert [row.value for row in spark.read.text(path).collect()] == ["a|b", "", "c|"]
    assert rows(spark.read.text(path, lineSep="|")) == [("a",), ("b\r\n\nc",)]
    assert rows(spark.read.text(path, wholetext=True)) == [("a|b\r\n\nc|",)]
    spark.read.text(path).write.text(tmp_path / "out")
    assert spark.read.text(tmp_path / "out").count() == 3


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ('"a ""b"", c",C:\\x\n"top\nend",\n', {}, [('a "b", c', "C:\\x"), ("top\nend", None)]),
        ('"a \\"b\\", c","d\\\\"\n', {}, [('a "b", c', "d\\")]),
        ('"C:\\x\\",1\n"b",2\n', {}, [("C:\\x\\", "1"), ("b", "2")]),
        ('"",NA,\n', {"nullValue": "NA"}, [("", None, None)]),
        ("a||b\n\nc\n", {"sep": "||"}, [("a", "b"), ("c", None)]),
        ("1\nx\n2,3\n", {"schema": "n int", "mode": "PERMISSIVE"}, [(1,), (2,), (None,)]),
        (b"K\xf6ln", {"encoding": "ISO-8859-1"}, [("Köln",)]),
    ],
)
def test_csv_dialects(spark, file, content, options, expected):
    assert rows(spark.read.csv(file(content), **options)) == expected


def test_csv_inference_and_headers_in_another_order(spark, file, tmp_path):
    file("n,big,x,zip,day,at,ok,none\n1,1,1,00501,2020-01-02,2020-01-02,true,\n", "1.csv")
    second = "big,n,x,zip,day,at,ok,none\n3000000000,2,.5,1,,2020-01-02T03:04:05Z,FALSE,\n"
    file(gzip.compress(second.encode()), "2.csv.gz")
    df = spark.read.csv(tmp_path, header=True, inferSchema=True)
    kinds = "int bigint double string date timestamp boolean string"
    assert [kind for _, kind in df.dtypes] == kinds.split()
    assert rows(df.select("n", "big", "zip")) == [(1, 1, "00501"), (2, 3000000000, "1")]


@pytest.mark.parametrize(
    ("format", "content", "options", "message"),
    [
        ("csv", "a,b\n1,2\n4,5,6\n", {}, "line 3, has 3 fields"),
        ("csv", "1;3,75\n2;4,10\n", {}, "option sep"),
        ("csv", 'a\n"b\nc\n', {}, "line 2, opens a quote"),
        ("csv", '"\\\\host"\n', {}, "option escape"),
        ("csv", b"a\nK\xf6ln\n", {}, "line 2.*encoding"),
        ("csv", "1\n1.7\n", {"schema": "qty int"}, "line 2.*`qty`.*PERMISSIVE"),
        ("csv", '"3,750"\n', {"schema": "price decimal(7,3)"}, "line 1.*`price`"),
        ("json", '{"n": 1}\n{"n": \n', {"schema": "n int"}, "line 2.*multiLine"),
        ("json", '{"n": 1}\n{"n": \n', {"mode": "FAILFAST"}, "line 2.*multiLine"),
        ("json", '{"n": [1]}\n{"n": [1.7]}\n', {"schema": "n array<int>"}, "line 2.*`n`"),
        ("parquet", "not parquet", {}, "not a whole Parquet file"),
    ],
)
def test_a_file_that_cannot_be_read_right_is_an_error(
    spark, file, format, content, options, message
):
    with pytest.raises(PySparkException, match=message):
        spark.read.load(file(content), format, **options).collect()


def test_json_inference(spark, file):
    df = spark.read.json(file('{"z": 1, "mix": 1.50, "e": []}\n{"z": 2.5, "mix": {"k": [1, 2]}}'))
    assert df.schema.simpleString() == "struct<e:array<string>,mix:string,z:double>"
    assert rows(df) == [(None, '{"k": [1, 2]}', 2.5), ([], "1.50", 1.0)]


@pytest.mark.parametrize("content", ['[\n{"n": 1},\n{"n": 2}\n]', '{\n"n": 1\n}\n{"n": 2}'])
def test_json_over_several_lines(spark, file, content):
    assert rows(spark.read.json(file(content))) == [(1,), (2,)]


@pytest.mark.parametrize("bad", ['{"n": ', "7", '{"n": 1} {"n": 2} x'])
def test_a_malformed_json_line_is_kept_as_a_corrupt_record(spark, file, bad):
    df = spark.read.json(file(f'{{"n": 1}}\n{bad}\n[{{"n": 2}}, {{"n": 3}}]'))
    assert df.columns == ["_corrupt_record", "n"]
    assert rows(df) == [(bad, None), (None, 1), (None, 2), (None, 3)]


def test_json_that_does_not_fit_a_schema(spark, file):
    path = file('{"n": \n{"n": "x", "s": "a"}\n{"n": 1}')
    kept = spark.read.json(path, "n int, s string, bad string", columnNameOfCorruptRecord="bad")
    assert rows(kept.select("bad")) == [('{"n": "x", "s": "a"}',), ('{"n": ',), (None,)]
    permissive = spark.read.json(path, "n int, s string", mode="PERMISSIVE")
    assert rows(permissive) == [(1, None), (None, "a"), (None, None)]


def test_what_is_not_supported_says_so(spark, file):
    with pytest.raises(PySparkNotImplementedError, match="locale"):
        spark.read.option("LOCALE", "de-DE").csv(file("a"))
    with pytest.raises(PySparkNotImplementedError, match="image"):
        spark.read.format("image").load(file("a"))
