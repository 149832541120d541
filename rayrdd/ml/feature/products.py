"""New features that are products of others."""

import math
from functools import partial, reduce
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.attributes import Attribute, scalar_attribute
from rayrdd.ml.base import Transformer
from rayrdd.ml.entries import Entries, Rows, compressed_column, dense, invalid
from rayrdd.ml.feature.assembling import HasParts, part_rows
from rayrdd.ml.feature.one_hot import MAX_CATEGORIES
from rayrdd.ml.feature.vector_stage import VectorStage
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import POSITIVE, Declared
from rayrdd.ml.param.shared import HasInputCol
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

_MOST_PLACES = 2**31 - 1
# Expanding takes several arrays of the result's size, so a batch is done a few rows at a time.
_ROWS_AT_ONCE = 512


class PolynomialExpansion(VectorStage, HasInputCol):
    """Every product of up to `degree` features: (x, y) becomes (x, x², y, xy, y²)."""

    degree = Declared("The most factors in a product.", TypeConverters.toInt, 2, POSITIVE)

    def _metadata(self, source: T.StructField) -> dict[str, Any]:
        return {}

    def _map_batch(self, column: pa.Array) -> list[Any]:
        cuts = (column.slice(at, _ROWS_AT_ONCE) for at in range(0, len(column), _ROWS_AT_ONCE))
        return [pa.concat_arrays([self._mapped(Entries.of(one, self._input())) for one in cuts])]

    def _mapped(self, entries: Entries) -> pa.Array:
        degree, size, count = self._get(self.degree), entries.checked_size(), len(entries.sizes)
        if (expanded := math.comb(size + degree, degree) - 1) > _MOST_PLACES:
            fault = f"has {size} features, whose {expanded} products are more than a vector holds"
            raise invalid(entries.name, fault)
        # With a 1 before each vector, every product has `degree` factors, taken from last to first.
        starts = entries.offsets[:-1]
        factors = np.insert(entries.values, starts, 1)
        places = np.insert(entries.indices + 1, starts, 0)
        firsts = starts + np.arange(count)
        owners, choices = np.arange(count), entries.counts + 1
        values, indices = np.ones(count), np.full(count, -1)
        for earlier in _products_before(size, degree):
            terms, chosen = _branches(choices)
            owners, choices = owners[terms], chosen + 1
            at = firsts[owners] + chosen
            values, indices = values[terms] * factors[at], indices[terms] + earlier[places[at]]
        is_kept = indices >= 0  # The product of nothing but 1s has no place.
        offsets = owners[is_kept].searchsorted(np.arange(count + 1))
        listed = indices[is_kept & ~entries.is_dense[owners]]
        sizes, values = np.full(count, expanded), values[is_kept] + 0.0
        return Entries("", entries.is_dense, sizes, offsets, values, listed).column()


class Interaction(Transformer, HasParts, Storable):
    """Every product of one feature from each column. A category counts as its one-hot vector."""

    def _transform(self, dataset: DataFrame) -> DataFrame:
        parts, names = self._parts(dataset), []
        for name, part in zip(self._get(self.inputCols), parts):
            own = None if part.is_vector else scalar_attribute(columns.field(dataset, name)).name
            names.append([text for one in part.attributes for text in _names(one, own)])
        if (size := math.prod(map(len, names))) > MAX_CATEGORIES:
            raise IllegalArgumentException(
                f"{self.uid} would make {size} features, and the limit is {MAX_CATEGORIES}."
            )
        output = self._output([Attribute(name=":".join(one)) for one in product(*names)])
        arities = [np.array(list(map(_arity, part.attributes))) for part in parts]
        multiply = partial(_interactions, self._get(self.inputCols), arities)
        return columns.compute(dataset, [output], multiply, *(part.values for part in parts))


def _branches(counts: Array) -> tuple[Array, Array]:
    """Each position repeated `counts` times, and with each a number that counts from 0."""
    positions = np.repeat(np.arange(len(counts)), counts)
    return positions, np.arange(len(positions)) - (counts.cumsum() - counts)[positions]


def _products_before(size: int, degree: int) -> list[Array]:
    """For `degree` factors down to one, how many products use only places below each place."""
    tables = [np.arange(size + 1)]
    for _ in range(degree - 1):
        tables.insert(0, tables[0].cumsum())
    return tables


def _arity(attribute: Attribute) -> int:
    """How many places a category is spread over, or 0 for an amount."""
    return (attribute.arity or 0) if attribute.kind == "nominal" else 0


def _names(attribute: Attribute, own: str | None) -> list[str]:
    name = own or attribute.name or ""
    if not (arity := _arity(attribute)):
        return [name]
    return [f"{name}_{value}" for value in attribute.values or range(arity)]


def _interactions(names: list[str], arities: list[Array], *inputs: pa.Array) -> list[pa.Array]:
    return [compressed_column(reduce(_row_products, map(_encoded, inputs, names, arities)))]


def _encoded(column: pa.Array, name: str, arities: Array) -> Rows:
    if column.null_count:
        raise invalid(name, "holds a null")
    rows = part_rows(column, name, len(arities))[0]
    widths, is_category = np.maximum(arities, 1), arities > 0
    starts, numbers = widths.cumsum() - widths, dense(rows[:, np.flatnonzero(is_category)])
    if len(others := numbers[numbers != np.clip(numbers, 0, arities[is_category] - 1).round()]):
        raise invalid(name, f"holds {others[0]}, which is none of its categories")
    amounts = sparse.coo_array(rows[:, np.flatnonzero(~is_category)])
    ones = starts[is_category] + numbers.astype(int)
    owners = np.r_[amounts.row, np.arange(len(column)).repeat(is_category.sum())]
    places = owners, np.r_[starts[~is_category][amounts.col], ones.ravel()]
    values = np.r_[amounts.data, np.ones(numbers.size)]
    return sparse.csr_array((values, places), (len(column), widths.sum()))


def _row_products(left: Rows, right: Rows) -> Rows:
    left_counts, right_counts = np.diff(left.indptr), np.diff(right.indptr)
    lefts, chosen = _branches(right_counts.repeat(left_counts))
    rights = right.indptr[:-1].repeat(left_counts)[lefts] + chosen
    indices = left.indices[lefts] * right.shape[1] + right.indices[rights]
    offsets = np.r_[0, (left_counts * right_counts).cumsum()]
    shape = left.shape[0], left.shape[1] * right.shape[1]
    return sparse.csr_array((left.data[lefts] * right.data[rights], indices, offsets), shape)
