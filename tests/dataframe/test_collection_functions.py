"""Functions of arrays, maps and structs. The expected values are those of PySpark 4.3."""

import math
from datetime import date
from decimal import Decimal
from typing import Any

import duckdb
import pytest
from sample_table import evaluate, resolve

from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.kernel.rendering import render

SOME = "CASE WHEN i < 5 THEN array(n, 3, 7) END"
OTHER = "CASE WHEN i > 1 THEN array(i, 3) END"
NESTED = "CASE WHEN i = 1 THEN named_struct('x', i, 'y', named_struct('z', s, 'w', n)) END"

CONSTANTS = [
    ("array()", "array<void>", []),
    ("array(1, 2.5, NULL)", "array<decimal(11,1)>", [Decimal("1.0"), Decimal("2.5"), None]),
    ("named_struct('a', 1, 'B', NULL).b", "void", None),
    ("map()", "map<void,void>", {}),
    ("map(1, 'a', 2, NULL)", "map<int,string>", {1: "a", 2: None}),
    ("size(NULL)", "int", None),
    ("size(array(1))", "int", 1),
    ("cardinality(map(1, 2))", "int", 1),
    ("array_size(array(1))", "int", 1),
    ("array_size(NULL)", "int", None),
    ("array(1, 2)[1]", "int", 2),
    ("array(1, 2)[1L]", "int", 2),
    ("map(1, 2)[1L]", "int", 2),
    ("map(1, 2)[3]", "int", None),
    ("map(1, 2)['1']", "int", 2),
    ("map('1', 2)[1]", "int", 2),
    ("map(1, 2)[1.5]", "int", 2),
    ("element_at(array(1, 2), -1)", "int", 2),
    ("element_at(map(1, 2), 1L)", "int", 2),
    ("try_element_at(array(1), 3)", "int", None),
    ("get(array(1), -1)", "int", None),
    ("get(array(1), 0)", "int", 1),
    ("array_contains(array(1, NULL), 2)", "boolean", None),
    ("array_contains(array(1, NULL), 1)", "boolean", True),
    ("array_contains(array(1), 1.0)", "boolean", True),
    ("array_distinct(array(1, NULL, 1, NULL, 2))", "array<int>", [1, None, 2]),
    (
        "array_distinct(array(double('nan'), -0.0D, 2D, double('nan'), 0D))",
        "array<double>",
        [math.nan, 0.0, 2.0],
    ),
    ("array_union(array(-0.0D), array(0D))", "array<double>", [0.0]),
    ("array_join(array('a', NULL, 'b'), ',')", "string", "a,b"),
    ("array_join(array('a', NULL), ',', '?')", "string", "a,?"),
    ("array_join(array(1, 2), '-')", "string", "1-2"),
    ("array_join(array(), '-')", "string", ""),
    ("array_max(array(1, NULL))", "int", 1),
    ("array_min(array(array(1, 2), array(1, NULL)))", "array<int>", [1, None]),
    ("array_position(array(3, 4), 4)", "bigint", 2),
    ("array_position(array(3), 9)", "bigint", 0),
    ("array_remove(array(1, NULL, 2), 1)", "array<int>", [None, 2]),
    ("array_union(array(1, NULL), array(2L, 1L))", "array<bigint>", [1, None, 2]),
    ("array_intersect(array(2, NULL, 1, 2), array(1, 2, NULL))", "array<int>", [2, None, 1]),
    ("array_except(array(2, NULL, 1, 2), array(1))", "array<int>", [2, None]),
    ("arrays_overlap(array(1, NULL), array(2))", "boolean", None),
    ("arrays_overlap(array(NULL, 1), array())", "boolean", False),
    ("array_append(array(1), NULL)", "array<int>", [1, None]),
    ("array_append(array(1), 2L)", "array<bigint>", [1, 2]),
    ("array_repeat('a', 2)", "array<string>", ["a", "a"]),
    ("array_repeat(1, -1)", "array<int>", []),
    ("array_compact(array(1, NULL))", "array<int>", [1]),
    ("sort_array(array(2, NULL, 1))", "array<int>", [None, 1, 2]),
    ("sort_array(array(2, NULL, 1), false)", "array<int>", [2, 1, None]),
    (
        "sort_array(array(array(1, 2), NULL, array(1, NULL)))",
        "array<array<int>>",
        [None, [1, None], [1, 2]],
    ),
    ("flatten(array(array(1), NULL))", "array<int>", None),
    ("flatten(array(array(1), array(2)))", "array<int>", [1, 2]),
    ("slice(array(1, 2, 3), -2, 5)", "array<int>", [2, 3]),
    ("slice(array(1, 2, 3), -4, 2)", "array<int>", []),
    ("slice(array(1, 2, 3), 1, 0)", "array<int>", []),
    ("sequence(1, 3)", "array<int>", [1, 2, 3]),
    ("sequence(3, 1)", "array<int>", [3, 2, 1]),
    ("sequence(1Y, 6Y, 2Y)", "array<tinyint>", [1, 3, 5]),
    ("sequence(1, 3L)", "array<bigint>", [1, 2, 3]),
    ("sequence(1, 1, 0)", "array<int>", [1]),
    ("sequence(1, NULL)", "array<int>", None),
    (
        "sequence(DATE'2020-01-30', DATE'2020-02-01')",
        "array<date>",
        [date(2020, 1, 30), date(2020, 1, 31), date(2020, 2, 1)],
    ),
    (
        "sequence(DATE'2020-01-31', DATE'2020-04-30', INTERVAL 1 MONTH)",
        "array<date>",
        [date(2020, 1, 31), date(2020, 2, 29), date(2020, 3, 31), date(2020, 4, 30)],
    ),
    (
        "sequence(DATE'2020-03-31', DATE'2020-01-01', INTERVAL -1 MONTH)",
        "array<date>",
        [date(2020, 3, 31), date(2020, 2, 29), date(2020, 1, 31)],
    ),
    (
        "sequence(DATE'2020-01-01', DATE'2020-01-20', INTERVAL 7 DAY)",
        "array<date>",
        [date(2020, 1, 1), date(2020, 1, 8), date(2020, 1, 15)],
    ),
    ("map_keys(map(1, 2))", "array<int>", [1]),
    ("map_values(map(1, 2))", "array<int>", [2]),
    ("map_contains_key(map(1, 2), 1)", "boolean", True),
    ("array(named_struct('a', 1)).A", "array<int>", [1]),
    ("concat(array(1), array(2L))", "array<bigint>", [1, 2]),
    ("reverse(array(1, 2))", "array<int>", [2, 1]),
]
COLUMNS = [
    (f"array_contains({SOME}, i + 1)", [None, True, False, False, None]),
    (f"array_contains({OTHER}, n)", [None, False, False, False, None]),
    (f"array_position({SOME}, n)", [None, 1, 1, 1, None]),
    (f"array_remove({SOME}, n)", [None, [3, 7], [3], [3], None]),
    (f"array_distinct({SOME})", [[None, 3, 7], [5, 3, 7], [7, 3], [7, 3], None]),
    (f"array_union({SOME}, {OTHER})", [None, [5, 3, 7, 2], [7, 3], [7, 3, 4], None]),
    (f"array_intersect({SOME}, {OTHER})", [None, [3], [3], [3], None]),
    (f"array_except({SOME}, {OTHER})", [None, [5, 7], [7], [7], None]),
    (f"array_except({SOME}, array(NULL))", [[3, 7], [5, 3, 7], [7, 3], [7, 3], None]),
    (f"arrays_overlap({SOME}, array(i))", [None, False, True, False, None]),
    (
        f"array_append({SOME}, n)",
        [[None, 3, 7, None], [5, 3, 7, 5], [7, 3, 7, 7], [7, 3, 7, 7], None],
    ),
    ("array_repeat(s, n - 5)", [None, [], [None, None], ["b", "b"], None]),
    (f"array_compact({SOME})", [[3, 7], [5, 3, 7], [7, 3, 7], [7, 3, 7], None]),
    (f"sort_array({SOME}, false)", [[7, 3, None], [7, 5, 3], [7, 7, 3], [7, 7, 3], None]),
    (f"array_max({SOME})", [7, 7, 7, 7, None]),
    (
        f"flatten(array({SOME}, {OTHER}))",
        [None, [5, 3, 7, 2, 3], [7, 3, 7, 3, 3], [7, 3, 7, 4, 3], None],
    ),
    (f"slice({SOME}, i - 6, n)", [None, [], [7, 3, 7], [3, 7], None]),
    (f"slice({SOME}, 2, n - 5)", [None, [], [3, 7], [3, 7], None]),
    ("array_join(array(s, 'x', ''), s)", ["aaxa", "bbxb", None, "bbxb", "ccxc"]),
    ("array_join(array(s), '-', s)", ["a", "b", None, "b", "c"]),
    (f"element_at({SOME}, n - 4)", [None, 5, 7, 7, None]),
    (f"try_element_at({SOME}, -i)", [7, 3, 7, None, None]),
    (f"get({SOME}, n - 5)", [None, 5, 7, 7, None]),
    (f"({SOME})[n - 5]", [None, 5, 7, 7, None]),
    (f"size({SOME})", [3, 3, 3, 3, None]),
    ("map(i, s)[n - 3]", [None, "b", None, "b", None]),
    ("element_at(map(i, s, 9, 'z'), i)", ["a", "b", None, "b", "c"]),
    (
        "map_from_arrays(CASE WHEN n > 0 THEN array(i) END, array(s))",
        [None, {2: "b"}, {3: None}, {4: "b"}, None],
    ),
    ("map_contains_key(map(5, s), n)", [None, True, False, False, None]),
    ("map_values(map(i, n))", [[None], [5], [7], [7], [None]]),
    ("sequence(i, n)", [None, [2, 3, 4, 5], [3, 4, 5, 6, 7], [4, 5, 6, 7], None]),
    ("sequence(n, 9, i)", [None, [5, 7, 9], [7], [7], None]),
    ("array_max(array(d, double('nan')))", [math.nan, math.nan, math.nan, math.nan, math.nan]),
    ("array_min(array(d, double('nan')))", [1.5, math.nan, 4.0, 9.5, 2.0]),
    (
        "sort_array(array(d, double('nan'), 0D))",
        [
            [0.0, 1.5, math.nan],
            [None, 0.0, math.nan],
            [0.0, 4.0, math.nan],
            [0.0, 9.5, math.nan],
            [0.0, 2.0, math.nan],
        ],
    ),
    ("array_position(array(d, double('nan')), double('nan'))", [2, 2, 2, 2, 2]),
    ("array_remove(array(d, double('nan')), double('nan'))", [[1.5], [None], [4.0], [9.5], [2.0]]),
    (
        "arrays_overlap(array(double('nan')), array(d, double('nan')))",
        [True, True, True, True, True],
    ),
    ("array_remove(array(array(n), array(i)), array(n))", [[[1]], [[2]], [[3]], [[4]], [[5]]]),
    (
        "array_distinct(array(array(n), array(n), NULL))",
        [[[None], None], [[5], None], [[7], None], [[7], None], [[None], None]],
    ),
    ("array_max(array(array(n), array(i), NULL))", [[1], [5], [7], [7], [5]]),
    (
        "sort_array(array(array(n, 1), array(i), NULL), false)",
        [
            [[1], [None, 1], None],
            [[5, 1], [2], None],
            [[7, 1], [3], None],
            [[7, 1], [4], None],
            [[5], [None, 1], None],
        ],
    ),
    ("array_remove(array(i), array_max(array_compact(array(1))))", [[], [2], [3], [4], [5]]),
    ("array_append(array(), i)", [[1], [2], [3], [4], [5]]),
    ("array_contains(array(m), i)", [False, False, None, False, False]),
    (
        "sequence(DATE'2020-01-31', DATE'2020-03-30', INTERVAL 1 MONTH)",
        [
            [date(2020, 1, 31), date(2020, 2, 29)],
            [date(2020, 1, 31), date(2020, 2, 29)],
            [date(2020, 1, 31), date(2020, 2, 29)],
            [date(2020, 1, 31), date(2020, 2, 29)],
            [date(2020, 1, 31), date(2020, 2, 29)],
        ],
    ),
    (
        "sequence(DATE'2020-01-03', DATE'2020-01-01')",
        [
            [date(2020, 1, 3), date(2020, 1, 2), date(2020, 1, 1)],
            [date(2020, 1, 3), date(2020, 1, 2), date(2020, 1, 1)],
            [date(2020, 1, 3), date(2020, 1, 2), date(2020, 1, 1)],
            [date(2020, 1, 3), date(2020, 1, 2), date(2020, 1, 1)],
            [date(2020, 1, 3), date(2020, 1, 2), date(2020, 1, 1)],
        ],
    ),
    ("array_join(array(s, '1'), '')", ["a1", "b1", "1", "b1", "c1"]),
]
MISTAKES = [
    ("array(1, true)", "DATATYPE_MISMATCH.DATA_DIFF_TYPES"),
    ("element_at(map('1', 2), 1)", "DATATYPE_MISMATCH.MAP_FUNCTION_DIFF_TYPES"),
    ("array_contains(array(1), '1')", "DATATYPE_MISMATCH.ARRAY_FUNCTION_DIFF_TYPES"),
    ("array_contains(array(1), NULL)", "DATATYPE_MISMATCH.NULL_TYPE"),
    ("array_union(array(1), array('a'))", "DATATYPE_MISMATCH.BINARY_ARRAY_DIFF_TYPES"),
    ("sequence(1.5, 3)", "DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES"),
    ("map_contains_key(map(1, 2), '1')", "DATATYPE_MISMATCH.MAP_FUNCTION_DIFF_TYPES"),
    ("named_struct('a', 1).b", "FIELD_NOT_FOUND"),
    ("named_struct('a', 1, 'A', 2).a", "AMBIGUOUS_REFERENCE_TO_FIELDS"),
    ("i[0]", "INVALID_EXTRACT_BASE_FIELD_TYPE"),
    ("drop_fields(named_struct('a', 1), 'A')", "DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS"),
]
FAILURES = [
    ("map(1, 1, 1, 2)", "DUPLICATED_MAP_KEY"),
    ("map(NULL, 1)", "NULL_MAP_KEY"),
    ("array(1, 2)[2]", "INVALID_ARRAY_INDEX"),
    ("array(1, 2)[-1]", "INVALID_ARRAY_INDEX"),
    ("element_at(array(1, 2), 0)", "INVALID_INDEX_OF_ZERO"),
    ("element_at(array(1, 2), 3)", "INVALID_ARRAY_INDEX_IN_ELEMENT_AT"),
    ("try_element_at(array(1), 0)", "INVALID_INDEX_OF_ZERO"),
    ("slice(array(1), 0, 1)", "INVALID_PARAMETER_VALUE.START"),
    ("slice(array(1), 1, -1)", "INVALID_PARAMETER_VALUE.LENGTH"),
]


@pytest.mark.parametrize(("text", "kind", "expected"), CONSTANTS)
def test_on_constants(text: str, kind: str, expected: Any) -> None:
    expression = resolve(text)
    assert expression.type.simpleString() == kind
    # As text, NaN equals itself and the two zeros differ.
    assert repr(evaluate(expression)[0]) == repr(expected)


@pytest.mark.parametrize(("text", "expected"), COLUMNS)
def test_on_columns_with_nulls(text: str, expected: list[Any]) -> None:
    assert repr(evaluate(resolve(text))) == repr(expected)


@pytest.mark.parametrize(("text", "condition"), MISTAKES)
def test_mistake(text: str, condition: str) -> None:
    with pytest.raises(AnalysisException) as raised:
        resolve(text)
    assert raised.value.getCondition() == condition


@pytest.mark.parametrize(("text", "condition"), FAILURES)
def test_failure_at_run_time(text: str, condition: str) -> None:
    with pytest.raises(duckdb.Error, match=rf"^[^\n]*\[{condition}\]"):
        evaluate(resolve(text))


def test_map_entries_have_positional_fields() -> None:
    assert evaluate(resolve("map_entries(map(i, s))"))[0] == [{"f0": 1, "f1": "a"}]


@pytest.mark.parametrize(
    ("text", "kind", "first"),
    [
        (f"with_field({NESTED}, 'Y', d)", "struct<x:int,Y:double>", {"f0": 1, "f1": 1.5}),
        (
            f"with_field({NESTED}, 'y.`a.b`', l)",
            "struct<x:int,y:struct<z:string,w:int,a.b:bigint>>",
            {"f0": 1, "f1": {"f0": "a", "f1": None, "f2": 10}},
        ),
        (
            f"drop_fields({NESTED}, 'x', 'y.w', 'no')",
            "struct<y:struct<z:string>>",
            {"f0": {"f0": "a"}},
        ),
    ],
)
def test_an_update_leaves_a_null_struct_null(text: str, kind: str, first: Any) -> None:
    expression = resolve(text)
    assert expression.type.simpleString() == kind
    assert evaluate(expression) == [first, None, None, None, None]


def test_a_chain_of_nested_updates_reads_the_struct_once() -> None:
    text = NESTED
    for step in range(8):
        text = f"with_field({text}, 'y.added{step}', i)"
    assert render(resolve(text)).count(render(resolve("s"))) == 1
