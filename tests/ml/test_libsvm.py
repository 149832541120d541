"""Reading and writing LIBSVM's format."""

import re

import pytest

from rayrdd.ml.linalg import DenseVector, SparseVector

CLEAN = "1 1:2 3:0.5\n0\n-1 2:-1e-9 4:0\n"
ROWS = [
    (1, SparseVector(4, {0: 2, 2: 0.5})),
    (0, SparseVector(4, {})),
    (-1, SparseVector(4, {1: -1e-9})),
]


@pytest.fixture
def read(spark, tmp_path):
    def read(text, **options):
        (path := tmp_path / "rows.txt").write_bytes(text.encode())
        return spark.read.format("libsvm").options(**options).load(str(path))

    return read


def test_rows_are_sparse_and_as_wide_as_the_highest_index(read):
    frame = read(CLEAN)
    assert frame.dtypes == [("label", "double"), ("features", "vector")]
    assert frame.schema["features"].metadata == {"numFeatures": 4, "ml_attr": {"num_attrs": 4}}
    assert repr([tuple(row) for row in frame.select("features").collect()]) == repr(
        [row[1:] for row in ROWS]
    )


def test_dense_rows_of_a_stated_size(read):
    rows = read(CLEAN, numFeatures=400_000, vectorType="dense").collect()
    assert {(type(row.features), len(row.features)) for row in rows} == {(DenseVector, 400_000)}
    assert [(label, DenseVector(vector[:4])) for label, vector in rows] == ROWS


def test_a_file_as_people_save_it(read):
    saved = "\ufeff# über\r\n+1\t1:2.  3:+.5 \r\n\r\n  0 # none: 7:1\r \t\r\n-1.0 02:-1E-9 4:0"
    assert read(saved).collect() == ROWS


def test_a_malformed_line_is_named_with_its_cause(read):
    causes = {
        "1 0:1": "'0:1', but this format counts its indices from 1",
        "1 3:1 2:1": "'2:1', but a line's indices must rise",
        "1 2:1 2:1": "none may come twice",
        "1 10:1": "numFeatures allows no index above 9",
        "1 qid:3 1:1": "'qid:3', whose index is not a whole number",
        "1 1:0,5": "'1:0,5', whose value is not a number",
        "1 1 :2": "'1', which is not of the form index:value",
        "1,2 1:1": "starts with '1,2'",
        "1:1 2:1": "starts with '1:1'",
    }
    for line, cause in causes.items():
        with pytest.raises(Exception, match=f"rows.txt, line 5, .*{re.escape(cause)}"):
            read(f"{CLEAN}\n{line}\n0 1:1", numFeatures=9).collect()


def test_a_split_file_loses_no_row_and_counts_its_lines(read):
    text = "".join(f"{at} {at % 50 + 1}:1 {'#' * 120}\n" for at in range(40_000))
    frame = read(text)
    assert frame.rdd.getNumPartitions() > 1
    assert frame.selectExpr("count(*)", "sum(label)").first() == (40_000, sum(range(40_000)))
    with pytest.raises(Exception, match="line 40001, "):
        read(text + "1 x")


def test_writing(spark, tmp_path):
    rows = [
        (1e10, DenseVector([0, 1 / 3])),
        (0.0, SparseVector(2, {})),
        (-1.0, SparseVector(2, {1: 3})),
    ]
    frame, folder = spark.createDataFrame(rows, ["y", "x"]).coalesce(1), tmp_path / "out"
    frame.write.format("libsvm").save(str(folder))
    (path,) = folder.glob("part-*.libsvm")
    assert path.read_text() == "1.0E10 1:0.0 2:0.3333333333333333\n0.0\n-1.0 2:3.0\n"
    assert spark.read.format("libsvm").load(str(folder)).collect() == rows
    with pytest.raises(Exception, match="a double and then a vector"):
        frame.select("x", "y").write.format("libsvm").save(str(tmp_path / "swapped"))
    with pytest.raises(Exception, match="null label"):
        frame.selectExpr("nullif(y, 0)", "x").write.format("libsvm").save(str(tmp_path / "null"))
