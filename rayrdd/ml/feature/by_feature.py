"""Statistics that need all of a feature's values in one place, such as exact quantiles."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from scipy import sparse

from rayrdd.ml import columns
from rayrdd.ml.blocks import batches
from rayrdd.ml.entries import Entries, invalid, stacked
from rayrdd.ml.feature.vector_stage import size_of
from rayrdd.ml.linalg.values import Array
from rayrdd.sql.dataframe import DataFrame

T = TypeVar("T")


def of_each_feature(df: DataFrame, name: str, measure: Callable[[Array, int], T]) -> list[T]:
    """What `measure` makes of each feature's sorted nonzero values, and its number of zeros.

    NaNs are left out. The features are shuffled in bands, each about as large as a partition.
    """
    size, rdd = size_of(df, name), batches(df, columns.vectors(df, name))
    count = max(1, min(size, max(rdd.getNumPartitions(), rdd.context.defaultParallelism)))
    edges = [size * at // count for at in range(count + 1)]
    bands = rdd.flatMap(partial(_cut, name, edges)).groupByKey(count, int)
    found = bands.flatMap(lambda band: _measured(measure, band[1])).collect()
    if not found:
        raise invalid(name, "has no rows")
    return found


def _cut(name: str, edges: list[int], batch: pa.RecordBatch) -> Iterator[tuple[int, Any]]:
    rows = Entries.of(batch[0], name).rows(edges[-1], finite=False)
    for band, (start, stop) in enumerate(pairwise(edges)):
        yield band, rows[:, start:stop]


def _measured(measure: Callable[[Array, int], T], pieces: Iterable[Any]) -> Iterator[T]:
    for stored, count in _features(list(pieces)):
        nonzero = stored[stored != 0]
        yield measure(np.sort(nonzero[~np.isnan(nonzero)]), count - len(nonzero))


def _features(pieces: list[Any]) -> Iterator[tuple[Array, int]]:
    """Each feature's stored values, and the number of rows."""
    if any(map(sparse.issparse, pieces)):
        band = stacked(pieces).tocsc()
        return ((band.data[start:stop], band.shape[0]) for start, stop in pairwise(band.indptr))
    return ((one, len(one)) for one in np.concatenate([piece.T for piece in pieces], axis=1))
