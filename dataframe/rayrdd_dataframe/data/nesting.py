"""Taking nested Arrow arrays apart and putting them together, a whole column at a time."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def split_lists(array: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The offsets, counted from zero, and the elements of any kind of list array.

    The elements of a map are its entries, as structs. A null list counts as empty.
    """
    if pa.types.is_map(array.type):
        array = array.view(pa.list_(array.type.field(0)))
    lengths = pc.list_value_length(array).fill_null(0)
    return offsets_of(lengths.to_numpy()), array.flatten()


def offsets_of(lengths: Sequence[int] | np.ndarray) -> pa.Array:
    """Where each list of these lengths starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = np.cumsum(lengths, dtype=np.int64)
    return pa.array(offsets, pa.int32())


def null_mask(array: pa.Array) -> pa.Array | None:
    """Which values are null, or `None` where none is."""
    return array.is_null() if array.null_count else None


def struct_array(
    children: Sequence[pa.Array], struct: pa.DataType, length: int, mask: pa.Array | None = None
) -> pa.Array:
    """A struct array that keeps its length even without fields."""
    if children:
        return pa.StructArray.from_arrays(children, fields=list(struct), mask=mask)
    validity = None if mask is None else pc.invert(mask).buffers()[1]
    return pa.Array.from_buffers(struct, length, [validity], children=[])


def record_batch(columns: Sequence[pa.Array], schema: pa.Schema, length: int) -> pa.RecordBatch:
    """A batch that keeps its length even without columns."""
    if columns:
        return pa.RecordBatch.from_arrays(columns, schema=schema)
    return pa.RecordBatch.from_struct_array(struct_array([], pa.struct([]), length))
