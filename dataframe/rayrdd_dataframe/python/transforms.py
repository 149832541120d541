"""Functions from tables to tables: over a partition, a group, or the groups of two inputs."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.errors import PySparkTypeError
from rayrdd_dataframe.python.batches import Batch, Cut, gathered, groups, limited, whole
from rayrdd_dataframe.python.forms import Columns, Vectors, vectors_of
from rayrdd_dataframe.python.function import PythonFunction


class Side(NamedTuple):
    """What a function is shown of one input."""

    columns: Columns
    keys: Columns


def map_partition(
    function: PythonFunction, sides: Sequence[Side], batches: Iterable[Batch]
) -> Iterator[Batch]:
    form = vectors_of(function)
    table = form.tables(sides[0].columns)
    cuts = (Cut(b"", one, 0, len(one)) for one in limited(batches, function.options.batch_rows))
    given = function.body(form.as_batch(table(cut)) for cut in cuts)
    return _results(function, form, iterated(given), is_group=False)


def map_groups(
    function: PythonFunction, sides: Sequence[Side], batches: Iterable[Batch]
) -> Iterator[Batch]:
    form = vectors_of(function)
    table, key = form.tables(sides[0].columns), form.keys(sides[0].keys)

    def results() -> Iterator[Any]:
        for _, cuts in groups(batches, function.options.batch_rows):
            first = next(cuts)
            keys = [key(first)] if function.takes_key else []
            group = chain([first], cuts)
            if function.iterates:
                yield from iterated(function.body(*keys, map(form.as_batch, map(table, group))))
            else:
                yield function.body(*keys, table(whole(group)))

    return _results(function, form, results(), is_group=True)


def map_cogroups(
    function: PythonFunction, sides: Sequence[Side], *inputs: Iterable[Batch]
) -> Iterator[Batch]:
    form = vectors_of(function)
    tables = [form.tables(side.columns) for side in sides]
    keys = [form.keys(side.keys) for side in sides]
    empties = [
        form.table_cutter([pa.nulls(0, arrow_type(one.dataType)) for one in schema], schema, 0)
        for (_, schema), _ in sides
    ]

    def tagged(side: int) -> Iterator[tuple[bytes, int, Cut]]:
        for key, cuts in groups(inputs[side], function.options.batch_rows):
            yield key, side, whole(cuts)

    def results() -> Iterator[Any]:
        for _, matched in groupby(heapq.merge(*map(tagged, range(len(sides)))), itemgetter(0)):
            found = {side: cut for _, side, cut in matched}
            first = min(found)
            key = [keys[first](found[first])] if function.takes_key else []
            given = [
                table(found[side]) if side in found else empties[side](0, 0)
                for side, table in enumerate(tables)
            ]
            yield function.body(*key, *given)

    return _results(function, form, results(), is_group=True)


def _results(
    function: PythonFunction, form: Vectors, tables: Iterable[Any], is_group: bool
) -> Iterator[Batch]:
    schema = function.result
    assert isinstance(schema, T.StructType)
    batches = (one for table in tables for one in form.from_table(table, schema, is_group))
    return gathered(batches, function.options.batch_rows)


def iterated(given: Any) -> Iterable[Any]:
    # A table can be iterated too, but that gives its columns.
    if not isinstance(given, Iterable) or hasattr(given, "columns"):
        raise PySparkTypeError(
            f"The function must give an iterator of batches, but gave {type(given).__name__}.",
            "UDF_RETURN_TYPE",
        )
    return given
