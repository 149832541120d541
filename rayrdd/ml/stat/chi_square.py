"""Pearson's test of whether a category depends on a label."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse, special

from rayrdd.ml import columns
from rayrdd.ml.blocks import Block, blocks, total_of_blocks
from rayrdd.ml.entries import Rows, invalid
from rayrdd.ml.linalg import DenseVector
from rayrdd.ml.linalg.values import INDICES, Array
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

_MOST_CATEGORIES = 10_000
# Zeros are not counted, so a pretended feature that every row has gives each label's total.
_EVERY_ROW = -1
_CELL = ["feature", "value", "label"]
_WHOLE = (
    T.StructType()
    .add("pValues", columns.VECTOR)
    .add("degreesOfFreedom", INDICES)
    .add("statistics", columns.VECTOR)
)
_FLAT = (
    "featureIndex int not null, pValue double not null, degreesOfFreedom int not null, "
    "statistic double not null"
)


class Independence(NamedTuple):
    """Each has a number for each feature."""

    p_values: Array
    degrees: Array
    statistics: Array


class ChiSquareTest:
    """Tests each feature against the label. Each distinct number is a category."""

    @staticmethod
    def test(
        dataset: DataFrame, featuresCol: str, labelCol: str, flatten: bool = False
    ) -> DataFrame:
        """One row of `pValues`, `degreesOfFreedom` and `statistics`, or a row for each feature."""
        p_values, degrees, statistics = found = independence(dataset, featuresCol, labelCol)
        if flatten:
            table = pa.table([np.arange(len(degrees)), *found], ["index", *found._fields])
            return dataset.sparkSession.createDataFrame(table, _FLAT)
        row = DenseVector(p_values), degrees.tolist(), DenseVector(statistics)
        return dataset.sparkSession.createDataFrame([row], _WHOLE)


def independence(df: DataFrame, features: str, label: str) -> Independence:
    """The test of each feature, from one pass over the rows."""
    names = features, label
    size, cells = total_of_blocks(
        blocks(df, *names), features, partial(_cells_of, names), partial(_merged, names)
    )
    owners, table = _contingencies(_summed(names, cells), size)
    (values, labels), observed = table.coords, table.data
    by_value, by_label = table.sum(axis=1), np.bincount(labels, observed) / size
    count = by_label.sum()
    expected = by_value[values] * by_label[labels] / count
    # An empty cell adds just what was expected there, so all of a value's are taken at once.
    of_empty = by_value * (count - np.bincount(values, by_label[labels])) / count
    of_filled = np.bincount(values, (observed - expected) ** 2 / expected)
    statistics = np.bincount(owners, of_filled + of_empty, size)
    degrees = (np.bincount(owners, minlength=size) - 1) * (len(by_label) - 1)
    p_values = np.where(degrees, 1 - special.chdtr(np.maximum(degrees, 1), statistics), 1)
    return Independence(p_values, degrees, statistics)


def _cells_of(names: tuple[str, str], block: Block) -> tuple[int, pa.Table]:
    count, size = block.features.shape
    stored = sparse.coo_array(block.features, copy=True)
    stored.eliminate_zeros()
    features = np.append(stored.col.astype(np.int64), np.full(count, _EVERY_ROW))
    values = np.append(stored.data, np.ones(count))
    labels = np.append(block.labels[stored.row], block.labels) + 0.0  # There is only one zero.
    cells = pa.table([features, values, labels, np.ones(len(values))], [*_CELL, "rows"])
    return size, _summed(names, cells)


def _merged(
    names: tuple[str, str], one: tuple[int, pa.Table], other: tuple[int, pa.Table]
) -> tuple[int, pa.Table]:
    cells = pa.concat_tables([one[1], other[1]])
    # Only when they have doubled, or a large table would be grouped again for every block.
    is_due = len(cells) >= 2 * len(cells["rows"].chunk(0))
    return one[0], _summed(names, cells) if is_due else cells


def _summed(names: tuple[str, str], cells: pa.Table) -> pa.Table:
    cells = cells.group_by(_CELL, use_threads=False).aggregate([("rows", "sum")])
    by_feature = np.bincount(cells["feature"].to_numpy() - _EVERY_ROW)
    fault = f"has over {_MOST_CATEGORIES} distinct values"
    advice = "The test is for categories; Bucketizer makes them from amounts."
    if by_feature[0] > _MOST_CATEGORIES:
        raise invalid(names[1], fault, advice)
    for feature in np.flatnonzero(by_feature > _MOST_CATEGORIES) + _EVERY_ROW:
        values = cells["value"].filter(cells["feature"].to_numpy() == feature)
        if len(values.unique()) > _MOST_CATEGORIES:
            raise invalid(names[0], f"{fault} in feature {feature}", advice)
    return cells.rename_columns({"rows_sum": "rows"}).combine_chunks()


def _contingencies(cells: pa.Table, size: int) -> tuple[Array, Rows]:
    """A row of counts by label for each value of each feature, after the feature of each row."""
    cells = cells.sort_by([(name, "ascending") for name in _CELL])
    features, values, labels, counts = (cells[name].to_numpy() for name in [*_CELL, "rows"])
    is_new = np.append(True, (features[1:] != features[:-1]) | (values[1:] != values[:-1]))
    places = is_new.cumsum() - 1, np.unique(labels, return_inverse=True)[1]
    table = sparse.csr_array((counts, places))
    zeros = np.tile(table[[0]].toarray(), (size, 1))
    is_stored = features != _EVERY_ROW
    np.subtract.at(zeros, (features[is_stored], places[1][is_stored]), counts[is_stored])
    has_zeros = zeros.any(axis=1)
    owners = np.append(np.flatnonzero(has_zeros), features[is_new][1:])
    return owners, sparse.vstack([sparse.csr_array(zeros[has_zeros]), table[1:]], "coo")
