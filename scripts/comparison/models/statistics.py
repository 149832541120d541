"""Tests, correlations and summaries of vector columns."""

from model_cases import within

_METRICS = "mean sum variance std count numNonZeros max min normL2 normL1"


def _mixed(engine, count=40):
    """Dense and sparse vectors, with ties, negative numbers, stored zeros and a constant."""
    rows = []
    for at in range(count):
        numbers = [at % 3 - 1, at * at % 7, 0, (at % 5 == 0) * (at - 20), -1 - at % 2, 2.5]
        vector = engine.linalg.DenseVector(numbers if at != 7 else [0, 0, 0, 0, 0, 2.5])
        if at % 2:
            stored = {place: one for place, one in enumerate(vector) if one or place == at % 6}
            vector = engine.linalg.SparseVector(6, stored)
        rows.append((at, vector, at % 4 * 1.5, at % 5 / 2))
    frame = engine.frame(rows, ["id", "features", "label", "weight"])
    return frame.repartition(engine.partitions)


def _described(frame):
    return frame.collect(), frame.schema.json()


@within(1e-9, partitions=(1, 3))
def chi_square(engine):
    frame, test = _mixed(engine), engine.stat.ChiSquareTest.test
    flat = test(frame, "features", "label", flatten=True).orderBy("featureIndex")
    return _described(test(frame, "features", "label")), _described(flat)
