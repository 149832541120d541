"""CSV, JSON, XML and text files as people save them, large, compressed and damaged."""

import csv
import datetime
import json
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from rayrdd.errors import PySparkException
from rayrdd.sql import SparkSession

DAY, LATER = datetime.date(2024, 3, 15), datetime.date(2024, 11, 3)
HEADER, BODY = "id,name,amount,day\n", "1,Åse,1234.5,2024-03-15\n2,Bo,7.25,2024-11-03\n"
CLEAN = HEADER + BODY
ROWS = [(1, "Åse", 1234.5, DAY), (2, "Bo", 7.25, LATER)]
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def spark(start):
    return SparkSession(start({"spark.sql.session.timeZone": "UTC"}))


@pytest.fixture
def file(tmp_path):
    def write(content, name="data"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write


def rows(df):
    return list(map(tuple, df.collect()))


def dated(first, second):
    return CLEAN.replace("2024-03-15", first).replace("2024-11-03", second)


SAVED = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Report\n\n" + CLEAN,
    "close title": "Report\n" + SEMICOLONS,
    "padded title": "Report,,,\n,,,\n" + CLEAN,
    "notes": "# Exported: today\n# By: us, again\n" + CLEAN,
    "empty rows": HEADER + "\n,,,\n  \n" + BODY + ",,,\n",
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "trailing separators": HEADER + BODY.replace("\n", ",\n"),
    "an empty last column": CLEAN.replace("\n", ",\n"),
    "spaces after separators": CLEAN.replace(",", ", ").replace("Bo", '"Bo"'),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "dotted dates": dated("15.03.2024", "3.11.2024"),
    "month names": dated("15 Mar 2024", "3 November 2024"),
    "year first": dated("2024/03/15", "2024/11/03"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_csv_file_as_people_save_it(spark, file, content):
    inferred = spark.read.csv(file(content), header=True, inferSchema=True)
    assert inferred.schema.simpleString() == "struct<id:int,name:string,amount:double,day:date>"
    assert rows(inferred) == ROWS
    assert rows(spark.read.csv(file(content), inferred.schema, header=True)) == ROWS


def test_the_order_of_day_and_month_is_never_guessed(spark, file):
    path = file(dated("3/15/2024", "11/3/2024"))
    inferred = spark.read.csv(path, header=True, inferSchema=True)
    assert rows(inferred) == ROWS
    assert rows(inferred.selectExpr("to_date(day, 'M/d/yyyy')")) == [(DAY,), (LATER,)]
    kept = spark.read.csv(path, header=True, inferSchema=True, preferDate=False)
    assert kept.first().day == "3/15/2024"
    path = file("11/3/2024\n")
    with pytest.warns(UserWarning, match="dateFormat='M/d/yyyy' or dateFormat='d/M/yyyy'"):
        assert rows(spark.read.csv(path, inferSchema=True)) == [("11/3/2024",)]
    with pytest.raises(PySparkException, match=r"line 1.*`day`.*dateFormat"):
        spark.read.csv(path, "day date").collect()
    assert rows(spark.read.csv(path, "day date", dateFormat="M/d/yyyy")) == [(LATER,)]


def test_a_comma_that_may_group_thousands_needs_an_option(spark, file):
    path = file("a;b\n1,234;x\n")
    for point, value in ((",", "1.234"), (".", "1234")):
        df = spark.read.csv(path, "a decimal(8,3), b string", header=True, decimalSeparator=point)
        assert rows(df) == [(Decimal(value), "x")]


@pytest.mark.parametrize(
    ("content", "settling"),
    [("Who,,What,\n" + CLEAN, {"skipRows": 1}), (HEADER + ",,EUR,\n" + BODY, {"headerRows": 2})],
)
def test_a_header_of_two_rows(spark, file, content, settling):
    with pytest.raises(PySparkException, match=r"skipRows=1.*headerRows=2"):
        spark.read.csv(file(content), header=True)
    df = spark.read.csv(file(content), header=True, inferSchema=True, **settling)
    assert (df.columns, rows(df)) == (["id", "name", "amount", "day"], ROWS)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("id,tags\n1,a;b\n2,c;d\n", {"header": True}, [("1", "a;b"), ("2", "c;d")]),
        ("tags\na;b\nc;d\n", {"header": True}, [("a;b",), ("c;d",)]),
        (",a\nx,NA\ny,1\n", {"header": True}, [("x", "NA"), ("y", "1")]),
        ("B,A,c\n1,2,3\n", {"header": True, "schema": "a int, b int"}, [(2, 1)]),
        ("b,a\n1,2\n", {"header": True, "schema": "a int, b int", "enforceSchema": True}, [(1, 2)]),
        ("a,b\n,\n", {"skipEmptyRows": False}, [("a", "b"), (None, None)]),
        ("n,s\n1, a\n2, b\n", {"header": True}, [("1", " a"), ("2", " b")]),
        ("1, a\n2, b\n", {"ignoreLeadingWhiteSpace": False}, [("1", " a"), ("2", " b")]),
        ('1, "a, b"\n2, 5" c\n', {}, [("1", "a, b"), ("2", '5" c')]),
        ("a,\n1,\n2,x\n", {"header": True}, [("1", None), ("2", "x")]),
        ("a,\n1,\n", {"header": True, "schema": "a int, b int"}, [(1, None)]),
        ("BP,1\nEni,2\nTotal,4\n", {}, [("BP", "1"), ("Eni", "2"), ("Total", "4")]),
        ('a,"",\n', {"emptyValue": "E"}, [("a", "E", None)]),
        ("a,b|c,d\ne|", {"lineSep": "|"}, [("a", "b"), ("c", "d\ne")]),
        ('#x,"\n"a||b"||c\n', {"sep": "||", "comment": "#"}, [("a||b", "c")]),
        ('"a,b\n', {"quote": ""}, [('"a', "b")]),
        ("a,é\n".encode("utf-16"), {"encoding": "UTF-16"}, [("a", "é")]),
        (
            ' a , " b " ,  \n',
            {"ignoreLeadingWhiteSpace": True, "ignoreTrailingWhiteSpace": True},
            [("a", " b ", None)],
        ),
        (
            "2024-03-15 09:00:00\n",
            {"inferSchema": True, "timeZone": "Asia/Tokyo"},
            [(datetime.datetime.fromtimestamp(1710460800),)],
        ),
    ],
)
def test_csv_options_and_files_that_only_look_odd(spark, file, content, options, expected):
    assert rows(spark.read.csv(file(content), **options)) == expected


@pytest.mark.parametrize("copies", [1, 4000])
def test_a_row_of_totals_needs_an_option(spark, file, copies):
    path = file(f"{HEADER}{BODY * copies}Total,,{1241.75 * copies},\n,,,\n")
    with pytest.raises(PySparkException, match=f"line {2 * copies + 2}, .*totalsRow=True"):
        spark.read.csv(path, header=True).count()
    assert (
        rows(spark.read.csv(path, header=True, inferSchema=True, totalsRow=True)) == ROWS * copies
    )
    assert spark.read.csv(path, header=True, totalsRow=False).count() == 2 * copies + 1


def test_a_late_value_in_a_column_that_seemed_empty_is_not_lost(spark, file):
    path = file("a,\n" + "1,\n" * 40 + "2,x\n")
    with pytest.raises(PySparkException, match="line 42, has 2 fields"):
        spark.read.csv(path, header=True).collect()
    assert rows(spark.read.csv(path, header=True, mode="PERMISSIVE"))[-1] == ("2", "x")


def test_signs_and_units_are_not_guessed_at(spark, file):
    path = file('a,b\n(3.00),3 kg\n"1,234.50-",$4\n2,5\n')
    with pytest.warns(UserWarning, match="units, or signs") as caught:
        inferred = spark.read.csv(path, header=True, inferSchema=True)
    assert (len(caught), rows(inferred)[0]) == (2, ("(3.00)", "3 kg"))
    typed = spark.read.csv(path, "a double, b double", header=True)
    assert rows(typed.select("a")) == [(-3.0,), (-1234.5,), (2.0,)]
    with pytest.raises(PySparkException, match="'3 kg' where `b` needs double"):
        typed.collect()


@pytest.mark.parametrize("odd", ["n,s\n7,x", 'n,s\r\r7,"x\ny"\r'])
def test_hundreds_of_small_files_keep_their_rows_apart(spark, tmp_path, file, odd):
    for n in range(200):
        file(odd if n == 7 else "n,s\n" + f"{n},x\n" * (n % 3), f"{n}.csv")
    df = spark.read.csv(tmp_path, "n int, s string", header=True)
    found = df.selectExpr("count(*)", "count_if(_metadata.file_name = n || '.csv')")
    assert rows(found) == [(199, 199)]
    file("n,s\n1,x\ny,x\n", "150.csv")
    with pytest.raises(PySparkException, match=r"150\.csv, line 3, has 'y'"):
        spark.read.csv(tmp_path, df.schema, header=True).collect()


def test_parse_modes_in_csv(spark, file):
    path = file('1,a\nx,b\n3\n4,d,e\n"5"x,f\n"6,g\n7,h\n')
    assert rows(spark.read.csv(path, "n int, s string, _corrupt_record string")) == [
        (1, "a", None),
        (None, "b", "x,b"),
        (3, None, "3"),
        (4, "d", "4,d,e"),
        (None, "f", '"5"x,f'),
        (None, None, '"6,g'),
        (7, "h", None),
    ]
    dropping = spark.read.csv(path, "n int, s string", mode="DROPMALFORMED")
    assert (rows(dropping), dropping.count()) == ([(1, "a"), (7, "h")], 2)


def test_json_options_and_modes(spark, file):
    path = file('{"n": 1, "e": null}\n{"n": \n[{"n": 2}, {"n": 3}]\n')
    df = spark.read.json(path, mode="DROPMALFORMED", dropFieldIfAllNull=True)
    assert (df.columns, rows(df)) == (["n"], [(1,), (2,), (3,)])
    path = file("{\n// why\nn: 1.5}")
    df = spark.read.json(path, multiLine=True, allowComments=True, allowUnquotedFieldNames=True)
    assert rows(df) == [(1.5,)]
    assert rows(spark.read.json(file('{"n": 1}|{"n": 2}'), lineSep="|")) == [(1,), (2,)]


def test_a_json_key_in_another_case_is_not_read_as_null(spark, file):
    path = file('{"ID": 1}\n' * 30_000)
    with pytest.raises(PySparkException, match=r"line 1, has the key `ID`.*`id`"):
        spark.read.json(path, "id int").collect()
    assert spark.read.json(path, "id int", mode="PERMISSIVE").first() == (None,)
    assert spark.read.json(path, "ID int").count() == 30_000


def test_rdds_of_strings(spark):
    spread = spark.sparkContext.parallelize
    df = spark.read.csv(
        spread(["a,b", "1,2", "a,b", "", '3,"x\ny"'], 2), header=True, inferSchema=True
    )
    assert (df.dtypes, rows(df)) == ([("a", "int"), ("b", "string")], [(1, "2"), (3, "x\ny")])
    assert rows(spark.read.json(spread([{"a": 1}, '{"a":\n2}', ""], 2))) == [(1,), (2,)]
    assert rows(spark.read.json(spark.createDataFrame([('{"a": 1}',), (None,)]))) == [(1,)]
    assert rows(spark.read.xml(spread(["<r><a>1</a></r>"]))) == [(1,)]


@pytest.mark.parametrize("escaping", [{}, {"doublequote": False, "escapechar": "\\"}])
def test_a_large_csv_file_splits_inside_quoted_lines(spark, tmp_path, escaping):
    note = 'say "x",\n' + "1,looks like a row\n" * 40
    with open(tmp_path / "big.csv", "w", newline="") as out:
        csv.writer(out, **escaping).writerows([("n", "note"), *((n, note) for n in range(12_000))])
    df = spark.read.csv(str(tmp_path / "big.csv"), header=True, inferSchema=True)
    sizes = df.select("n").rdd.glom().map(len).collect()
    assert len(sizes) > 1
    assert all(sizes)
    found = df.groupBy("note").agg({"n": "sum"})
    assert (rows(found), sum(sizes)) == ([(note, sum(range(12_000)))], 12_000)
    with open(tmp_path / "big.csv", "a") as out:
        out.write("1,2,3\n")
    with pytest.raises(PySparkException, match=f"line {12_000 * 42 + 2}, has 3 fields"):
        spark.read.csv(str(tmp_path / "big.csv"), header=True).count()


def test_a_large_json_file_splits_and_its_last_line_counts(spark, file):
    lines = [json.dumps({"n": n, "o": {"s": ["x" * 500]}}) for n in range(20_000)]
    df = spark.read.json(file("\n".join([*lines, '{"n": 0.5, "o": {"late": true}}'])))
    assert df.schema.simpleString() == "struct<n:double,o:struct<late:boolean,s:array<string>>>"
    assert df.rdd.getNumPartitions() > 1
    assert rows(df.selectExpr("count(*)", "sum(n)")) == [(20_001, sum(range(20_000)) + 0.5)]


def test_small_files_keep_their_own_folders_and_headers(spark, tmp_path, file):
    for k, content in enumerate(["a,b\n1,2\nx,0\n", "B;A\n4;3\n", ""]):
        (tmp_path / f"k={k}").mkdir()
        file(content, f"k={k}/data.csv")
    df = spark.read.csv(tmp_path, "a int, b int", header=True, mode="DROPMALFORMED")
    assert rows(df) == [(1, 2, 0), (3, 4, 1)]


@pytest.mark.parametrize(
    "data", [[("a;b", "\\\\host, x"), (None, None), ("#", " ")], [("a;b",), ("c;d",)]]
)
def test_awkward_csv_output_reads_back(spark, tmp_path, data):
    spark.createDataFrame(data).coalesce(1).write.csv(tmp_path / "out")
    assert rows(spark.read.csv(tmp_path / "out")) == data


@pytest.mark.parametrize("codec", ["gzip", "bzip2", "deflate", "zstd", "lz4", "snappy"])
def test_compression(spark, tmp_path, codec):
    lines = spark.range(0, 60_000, 1, 1).selectExpr("string(id)")
    lines.write.text(tmp_path / "out", compression=codec)
    back = spark.read.text(tmp_path / "out")
    assert rows(back.selectExpr("sum(int(value))")) == [(sum(range(60_000)),)]
    (part,) = (tmp_path / "out").glob("part-*")
    part.write_bytes(part.read_bytes()[:-9])
    with pytest.raises(PySparkException, match=f"{part.name} is truncated"):
        spark.read.text(part).collect()


@pytest.mark.parametrize(("suffix", "codec"), [("lz4", "lz4_raw"), ("snappy", "snappy")])
def test_a_hadoop_block_of_several_chunks(spark, file, suffix, codec):
    pieces = [b"ab" * 100_000, b"c" * 100_000]
    chunks = [pa.compress(piece, codec, asbytes=True) for piece in pieces]
    block = (300_000).to_bytes(4) + b"".join(len(one).to_bytes(4) + one for one in chunks)
    assert rows(spark.read.text(file(block, f"a.{suffix}"))) == [(b"".join(pieces).decode(),)]


def test_xml(spark, file, tmp_path):
    text = (
        '<a><r id="1"><n>é</n><r><n>5</n></r></r><!-- <r/> -->\n<g><r><n>&lt;</n></r></g><r/></a>'
    )
    path = file(('<?xml version="1.0" encoding="ISO-8859-1"?>' + text).encode("latin-1"))
    df = spark.read.xml(path, "r")
    assert df.schema.simpleString() == "struct<_id:bigint,n:string,r:struct<n:bigint>>"
    assert rows(df) == [(1, "é", (5,)), (None, "<", None), (None, None, None)]
    df.write.xml(tmp_path / "out", "r")
    assert rows(spark.read.xml(tmp_path / "out", "r")) == rows(df)
    spark.sql("select 1 a").write.xml(tmp_path / "one", "r")
    assert next(Path(tmp_path / "one").glob("*.xml")).read_text() == (
        '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
        "<ROWS>\n    <r>\n        <a>1</a>\n    </r>\n</ROWS>"
    )


@pytest.mark.parametrize(
    ("format", "content", "message"),
    [
        ("csv", "a,b\n1,2\n3", "data, line 3.*truncated"),
        ("csv", "```\na,b\n```\n", "line 1, is a Markdown code fence"),
        ("json", '{"n": 1}\n{"n": 2', "data, line 2, ends in the middle"),
        ("json", '[\n{"n": 1},\n{"n"', "data.*not valid JSON.*line 3"),
        ("xml", "<a>\n<r><n>1</n></r>\n<r><n>", "data, line 3, ends before"),
        ("xml", "<a>\n<r><n>1</n></r>\n", "data.*ends before"),
    ],
)
def test_a_damaged_file_is_an_error(spark, file, format, content, message):
    with pytest.raises(PySparkException, match=message):
        spark.read.load(file(content), format, rowTag="r").collect()


@pytest.mark.parametrize("format", ["csv", "json"])
def test_many_rows_are_written_as_few_are_and_read_back(spark, tmp_path, format):
    df = spark.range(0, 9000, 1, 1).selectExpr(
        "id",
        "if(id % 7 = 1, null, concat('é ', id)) bare",
        """element_at(array('a,"b"', ' ', null), int(id % 3 + 1)) odd""",
        "if(id % 6 = 1, concat('a, ', id), 'b') listed",
        "if(id % 9 = 1, null, (id - 20) / 8) x",
        "id / 7 y",
        "(id - 9) / 1000 * sign(id % 3 - 1) z",
        "if(id % 5 = 1, null, date'2020-01-02' + int(id)) day",
        "if(id % 4 = 1, null, timestamp_millis(id * 1001)) at",
        "id % 2 = 0 ok",
        "timestamp_micros((id - 30) * 999999500) exact",
        "if(id % 3 = 0, null, date'1001-01-01' + int(id * 99)) far",
        "if(id % 4 = 2, null, if(id % 3 = 0, 'a', ',b,')) gaps",
    )
    df.write.save(tmp_path / "many", format)
    df.filter("id < 50").write.save(tmp_path / "few", format)
    many, few = (next((tmp_path / one).glob("part-*")).read_text() for one in ("many", "few"))
    assert many.startswith(few)
    assert rows(spark.read.load(tmp_path / "many", format, df.schema)) == rows(df)


@pytest.mark.parametrize(("omits", "line"), [(True, "{}"), (False, '{"n":null,"s":null}')])
def test_many_json_rows_with_nulls(spark, tmp_path, omits, line):
    df = spark.range(0, 5000, 1, 1).selectExpr("nullif(id, 0) n", "if(id % 2 = 1, 'a', null) s")
    df.write.json(tmp_path / "out", ignoreNullFields=omits)
    assert next(tmp_path.glob("out/part-*")).read_text().startswith(line + '\n{"n":1,"s":"a"}\n')


@pytest.mark.parametrize(
    ("odd", "expected"), [('{"n": 1.7}', None), ('{"n": 1, "n": 2}', 2), ('{"n": 1,}', None)]
)
def test_one_odd_json_line_among_many_alike(spark, file, odd, expected):
    path = file('{"n": 1, "o": {"l": [1]}}\n' * 30_000 + odd + "\n")
    df = spark.read.json(path, "n int, o struct<l:array<int>>", mode="PERMISSIVE")
    assert rows(df)[-2:] == [(1, ([1],)), (expected, None)]
