"""Variants between Python and queries. Their functions are held to Spark's recorded answers."""

import datetime
from decimal import Decimal

import pytest

from rayrdd.errors import PySparkNotImplementedError
from rayrdd.sql import functions as F
from rayrdd.sql.types import VariantType, VariantVal


def test_variants_go_in_and_come_out(spark, capsys):
    df = spark.createDataFrame([(VariantVal.parseJson('{"b": [1.50, 2e0], "a": null}'),)], ["v"])
    assert df.schema["v"].dataType == VariantType()
    assert df.first().v.toPython() == {"a": None, "b": [Decimal("1.5"), 2.0]}
    df.show(truncate=False)
    assert '|{"a":null,"b":[1.5,2.0]}|' in capsys.readouterr().out
    changed = F.variant_set(F.variant_delete("v", "$.a"), "$.day", F.lit(datetime.date(2020, 1, 2)))
    row = df.select(changed, F.variant_get("v", "$.b[0]", "double")).first()
    assert (str(row[0]), row[1]) == ('{"b":[1.5,2.0],"day":"2020-01-02"}', 1.5)
    assert row[0].toPython()["day"] == datetime.date(2020, 1, 2)


def test_what_a_variant_cannot_do_says_so(spark, tmp_path):
    df = spark.sql("SELECT parse_json('1') v")
    with pytest.raises(PySparkNotImplementedError, match="VARIANT"):
        df.write.parquet(tmp_path / "out")
    with pytest.raises(PySparkNotImplementedError, match="FDD0"):
        VariantVal.parseJson('"\\ufdd0n1"')


def test_a_document_parses_alike_beside_any_other(spark):
    plain = '{"b": [1.50, 1e2], "a": "x:y"}'
    for other, parsed in [
        ('{"a": 1, "a": "\\u003a"}', None),
        ('{"a": 1, "a": 2}', None),
        ("9223372036854775808", Decimal(2**63)),
        ("{", None),
    ]:
        df = spark.createDataFrame([(plain,), (other,)], "t string").select(F.try_parse_json("t"))
        values = [row[0] and row[0].toPython() for row in df.collect()]
        assert values == [{"a": "x:y", "b": [Decimal("1.5"), 100.0]}, parsed]
