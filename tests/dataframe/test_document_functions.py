"""The Python side of the JSON, CSV and XML functions, and columns longer than a probe's."""

import datetime
import sys

import pytest

from rayrdd.errors import PySparkImportError, PySparkNotImplementedError
from rayrdd.sql import functions as F
from rayrdd.sql import types as T


def test_schemas_options_and_paths_are_given_as_python_values(spark):
    df = spark.createDataFrame(
        [("{n: 1}", " 2;x", '<p k="3"/>')], "json string, csv string, xml string"
    )
    lenient = {"allowUnquotedFieldNames": True}
    row = df.select(
        F.from_json("json", T.StructType().add("n", "int", False), lenient),
        F.from_json("json", T.MapType(T.StringType(), T.LongType()), lenient),
        F.from_csv("csv", F.schema_of_csv("1,a"), {"sep": ";", "ignoreLeadingWhiteSpace": True}),
        F.from_xml("xml", "_k int"),
        F.xpath_int("xml", F.lit("p/@k")),
        F.get_json_object(F.to_json(F.struct("csv")), "$.csv"),
    ).first()
    assert tuple(row) == ((1,), {"n": 1}, (2, "x"), (3,), 3, " 2;x")
    assert row.__fields__[:2] == ["from_json(json)", "entries"]


def test_a_few_odd_rows_among_many_leave_the_others_alone(spark):
    regular = F.concat(F.lit('{"day":"02/01/2020","n":'), F.col("id").cast("string"), F.lit("}"))
    text = F.when(F.col("id") % 5000 == 7, "{'n':-1}").when(F.col("id") % 9 > 0, regular)
    parsed = F.from_json(text, "n int, day date", {"dateFormat": "dd/MM/yyyy"})
    rows = spark.range(12_000).select(parsed, F.json_tuple(text, "n")).collect()
    day = datetime.date(2020, 1, 2)
    assert list(map(tuple, rows)) == [
        ((-1, None), "-1") if n % 5000 == 7 else ((n, day), str(n)) if n % 9 else (None, None)
        for n in range(12_000)
    ]


@pytest.mark.parametrize("element", ["string", "boolean", "int", "bigint", "double"])
def test_the_kernel_reads_json_as_the_parser_does(spark, element):
    items = ["1", "-2.5", "3000000000", "1e400", '"x]"', '"7"', "true", "null", "[]", "{}"]
    texts = [
        f'{{"a": [{one}, {other}], "o": {{"b": {other}}}}}' for one in items for other in items
    ]
    texts += ['{"A": [], "o": {"B": 1}}', '{"o": {}, "\\u006f": null}', '{"a": {}, "o": []}']
    schema = f"a array<{element}>, o struct<b:{element}>"
    # A map is beyond the kernel, so with one in the schema every row goes to the parser.
    parsed = F.from_json("t", f"{schema}, m map<string,int>").dropFields("m")
    df = spark.createDataFrame([(text,) for text in texts], "t string")
    pairs = df.select(F.from_json("t", schema), parsed).collect()
    assert [one for one, _ in pairs] == [other for _, other in pairs]


def test_rows_as_json(spark):
    df = spark.createDataFrame([(1, None), (2, "é")], "n int, s string")
    assert df.toJSON().collect() == ['{"n":1}', '{"n":2,"s":"é"}']


@pytest.mark.parametrize(
    ("call", "text", "feature"),
    [
        ("from_json(t, 'a string')", '{"a":' * 201 + "1" + "}" * 201, "200 deep"),
        ("from_xml(t, 'a string')", "<a>" * 201, "200 deep"),
        ("from_xml(t, 'a string')", '<!DOCTYPE p [<!ENTITY e "v">]><p><a>&e;</a></p>', "entity"),
        ("xpath_boolean(t, 'a > 2')", "<a>1e2</a>", "1e2"),
        ("xpath_string(t, 'p')", '<!DOCTYPE p [<!ENTITY e "v">]><p>&e;</p>', "entity"),
        ("from_csv(t, 'a date', map('locale', 'fr-FR'))", "1", "locale"),
    ],
    ids=["deep json", "deep xml", "entity", "exponent", "entity in xpath", "locale"],
)
def test_what_is_not_supported_says_so(spark, call, text, feature):
    with pytest.raises(PySparkNotImplementedError, match=feature):
        spark.createDataFrame([(text,)], "t string").selectExpr(call).collect()


def test_xpath_without_its_extra_says_how_to_install_it(spark, monkeypatch):
    monkeypatch.setitem(sys.modules, "lxml.etree", None)
    with pytest.raises(PySparkImportError, match=r"pip install 'rayrdd\[xml\]'"):
        spark.sql("SELECT xpath('<a/>', 'a')")
