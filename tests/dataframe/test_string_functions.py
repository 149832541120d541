"""String functions at their edges. Expected values and error conditions are real Spark's."""

import re
import sys
from decimal import Decimal

import duckdb
import pytest
from scalar_calls import constant, evaluate

from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import PySparkException, PySparkImportError, PySparkNotImplementedError
from rayrdd_dataframe.expressions import Attribute
from rayrdd_dataframe.functions.registry import apply
from rayrdd_dataframe.kernel.rendering import render

VALUES = [
    ("parse_url", ("http://a.b:2147483647/x", "HOST"), "a.b"),
    ("parse_url", ("http://a.b:2147483648/x", "HOST"), None),
    ("parse_url", ("http://u@a.b:002000000000/x", "USERINFO"), "u"),
    ("substring", ("planet", 2, 3), "lan"),
    ("substring", ("planet", 0, 2), "pl"),
    ("substring", ("planet", -8, 4), "pl"),
    ("substring", ("planet", 3, -1), ""),
    ("substring", ("héllo", -4), "éllo"),
    ("substring", ("planet", None, 1), None),
    ("substring", (b"abc\xff", -2, 1), b"c"),
    ("left", ("planet", -1), ""),
    ("right", ("héllo", 4), "éllo"),
    ("right", ("planet", -1), ""),
    ("length", ("e\u0301😀",), 3),
    ("upper", ("groß",), "GROSS"),
    ("lower", ("ΟΔΟΣ",), "οδος"),
    ("initcap", ("o'neil  mary-jo 2ND",), "O'neil  Mary-jo 2nd"),
    ("reverse", ("ae\u0301",), "\u0301ea"),
    ("reverse", ("a\r\n",), "\n\ra"),
    ("reverse", ([1, 2],), [2, 1]),
    ("trim", (" \xa0a\t ",), "\xa0a\t"),
    ("ltrim", ("xy", "yxax"), "ax"),
    ("btrim", ("yxax", "xy"), "a"),
    ("lpad", ("héy", 6, "xé"), "xéxhéy"),
    ("rpad", ("héy", 6, ""), "héy"),
    ("lpad", ("héy", 2), "hé"),
    ("repeat", ("ab", -1), ""),
    ("concat", ("a", None), None),
    ("concat", ("a", 1), "a1"),
    ("concat", ([1], [2]), [1, 2]),
    ("concat_ws", (",", None, ["x", None], ""), "x,"),
    ("concat_ws", (",", None), ""),
    ("concat_ws", (None, "a"), None),
    ("replace", ("aba", "a"), "b"),
    ("translate", ("abca", "aab", "xy"), "xcx"),
    ("instr", ("héllo", "l"), 3),
    ("locate", ("l", "héllo", 4), 4),
    ("locate", ("l", "héllo", 0), 0),
    ("locate", ("l", None, None), 0),
    ("substring_index", ("a.b.c", ".", -2), "b.c"),
    ("substring_index", ("aaaa", "aa", 2), "a"),
    ("split_part", ("a.b", "", 1), "a.b"),
    ("split_part", ("a.b", ".", -1), "b"),
    ("levenshtein", ("kitten", "sitting", 2), -1),
    ("ascii", ("é",), 233),
    ("chr", (321,), "A"),
    ("chr", (-1,), ""),
    ("format_number", (1234567.125, 2), "1,234,567.12"),
    ("format_number", (0.1, 20), "0.10000000000000000000"),
    ("format_number", (Decimal("-0.001"), 2), "-0.00"),
    ("md5", ("a",), "0cc175b9c0f1b6a831c399e269772661"),
    ("sha2", ("a", 1), None),
    ("sha2", ("a", 224), "abd37534c7d9a2efb9465de931cd7055ffdb8879563ae98078d6d6d5"),
    ("hex", (-1,), "FFFFFFFFFFFFFFFF"),
    ("hex", ("é",), "C3A9"),
    ("base64", ("a" * 58,), "YWFh" * 19 + "\r\nYQ=="),
    ("unbase64", ("YW\r\nI",), b"ab"),
    ("like", ("a%b", "a\\%b"), True),
    ("like", ("a\nb", "a_b"), True),
    ("like", ("a%", "a/%", "/"), True),
    ("ilike", ("Éa", "é%"), True),
    ("startswith", ("abc", ""), True),
    ("contains", ("abc", None), None),
    ("rlike", ("bookie", "(.)\\1"), True),
    ("rlike", ("end\n", "d$"), True),
    ("rlike", ("é٣", "\\w"), False),
    ("rlike", ("\u212a", "(?i)k"), False),
    ("rlike", ("abc", "[a-z&&[^a-j]]"), False),
    ("rlike", ("a\rb", "a.b"), False),
    ("rlike", ("éa", "\\ba"), False),
    ("rlike", ("é", "^\\p{L}$"), True),
    ("rlike", ("a", None), None),
    ("split", ("a.b..", "\\."), ["a", "b", "", ""]),
    ("split", ("a1b22", "\\d+"), ["a", "b", ""]),
    ("split", ("aab", "^a"), ["", "ab"]),
    ("split", ("abc", ""), ["a", "b", "c"]),
    ("split", ("a,b,c", ",", 2), ["a", "b,c"]),
    ("split", ("oneTwo", "(?=[A-Z])"), ["one", "Two"]),
    ("split", ("", ","), [""]),
    ("regexp_replace", ("k=v", "(\\w)=(\\w)", "$2\\$\\\\$1"), "v$\\k"),
    ("regexp_replace", ("baac", "a*", "-"), "-b--c-"),
    ("regexp_replace", ("a \n", " $", "-"), "a-\n"),
    ("regexp_replace", ("abab", "a", "-", 2), "ab-b"),
    ("regexp_replace", ("abcdefg", r"(?<=\G...)", "-"), "abc-def-g"),
    ("regexp_replace", ("ab", "(?<first>a)", "<${first}>"), "<a>b"),
    ("regexp_extract", ("o", "(b)|(o)", 1), ""),
    ("regexp_extract", ("a12", "(\\d+)"), "12"),
    ("regexp_extract_all", ("bo", "(b)|(o)", 2), ["", "o"]),
]
ERRORS = [
    ("split_part", ("a.b", ".", 0), "INVALID_INDEX_OF_ZERO"),
    ("like", ("ab", "a\\b"), "INVALID_FORMAT.ESC_IN_THE_MIDDLE"),
    ("rlike", ("a", "(a"), "INVALID_PARAMETER_VALUE.PATTERN"),
    ("regexp_replace", ("a", "a", "$1"), "INVALID_REGEXP_REPLACE"),
    ("regexp_extract", ("a", "a", 1), "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX"),
]
TEXT = Attribute("text", T.StringType())


@pytest.mark.parametrize(("name", "arguments", "expected"), VALUES)
def test_values(name: str, arguments: tuple[object, ...], expected: object) -> None:
    # Constants and columns are lowered differently. An escape or a position is always constant.
    most = {"like": 2, "regexp_replace": 3}.get(name, len(arguments))
    for columns in (0, 1, most):
        assert evaluate(name, *arguments, columns=columns) == expected


@pytest.mark.parametrize(("name", "arguments", "condition"), ERRORS)
def test_errors(name: str, arguments: tuple[object, ...], condition: str) -> None:
    with pytest.raises((PySparkException, duckdb.Error), match=condition):
        evaluate(name, *arguments, columns=1)


@pytest.mark.parametrize("pattern", ["(?<=,.*)b", r"\X", r"\p{InRunic}", r"\2(a)(b)", "(?c)a"])
def test_a_regular_expression_with_no_exact_translation_is_refused(pattern: str) -> None:
    with pytest.raises(PySparkNotImplementedError):
        apply("rlike", TEXT, constant(pattern))


@pytest.mark.parametrize(
    ("name", "arguments", "start"),
    [
        ("like", ("%a_",), f"({render(TEXT)} LIKE "),
        ("substring", (1, 2), "substring("),
        ("rlike", (r"^\d+",), "regexp_matches("),
        ("split", (r"\|",), "string_split("),
    ],
)
def test_common_calls_take_the_plain_form(
    name: str, arguments: tuple[object, ...], start: str
) -> None:
    assert render(apply(name, TEXT, *map(constant, arguments))).startswith(start)


KEY = "sixteen byte key"


def test_wrappers_take_names_constants_and_defaults(spark: SparkSession) -> None:
    frame = spark.createDataFrame(
        [("Ab-12 ab", "b", 3, 1234.5)], "s string, p string, n int, x double"
    )
    expected = {
        "instr": (F.instr("s", "b", occurrence=2), 8),
        "overlay": (F.overlay("s", "p", "n"), "Abb12 ab"),
        "overlay_length": (F.overlay("s", "p", 1, 5), "b ab"),
        "mask": (F.mask("s", digitChar=F.lit("#")), "Xx-## xx"),
        "count": (F.regexp_count("s", "p"), 2),
        "position": (F.regexp_instr("s", "p", 0), 2),
        "sentences": (F.sentences(F.lit("Go on. Now!")), [["Go", "on"], ["Now"]]),
        "format": (F.format_string("%s %03d %.2f", "p", "n", "x"), "b 003 1234.50"),
        "printf": (F.printf("s", "n"), "Ab-12 ab"),
        "picture": (F.to_char("x", F.lit("9,999.00")), "1,234.50"),
        "number": (F.to_number(F.lit("$1.5"), F.lit("$9.9")), Decimal("1.5")),
        "charset": (F.decode(F.encode("s", "UTF-16"), "UTF-16"), "Ab-12 ab"),
        "url": (F.parse_url(F.lit("a://h?b=1"), F.lit("QUERY"), "p"), "1"),
        "aes": (F.aes_decrypt(F.aes_encrypt("p", F.lit(KEY)), F.lit(KEY)), b"b"),
    }
    [row] = frame.select([column.alias(name) for name, (column, _) in expected.items()]).collect()
    assert row.asDict() == {name: value for name, (_, value) in expected.items()}


def test_python_functions_keep_rows_and_nulls_in_step_across_batches(spark: SparkSession) -> None:
    text = F.when(F.col("id") % 3 != 0, F.format_string("aB %d", "id"))
    frame = spark.range(5000).select("id", F.initcap(text), F.mask(text), F.soundex(F.lit("Lee")))
    assert sorted(map(tuple, frame.collect())) == [
        (n, f"Ab {n}", "xX " + "n" * len(str(n)), "L000") if n % 3 else (n, None, None, "L000")
        for n in range(5000)
    ]


@pytest.mark.parametrize("mode", ["GCM", "CBC"])
def test_each_row_is_encrypted_with_a_vector_of_its_own(spark: SparkSession, mode: str) -> None:
    frame = spark.range(50).select(F.aes_encrypt(F.lit("same"), F.lit(KEY), F.lit(mode)))
    assert len({bytes(row[0]) for row in frame.collect()}) == 50


@pytest.mark.parametrize("key", [KEY, "a short secret"])
def test_a_key_stays_out_of_errors(spark: SparkSession, key: str) -> None:
    frame = spark.range(1).select(F.aes_decrypt(F.col("id").cast("string"), F.lit(key)))
    with pytest.raises(PySparkException, match="INVALID_PARAMETER_VALUE") as raised:
        frame.collect()
    assert key not in str(raised.value)


def test_aes_without_its_package_gives_the_install_command(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "cryptography", None)
    with pytest.raises(PySparkImportError, match=r"pip install 'rayrdd\[crypto\]'"):
        apply("aes_encrypt", TEXT, constant(KEY))


@pytest.mark.parametrize("pattern", [r"\s", r"\s+", " +"])
def test_text_is_split_at_blanks_of_every_kind(spark, pattern):
    texts = ["", " ", "a b c", " a b ", "a  b", "a\tb c", "a \x0b\nb", "a\xa0b\x1fc d"]
    df = spark.createDataFrame([(one,) for one in texts], ["text"])
    found = dict(df.select("text", F.split("text", pattern)).collect())
    assert found == {one: re.split(pattern, one, flags=re.ASCII) for one in texts}
