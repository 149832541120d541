"""From a table's columns to one vector of features, by built-in stages, so that it can be saved."""

from collections.abc import Sequence
from typing import Any

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns, feature
from rayrdd.ml.entries import invalid
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T
from rayrdd_dataframe.syntax import quoted

#: What the names of the columns that only the pipeline uses start with.
PREFIX = "rayrdd_auto_"
FEATURES = f"{PREFIX}features"
_MOST_CATEGORIES = 100
_WORD_PLACES = 1024
# A string that is one word, and new in more than this share of the rows, only names its row.
_IDENTIFYING_SHARE = 0.5
_DATE_PARTS = ("unix_seconds(timestamp({}))", "month({})", "dayofweek({})", "hour({})")


def preparation(df: DataFrame, names: Sequence[str]) -> list[Any]:
    """Stages that add `FEATURES`. They take nulls, and strings that training never saw."""
    numbers, strings, vectors = _by_kind(df, names)
    derived: dict[str, str] = {}
    stages: list[Any] = []
    assembled = list(vectors)

    def derive(expression: str) -> str:
        derived[name := f"{PREFIX}{len(derived)}"] = expression
        return name

    rows, of_numbers, of_strings = _profile(df, numbers, strings)
    for value, (present, mean, varies) in zip(numbers, of_numbers):
        if varies:
            assembled.append(derive(f"coalesce({value}, {mean!r}D)"))
        if 0 < present < rows:
            assembled.append(derive(f"double({value} IS NULL)"))
    for text, (distinct, has_spaces) in zip(strings, of_strings):
        is_category = distinct <= _MOST_CATEGORIES and distinct <= _IDENTIFYING_SHARE * rows
        if distinct > 1 and (has_spaces or distinct <= _IDENTIFYING_SHARE * rows):
            stages += (_categories if is_category else _words)(name := derive(text))
            assembled.append(f"{name}_vector")
    if not assembled:
        raise IllegalArgumentException(f"None of the columns {list(names)} can tell rows apart.")
    items = ["*", *(f"{expression} AS {name}" for name, expression in derived.items())]
    return [
        feature.SQLTransformer(statement=f"SELECT {', '.join(items)} FROM __THIS__"),
        *stages,
        feature.VectorAssembler(inputCols=assembled, outputCol=FEATURES),
    ]


def _by_kind(df: DataFrame, names: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """SQL for the numbers and for the strings, and the names of the vectors."""
    numbers, strings, vectors = [], [], []
    for name in names:
        match columns.field(df, name).dataType:
            case T.NumericType() | T.BooleanType():
                value = f"double({quoted(name)})"
                numbers.append(f"if(abs({value}) < double('inf'), {value}, NULL)")
            case T.DateType() | T.TimestampType() | T.TimestampNTZType():
                numbers += [f"double({part.format(quoted(name))})" for part in _DATE_PARTS]
            case T.StringType() | T.CharType() | T.VarcharType():
                strings.append(f"coalesce({quoted(name)}, '')")
            case columns.VECTOR:
                vectors.append(name)
            case kind:
                advice = "Leave it out with `features`, or make a vector of it."
                raise invalid(name, f"has the type {kind.simpleString()}", advice)
    return numbers, strings, vectors


def _profile(df: DataFrame, numbers: list[str], strings: list[str]) -> tuple[int, Any, Any]:
    of_numbers = [f"struct(count({one}), avg({one}), min({one}) < max({one}))" for one in numbers]
    of_strings = [
        f"struct(approx_count_distinct({one}), avg(int(contains(trim({one}), ' '))) > 0.5)"
        for one in strings
    ]
    rows, *found = df.selectExpr("count(*)", *of_numbers, *of_strings).collect()[0]
    return rows, found[: len(numbers)], found[len(numbers) :]


def _categories(name: str) -> list[Any]:
    return [
        feature.StringIndexer(inputCol=name, outputCol=f"{name}_index", handleInvalid="keep"),
        feature.OneHotEncoder(inputCol=f"{name}_index", outputCol=f"{name}_vector"),
    ]


def _words(name: str) -> list[Any]:
    words = f"{name}_words"
    return [
        feature.RegexTokenizer(inputCol=name, outputCol=words, pattern=r"[^\p{L}\p{N}]+"),
        feature.HashingTF(inputCol=words, outputCol=f"{name}_vector", numFeatures=_WORD_PLACES),
    ]
