"""Vectors and matrices as the values of columns."""

from model_cases import exact


def _mixed(engine):
    linalg = engine.linalg
    sparse_matrix = linalg.SparseMatrix(2, 3, [0, 1, 1, 2], [0, 1], [1.5, 2])
    rows = [
        (1, linalg.Vectors.dense(1, 0, 2.5e-7, 1e21), linalg.DenseMatrix(2, 3, range(6))),
        (2, linalg.Vectors.sparse(5, {1: 1.23456789, 3: -2}), sparse_matrix),
        (3, None, None),
    ]
    return engine.frame(rows, ["id", "v", "m"])


@exact
def as_text(engine):
    frame = _mixed(engine)
    texts = frame.selectExpr("CAST(v AS STRING)", "CAST(m AS STRING)", "to_json(struct(v))")
    return texts.collect(), frame.dtypes, frame.schema.json()


@exact
def sorted_and_grouped(engine):
    frame = _mixed(engine)
    return frame.orderBy("v").collect(), frame.union(frame).select("v").distinct().count()


@exact
def to_arrays_and_back(engine):
    functions, frame = engine.functions, _mixed(engine).where("id < 3")
    arrays = functions.vector_to_array("v")
    narrow = functions.vector_to_array("v", "float32")
    frame = frame.select(arrays, narrow, functions.array_to_vector(arrays))
    return frame.collect(), frame.dtypes
