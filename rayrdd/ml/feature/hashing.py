"""Features whose places in a vector are hashes, so that nothing has to be learned."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from rayrdd.errors import PySparkTypeError
from rayrdd.ml import columns
from rayrdd.ml.attributes import vector_metadata
from rayrdd.ml.base import Transformer
from rayrdd.ml.entries import Rows
from rayrdd.ml.feature.terms import Terms
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param.converters import TypeConverters
from rayrdd.ml.param.declaring import Declared
from rayrdd.ml.param.shared import HasInputCol, HasInputCols, HasNumFeatures, HasOutputCol
from rayrdd.ml.util import Storable
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T
from rayrdd_dataframe.functions.hash_algorithms import StandardMurmur3, hashes_of

_SEED = 42
_TERM_TYPES = T.StringType, T.BooleanType, T.IntegralType, T.FloatType, T.DoubleType, T.NullType


class _Hasher(Transformer, HasOutputCol, HasNumFeatures, Storable):
    def _output(self) -> T.StructField:
        metadata = vector_metadata(self._get(self.numFeatures))
        return T.StructField(self._get(self.outputCol), columns.VECTOR, metadata=metadata)


class HashingTF(_Hasher, HasInputCol):
    """Counts an array's terms into a sparse vector, each at the place that Spark gives it."""

    binary = Declared("Whether every count above 0 is 1.", TypeConverters.toBoolean, False)

    def indexOf(self, term: str | float | None) -> int:
        """The place of a term. A whole number is taken as an `int` if it fits, else a `bigint`."""
        if not isinstance(term, str | int | float | None):
            raise PySparkTypeError(f"A term is a string, a number or a boolean, not {term!r:.100}.")
        kind = pa.int32() if type(term) is int and -(2**31) <= term < 2**31 else None
        return int(_places(pa.array([term], kind), self._get(self.numFeatures))[0])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        wanted = "arrays of strings, booleans, or numbers other than decimals"
        terms = columns.typed(dataset, self._get(self.inputCol), wanted, _holds_terms)
        return columns.compute(dataset, [self._output()], self._count_batch, terms)

    def _count_batch(self, column: pa.Array) -> list[Rows]:
        terms, size = Terms.of(column, self._get(self.inputCol)), self._get(self.numFeatures)
        counts = Terms(pa.array(_places(terms.values, size)), terms.offsets).counted(size)
        return [counts.sign() if self._get(self.binary) else counts]


class FeatureHasher(_Hasher, HasInputCols):
    """Several columns as one sparse vector.

    A number goes to the place of its column's name. A string or a boolean adds 1 at the place of
    `name=value`. A null adds nothing.
    """

    categoricalCols = Declared(
        "The numeric columns that are treated as strings are.", TypeConverters.toListString
    )

    def _transform(self, dataset: DataFrame) -> DataFrame:
        names = self._get(self.inputCols)
        inputs = [self._input(dataset, name) for name in names]
        hashed = partial(_hashed_columns, names, self._get(self.numFeatures))
        return columns.compute(dataset, [self._output()], hashed, *inputs)

    def _input(self, dataset: DataFrame, name: str) -> Column:
        values = columns.typed(dataset, name, "numbers, strings or booleans", _is_plain)
        is_number = isinstance(columns.field(dataset, name).dataType, T.NumericType)
        is_amount = is_number and name not in (self._optional(self.categoricalCols) or ())
        return values.cast(columns.DOUBLE if is_amount else T.StringType())


def _places(terms: pa.Array, size: int) -> Array:
    if pa.types.is_floating(terms.type):  # By their bits, since here the two zeros differ.
        terms = terms.view(pa.int64() if terms.type == pa.float64() else pa.int32())
    hashes = hashes_of(StandardMurmur3(), terms, np.full(len(terms), _SEED, np.uint32))
    return hashes.view(np.int32) % size


def _hashed_columns(names: list[str], size: int, *arrays: pa.Array) -> list[Rows]:
    rows, places, amounts = [], [], []
    for name, array in zip(names, arrays):
        rows.append(np.flatnonzero(array.is_valid()))
        present = array.drop_null()
        if pa.types.is_string(array.type):
            places.append(_places(pc.binary_join_element_wise(name, present, "="), size))
            amounts.append(np.ones(len(present)))
        else:
            places.append(_places(pa.array([name]), size).repeat(len(present)))
            amounts.append(present.to_numpy())
    where = np.concatenate(rows), np.concatenate(places)
    return [sparse.coo_array((np.concatenate(amounts), where), (len(arrays[0]), size))]


def _holds_terms(kind: T.DataType) -> bool:
    return isinstance(kind, T.ArrayType) and isinstance(kind.elementType, _TERM_TYPES)


def _is_plain(kind: T.DataType) -> bool:
    return isinstance(kind, T.NumericType | T.StringType | T.BooleanType)
