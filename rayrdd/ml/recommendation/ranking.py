"""Each user's best items, or each item's best users: blocked products with a running top."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.core.rdd import RDD
from rayrdd.core.recipes import Aligned
from rayrdd.engine.lineage import Dataset, Opener, Read
from rayrdd.ml import blocks
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.recommendation.factors import from_batch
from rayrdd.sql.column import col
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.tables import RddSource
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_schema
from rayrdd_dataframe.data.nesting import offsets_of

_MOST_SCORES, _MOST_KEPT = 1 << 19, 1 << 21
_NARROWEST, _WIDEST = 64, 4096
_NOBODY = np.iinfo(np.int64).min
_ID_OFFSET = 1 << 31


class _AgainstWhole(Aligned):
    """Each partition of the first parent, with the only partition of the second."""

    def inputs(self, partition: int) -> Sequence[Read]:
        own, whole = self.parents
        assert isinstance(own, Dataset)
        assert isinstance(whole, Dataset)
        return [Read(own, partition), Read(whole, 0)]


def recommendations(
    members: DataFrame, partners: DataFrame, names: tuple[str, str], count: int
) -> DataFrame:
    """For each row of one table of factors, the `count` rows of the other that score highest."""
    scored = T.StructType().add(names[1], T.IntegerType()).add("rating", T.FloatType())
    schema = T.StructType().add(names[0], T.IntegerType(), False)
    schema.add("recommendations", T.ArrayType(scored))
    rank = partial(_ranked, arrow_schema([one.dataType for one in schema]), count)

    def compute() -> RDD[Any]:
        own, other = (blocks.batches(df, col("id"), col("features")) for df in (members, partners))
        return own._made_by(_AgainstWhole("ALSRDD", rank, own._datasets_with([other.coalesce(1)])))

    session = members._session
    return session._from_source(RddSource(schema, compute, session.sparkContext.defaultParallelism))


def _ranked(
    layout: pa.Schema, count: int, _: int, members: Opener, partners: Opener
) -> Iterator[pa.RecordBatch]:
    step = max(1, _MOST_KEPT // count)
    for ids, values in map(from_batch, members()):
        for start in range(0, len(ids), step):
            best = _best(values[start : start + step], partners, count)
            keys = np.sort(best, axis=1)[:, ::-1].ravel()
            fields = [(keys - _ID_OFFSET).astype(np.int32), _scores_of(keys)]
            pairs = pa.StructArray.from_arrays(fields, fields=list(layout[1].type.value_type))
            lists = pa.ListArray.from_arrays(offsets_of(np.full(len(best), best.shape[1])), pairs)
            yield pa.record_batch([ids[start : start + step], lists], layout)


def _best(values: Array, partners: Opener, count: int) -> Array:
    """A row of keys for each member. Bands start narrow, so that a high bar is soon set."""
    best, seen = np.empty((len(values), 0), np.int64), 0
    for ids, factors in map(from_batch, partners()):
        while len(ids):
            width = min(len(ids), max(count, min(_WIDEST, max(_NARROWEST, seen))))
            height, band = max(1, _MOST_SCORES // width), factors[:width].T
            cuts = (slice(start, start + height) for start in range(0, len(values), height))
            merged = [_merged(best[cut], values[cut] @ band, ids[:width], count) for cut in cuts]
            best, seen = np.concatenate(merged), seen + width
            ids, factors = ids[width:], factors[width:]
    return best


def _merged(best: Array, scores: Array, ids: Array, count: int) -> Array:
    """Once a row is full, its lowest key is its first, and few scores reach that."""
    if best.shape[1] < count:
        entering = _keys(scores, ids)
    else:
        rows, places = np.divmod(np.flatnonzero(scores >= _scores_of(best[:, :1])), len(ids))
        slots = np.arange(len(rows)) - np.searchsorted(rows, np.arange(len(best)))[rows]
        entering = np.full((len(best), slots.max(initial=-1) + 1), _NOBODY)
        entering[rows, slots] = _keys(scores[rows, places], ids[places])
    keys = np.hstack([best, entering])
    return keys if keys.shape[1] < count else np.partition(keys, -count)[:, -count:].copy()


def _keys(scores: Array, ids: Array) -> Array:
    """Integers that sort by score, and then by id."""
    ordered = _flipped((scores + np.float32(0)).view(np.int32))  # The sum makes -0.0 into 0.0.
    return ordered.astype(np.int64) << 32 | ids.astype(np.int64) + _ID_OFFSET


def _scores_of(keys: Array) -> Array:
    return _flipped((keys >> 32).astype(np.int32)).view(np.float32)


def _flipped(bits: Array) -> Array:
    """Between the bits of a float and an integer that sorts as it does, either way."""
    return np.asarray(bits ^ (bits >> 31 & 0x7FFFFFFF))
