"""What `show` prints. Expected text is what PySpark 4.3 prints."""

import pytest

from rayrdd_dataframe.display import show_string

IDS = [["0"], ["1"], ["2"]]


@pytest.mark.parametrize(
    ("rows", "limit", "ending"),
    [
        (IDS, 2, "|  0|\n|  1|\n+---+\nonly showing top 2 rows"),
        (IDS[:2], 1, "|  0|\n+---+\nonly showing top 1 row"),
        (IDS[:1], 0, "+---+\nonly showing top 0 rows"),
        (IDS[:1], 1, "|  0|\n+---+\n"),
        ([], 20, "+---+\n"),
    ],
)
def test_endings(rows, limit, ending):
    assert show_string(["id"], rows, limit, 20, False) == "+---+\n| id|\n+---+\n" + ending


def test_cells_are_escaped_then_cut_and_names_are_never_cut():
    row = ["a\nb\tcdef", "日本語日本語", "😀😀😀😀"]
    assert show_string(["a", "aVeryLongColumnName", "e"], [row], 20, 5, False).splitlines() == [
        "+-----+-------------------+-----+",
        "|    a|aVeryLongColumnName|    e|",
        "+-----+-------------------+-----+",
        "|a\\...|            日本...|😀...|",
        "+-----+-------------------+-----+",
    ]


def test_a_short_limit_leaves_no_room_for_dots():
    assert show_string(["a\nb"], [["abcdef"]], 20, 3, False) == (
        "+----+\n|a\\nb|\n+----+\n| abc|\n+----+\n"
    )


def test_uncut_cells_align_left():
    assert show_string(["id"], IDS[:1], 20, 0, False) == "+---+\n|id |\n+---+\n|0  |\n+---+\n"


def test_no_columns():
    assert show_string([], [[], []], 20, 20, False) == "++\n||\n++\n||\n||\n++\n"


def test_vertical():
    assert show_string(["id", "日本"], [["0", "abcdefgh"]] * 2, 1, 5, True) == (
        "-RECORD 0-----\n id   | 0     \n 日本 | ab... \nonly showing top 1 row"
    )
    assert show_string(["id"], [], 20, 20, True) == "(0 rows)"
