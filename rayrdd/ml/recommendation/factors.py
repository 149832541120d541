"""Factors as DataFrames, in Spark's order of rows, and Spark's random first factors.

Both depend on Spark's blocks: an id's block is its remainder by their number.
"""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from rayrdd.core.rdd import RDD
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.ml.blocks import total
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.recommendation.parts import Arrays, dealt, delivered, gathered, part_of
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.session import SparkSession
from rayrdd.sql.tables import Result
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_schema
from rayrdd_dataframe.data.nesting import offsets_of
from rayrdd_dataframe.functions.random_streams import NORMAL, Stream

_SCHEMA = T.StructType(
    [
        T.StructField("id", T.IntegerType(), False),
        T.StructField("features", T.ArrayType(T.FloatType(), False)),
    ]
)
_BATCH_NUMBERS = 1 << 19
_SCRAMBLER = 0x9E3775CD9E3775CD


def random_factors(ids: RDD[Arrays], blocks: int, rank: int, seed: int) -> RDD[Arrays]:
    """The ids with a vector of length 1 each, in pieces that are in those ids' own partitions."""
    parts = ids.getNumPartitions()
    drawn = _in_blocks(ids, blocks).flatMap(partial(_drawn, blocks, rank, seed, parts))
    return delivered(drawn, parts)


def stored_frame(session: SparkSession, factors: RDD[Arrays], blocks: int) -> DataFrame:
    """Ids and their factors, computed now and kept with no lineage while they are in use."""
    batches = _in_blocks(factors, blocks).flatMap(_as_batches)
    batches.localCheckpoint()
    rows, size = total(batches, lambda batch: (batch.num_rows, batch.nbytes))
    level = StorageLevel.MEMORY_AND_DISK
    return session._from_source(Result(_SCHEMA, rows, size, lambda: batches, level))


def from_batch(batch: pa.RecordBatch) -> tuple[Array, Array]:
    return batch[0].to_numpy(), batch[1].flatten().to_numpy().reshape(len(batch), -1)


def _in_blocks(rdd: RDD[Arrays], blocks: int) -> RDD[Arrays]:
    """A record for each block, whose first column, the ids, ascends."""
    parts = rdd.getNumPartitions()
    addressed = rdd.flatMap(partial(_to_blocks, blocks, parts))
    return delivered(addressed, parts).mapPartitions(partial(_each_block, blocks))


def _to_blocks(blocks: int, parts: int, columns: Arrays) -> Iterator[tuple[int, Arrays]]:
    return dealt(columns[0].astype(np.int64) % blocks * parts // blocks, *columns)


def _each_block(blocks: int, pieces: Iterable[Arrays]) -> Iterator[Arrays]:
    if columns := gathered(pieces):
        order = columns[0].argsort()
        for _, block in dealt(columns[0][order] % blocks, *(one[order] for one in columns)):
            yield block


def _drawn(
    blocks: int, rank: int, seed: int, parts: int, block: Arrays
) -> Iterator[tuple[int, Arrays]]:
    (ids,) = block
    mixed = (seed ^ int(ids[0]) % blocks) * _SCRAMBLER % 2**64
    mixed = int.from_bytes(mixed.to_bytes(8, "big"), "little") * _SCRAMBLER % 2**64
    values = Stream(NORMAL, mixed).between(0, len(ids) * rank).astype(np.float32).reshape(-1, rank)
    values *= 1 / np.linalg.norm(values, axis=1, keepdims=True)
    return dealt(part_of(ids, parts), ids, values)


def _as_batches(block: Arrays) -> Iterator[pa.RecordBatch]:
    ids, values = block
    rank, layout = values.shape[1], arrow_schema([one.dataType for one in _SCHEMA])
    for start in range(0, len(ids), step := max(1, _BATCH_NUMBERS // rank)):
        some = values[start : start + step]
        lists = pa.ListArray.from_arrays(offsets_of(np.full(len(some), rank)), some.ravel())
        yield pa.record_batch([ids[start : start + step], lists], layout)
