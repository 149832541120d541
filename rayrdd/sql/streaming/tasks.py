"""What a batch's tasks run: they measure its rows, and write and read the files of its state."""

import contextlib
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rayrdd_storage import durable
from rayrdd_storage.filesystems import is_local, open_file


class Numbers(NamedTuple):
    """A summary of a column's times or flags, without its nulls."""

    present: int
    total: float
    least: int
    most: int


class Measured(NamedTuple):
    rows: int
    size: int
    #: For each column that was asked for, a summary of each batch that has values in it.
    columns: list[list[Numbers]]

    @classmethod
    def of_all(cls, parts: Sequence["Measured"], columns: int) -> "Measured":
        found = [[one for part in parts for one in part.columns[at]] for at in range(columns)]
        return cls(sum(part.rows for part in parts), sum(part.size for part in parts), found)

    def totals(self) -> list[int]:
        return [int(sum(one.total for one in column)) for column in self.columns]


def measure(positions: Sequence[int], batches: Iterable[Any]) -> list[Measured]:
    rows = size = 0
    columns: list[list[Numbers]] = [[] for _ in positions]
    for batch in batches:
        rows, size = rows + batch.num_rows, size + batch.nbytes
        for found, position in zip(columns, positions):
            if len(values := _as_numbers(batch.column(position).drop_null())):
                total = float(values.sum(dtype=np.float64))
                found.append(Numbers(len(values), total, int(values.min()), int(values.max())))
    return [Measured(rows, size, columns)]


def _as_numbers(column: Any) -> Any:
    """A time counts in microseconds, and a window as its end."""
    if pa.types.is_struct(column.type):
        column = column.field(1).drop_null()
    return column.cast(pa.int64()).to_numpy()


def write_changes(
    folder: str, batch: int, positions: Sequence[int], batches: Iterable[Any]
) -> list[tuple[str | None, Measured]]:
    """Each attempt has a file of its own, and only the one that the driver hears of counts."""
    name = f"{batch}-{uuid.uuid4().hex}.arrow"
    if is_local(folder) and not os.path.isdir(folder):
        raise FileNotFoundError(
            f"This node cannot see {folder}. On a cluster, a query with state needs a "
            "checkpointLocation on a file system that every node shares"
        )

    def written() -> Iterator[Any]:
        with contextlib.ExitStack() as stack:
            writer = None
            for rows in filter(len, batches):
                if writer is None:
                    stack.callback(durable.flush, folder)
                    stack.callback(durable.flush, f"{folder}/{name}")
                    file = stack.enter_context(open_file(f"{folder}/{name}", "wb"))
                    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
                    writer = stack.enter_context(
                        pa.ipc.new_stream(file, rows.schema, options=options)
                    )
                writer.write_batch(rows)
                yield rows

    (measured,) = measure(positions, written())
    return [(name if measured.rows else None, measured)]


def read_changes(path: str) -> Iterator[list[Any]]:
    with open_file(path) as file:
        options = pa.ipc.IpcReadOptions(use_threads=False)
        yield from ([batch] for batch in pa.ipc.open_stream(file, options=options))
