"""Vectors and matrices against NumPy, and the functions of their columns."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rayrdd.errors import PySparkException
from rayrdd.ml.functions import array_to_vector, predict_batch_udf, vector_to_array
from rayrdd.ml.linalg import DenseMatrix, Matrices, SparseMatrix, Vectors
from rayrdd.ml.moments import Moments

numbers = st.sampled_from([0.0, 0.0, 1.0, -2.5, 7.0])


def _both_kinds(values):
    stored = {at: one for at, one in enumerate(values) if one}
    return Vectors.dense(values), Vectors.sparse(len(values), stored)


@given(st.lists(st.tuples(numbers, numbers), min_size=1, max_size=6))
def test_both_kinds_of_vector_do_what_numpy_does(pairs):
    left, right = np.array(pairs).T
    for one in _both_kinds(left):
        assert [one[at] for at in range(-len(one), 0)] == list(one) == list(left)
        assert pickle.loads(pickle.dumps(one)) == one
        assert one.norm(1) == np.abs(left).sum()
        for other in (*_both_kinds(right), list(right)):
            assert one.dot(other) == left @ right
            assert one.squared_distance(other) == ((left - right) ** 2).sum()
    assert len({*_both_kinds(left), *_both_kinds(right)}) == 1 + (left != right).any()


@given(st.lists(numbers, min_size=6, max_size=6), st.booleans())
def test_both_kinds_of_matrix_hold_the_same_entries(values, by_row):
    expected = np.reshape(values, (2, 3), order="C" if by_row else "F")
    matrix, rows = DenseMatrix(2, 3, values, by_row), sparse.csr_array(expected)
    transposed = SparseMatrix(2, 3, rows.indptr, rows.indices, rows.data, True)
    for one in (matrix, matrix.toSparse(), transposed, transposed.toDense()):
        assert one == matrix
        assert [[one[row, at] for at in range(3)] for row in range(2)] == expected.tolist()


@given(st.lists(st.tuples(numbers, numbers, st.sampled_from([0.0, 0.1, 3])), min_size=2), st.data())
def test_moments_of_blocks_merge_to_those_of_the_whole(rows, data):
    table = np.array([*rows, (1, 1, 1), (0, 1, 2)])
    features, weights = (
        np.c_[table[:, :2] * [1, 1e-3] + [0, 1e6], np.full(len(table), 0.1)],
        table[:, 2],
    )
    cut, form = (
        data.draw(st.integers(1, len(rows))),
        data.draw(st.sampled_from([np.array, sparse.csr_array])),
    )
    merged = Moments.of(form(features[:cut]), weights[:cut]) + Moments.of(
        form(features[cut:]), weights[cut:]
    )
    assert merged.mean == pytest.approx(np.average(features, 0, weights))
    expected = np.cov(features[:, :2].T, aweights=weights).diagonal()
    assert merged.variance[:2] == pytest.approx(expected, rel=1e-4)
    assert merged.variance[2] == 0


def test_printed_forms():
    assert repr(Vectors.dense(1 / 3, 1e21, 1e-9)) == "DenseVector([0.3333, 1e+21, 0.0])"
    assert str(Vectors.sparse(4, [(3, 2), (1, 0.5)])) == "(4,[1,3],[0.5,2.0])"
    assert str(Matrices.sparse(2, 3, [0, 1, 1, 2], [0, 1], [1.5, 2])) == (
        "2 X 3 CSCMatrix\n(0,0) 1.5\n(1,2) 2.0"
    )


def test_a_vector_that_does_not_fit_is_refused():
    with pytest.raises(AssertionError, match="dimension mismatch"):
        Vectors.dense(1, 2).dot([1])
    with pytest.raises(AssertionError, match="do not fit a size of 3"):
        Vectors.sparse(3, [3], [1])
    with pytest.raises(TypeError, match="not strictly increasing"):
        Vectors.sparse(3, [1, 1], [1, 2])


def test_vectors_come_back_from_parquet_and_pandas(spark, tmp_path):
    rows = [(one,) for one in (*_both_kinds([0, 2.0]), None)]
    df = spark.createDataFrame(rows, ["v"])
    df.coalesce(1).write.parquet(str(tmp_path / "out"))
    stored = spark.read.parquet(str(tmp_path / "out"))
    assert stored.schema.treeString() == "root\n |-- v: vector (nullable = true)\n"
    assert [repr(one) for one in stored.toPandas().v] == [repr(one) for (one,) in rows]


def test_a_null_is_an_error_that_names_its_column(spark):
    df = spark.createDataFrame([([1.0, None], None), ([], Vectors.dense(1))], ["list", "vector"])
    for name, function in (("list", array_to_vector), ("vector", vector_to_array)):
        with pytest.raises(PySparkException, match=f"`{name}` holds a null"):
            df.select(function(name)).collect()


def test_any_model_is_applied_in_batches_and_made_once_in_a_worker(spark, tally):
    def make():
        tally.note("made", 0)

        def predict(image, scale):
            assert image.shape[1:] == (2, 2)
            return {"rows": image.sum(axis=2) * scale[:, None], "batch": [len(image)] * len(image)}

        return predict

    model = predict_batch_udf(
        make,
        return_type="rows array<float>, batch int",
        batch_size=3,
        input_tensor_shapes={0: [2, 2]},
    )
    df = spark.range(0, 16, 1, 4).selectExpr("array(id, 1, 2, 3) AS image", "id")
    found = df.select(model("image", "id").alias("out")).select("out.*").collect()
    assert [row.rows for row in found] == [[(at + 1) * at, 5 * at] for at in range(16)]
    assert [row.batch for row in found] == [3, 3, 3, 1] * 4
    assert tally.total("made") <= 2
    with pytest.raises(PySparkException, match="cannot take 1 columns"):
        df.select(model("image")).collect()
