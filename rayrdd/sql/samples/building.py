"""The jobs that draw a sample and write its folder."""

import os
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from rayrdd.sql.execution import Executor
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.parquet_writing import ParquetEncoder
from rayrdd.sql.io.writing import Partitioning, write_table
from rayrdd.sql.samples import stored
from rayrdd.sql.samples.stored import ZONE, Manifest, Size, positional
from rayrdd.sql.warehouse.entries import Sample
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.approximate import drawing
from rayrdd_dataframe.expressions import Attribute, SortKey
from rayrdd_dataframe.plan import GroupBy, Limit, Plan, Repartition, passing
from rayrdd_storage import durable
from rayrdd_storage.commit import Existing
from rayrdd_storage.folders import folder_name
from rayrdd_storage.parquet import Footer

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession

_MOST_LISTED_VALUES = 10_000
_ROWS_PER_WRITER = 4_000_000
_SIZE = T.StructField("size", T.IntegerType())


def is_groupable(kind: T.DataType) -> bool:
    return isinstance(kind, T.AtomicType) and not isinstance(kind, T.VariantType)


def build(
    session: "SparkSession", sample: Sample, table: Relation, fingerprint: str, folder: str
) -> None:
    # A cache may be older than the files that the fingerprint describes.
    executor, columns = session._executor.without_caches(), table.attributes
    positions = [table.names.index(name) for name in sample.strata]
    strata = [columns[at] for at in positions]
    started = time.perf_counter()
    survey = drawing.Survey(table.plan, columns, strata, executor.columns, executor.hold)
    seconds, sizes = time.perf_counter() - started, survey.sizes
    rows = int(sizes.sum())
    fraction = sample.fraction or drawing.default_fraction(rows)
    caps = drawing.caps(sizes, fraction)

    plan, span, size = survey.drawn(
        caps, secrets.randbits(63) if sample.seed is None else sample.seed
    )
    writers = min(len(caps), int(fraction * rows) // _ROWS_PER_WRITER + 1)
    _write_rows(
        executor,
        Repartition(plan, "index", writers, (SortKey(size),)),
        [*columns, span, size],
        folder,
    )
    kinds = [*(one.type for one in strata), T.LongType()]
    _write_columns(survey.strata, kinds, os.path.join(folder, stored.STRATA))
    listed = _few_values(executor, table)
    for at, values in listed.items():
        _write_columns([values], [columns[at].type], os.path.join(folder, stored.values_file(at)))

    files = [_files_of(folder, at) for at in range(len(caps))]
    added = (sum(Footer(os.path.join(folder, one)).rows for one in own) for own in files)
    nested = [
        Size(cap, count, int((sizes > drawing.certain_span(cap)).sum()), own)
        for cap, count, own in zip(caps, accumulate(added), files)
    ]
    counts = [(at, len(values)) for at, values in listed.items()]
    manifest = Manifest(fingerprint, rows, seconds, fraction, positions, len(sizes), counts, nested)
    manifest.write(folder)
    for place, _, _ in os.walk(folder):
        durable.flush_folder(place)


def _write_rows(executor: Executor, plan: Plan, columns: Sequence[Attribute], folder: str) -> None:
    """The last of `columns` is the size, each of which becomes one file."""
    schema = positional(one.type for one in columns[:-1])
    write_table(
        partial(executor.batches, plan, columns),
        os.path.join(folder, stored.ROWS),
        Existing.REPLACE,
        Partitioning.by([_SIZE.name], T.StructType([*schema, _SIZE]), ZONE),
        ParquetEncoder(schema, Options(), ZONE),
    )


def _write_columns(columns: Sequence[Any], kinds: Sequence[T.DataType], path: str) -> None:
    schema = positional(kinds)
    encoder = ParquetEncoder(schema, Options(), ZONE)
    with closing(encoder.open(path)) as sink:
        sink.write(encoder.prepare(pa.table(list(columns), names=schema.names)))


def _files_of(folder: str, size: int) -> list[str]:
    inside = os.path.join(stored.ROWS, folder_name(_SIZE.name, str(size)))
    path = os.path.join(folder, inside)
    names = sorted(os.listdir(path)) if os.path.isdir(path) else []
    return [os.path.join(inside, name) for name in names]


def _few_values(executor: Executor, table: Relation) -> Mapping[int, Any]:
    """All the values of each column that has few, by its position."""
    fields = {at: one for at, one in enumerate(table.fields) if is_groupable(one.attribute.type)}
    # The first rows rule out most of the columns that have many, for much less than a pass.
    first = executor.head(Relation(table.plan, tuple(fields.values())), 2 * _MOST_LISTED_VALUES)
    found = {}
    for (at, field), values in zip(fields.items(), first.columns):
        if len(values.unique()) <= _MOST_LISTED_VALUES:
            distinct = GroupBy(table.plan, passing([field.attribute]))
            found[at] = executor.columns(
                Limit(distinct, _MOST_LISTED_VALUES + 1), [field.attribute]
            )[0]
    return {at: values for at, values in found.items() if len(values) <= _MOST_LISTED_VALUES}
