"""LIBSVM's format: a line for each row, of a label and then `index:value` pairs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayrdd.errors import AnalysisException, IllegalArgumentException
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.records import Chunk, RecordReader, decoding
from rayrdd.sql.io.textual import Inputs
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.data.nesting import offsets_of, split_lists
from rayrdd_dataframe.formats.values import NUMBER, matches
from rayrdd_storage.errors import FormatError
from rayrdd_storage.splits import Split
from rayrdd_storage.text_blocks import lines_of, place, read_blocks

_NUMBER = rf"(?:{NUMBER}|(?i:[+-]?(?:nan|inf|infinity)))"
_MOST_FEATURES = 2**31 - 1
_MOST_DENSE_VALUES = 1 << 20


class _Rows(NamedTuple):
    labels: pa.Array
    #: Where each row's pairs start, and where the last row's end.
    offsets: NDArray[Any]
    #: Counted from 0.
    indices: NDArray[Any]
    values: NDArray[Any]

    def without_zeros(self) -> "_Rows":
        is_kept = self.values != 0
        offsets = np.append(0, is_kept.cumsum())[self.offsets]
        return _Rows(self.labels, offsets, self.indices[is_kept], self.values[is_kept])


@dataclass
class _Malformed(Exception):
    #: Among the lines that are not empty.
    row: int
    cause: str


class LibsvmReader(RecordReader):
    format = "libsvm"

    def __init__(self, inputs: Inputs, options: Options, given: T.StructType | None) -> None:
        self._decoding = decoding(options)
        if (kind := options.text("vectorType", "sparse")) not in ("sparse", "dense"):
            raise IllegalArgumentException(f"vectorType is sparse or dense, not {kind!r}.")
        self._is_dense = kind == "dense"
        self._size = _stated_size(options, given) or self._size_of(inputs)
        metadata = {"numFeatures": self._size, "ml_attr": {"num_attrs": self._size}}
        inferred = T.StructType().add("label", T.DoubleType())
        self.schema = given or inferred.add("features", _vector_type(), metadata=metadata)

    def can_split(self, path: str) -> bool:
        return self._decoding.can_split(path)

    def read(self, split: Split, columns: Sequence[int]) -> Iterator[Chunk]:
        for rows in self._rows(split, self._size):
            for arrays in self._dense(rows) if self._is_dense else [self._sparse(rows)]:
                yield Chunk(len(arrays[0]), [arrays[at] for at in columns])

    def _size_of(self, inputs: Inputs) -> int:
        def sizes(split: Split) -> list[int]:
            found = (rows.indices.max(initial=0) for rows in self._rows(split, _MOST_FEATURES))
            return [int(max(found, default=0)) + 1]

        return max(inputs.parts(self.can_split).flatMap(sizes).collect(), default=1)

    def _rows(self, split: Split, size: int) -> Iterator[_Rows]:
        first = 1
        for block in read_blocks(split, self._decoding):
            lines = lines_of(block)
            if b"#" in block:
                lines = pc.list_element(pc.split_pattern(lines, "#", max_splits=1), 0)
            lines = pc.ascii_trim_whitespace(lines)
            filled = np.flatnonzero(pc.binary_length(lines))
            try:
                yield _parsed(lines.take(filled), size)
            except _Malformed as fault:
                line = place(split, first + int(filled[fault.row]))
                raise FormatError(f"{line} {fault.cause}") from None
            first += len(lines)

    def _sparse(self, rows: _Rows) -> list[pa.Array]:
        labels, offsets, *stored = rows.without_zeros()
        ends, sizes = pa.array(offsets, pa.int32()), np.full(len(labels), self._size)
        indices, values = (pa.ListArray.from_arrays(ends, one) for one in stored)
        return [labels, self._vectors(sizes, indices, values)]

    def _dense(self, rows: _Rows) -> Iterator[list[pa.Array]]:
        step = max(1, _MOST_DENSE_VALUES // self._size)
        for start in range(0, len(rows.labels), step):
            ends = rows.offsets[start : start + step + 1]
            count, stored = len(ends) - 1, slice(ends[0], ends[-1])
            matrix = np.zeros((count, self._size))
            matrix[np.arange(count).repeat(np.diff(ends)), rows.indices[stored]] = rows.values[
                stored
            ]
            values = pa.ListArray.from_arrays(offsets_of([self._size] * count), matrix.ravel())
            absent = pa.nulls(count)
            yield [rows.labels[start : start + step], self._vectors(absent, absent, values)]

    def _vectors(self, sizes: Any, indices: pa.Array, values: pa.Array) -> pa.Array:
        layout = arrow_type(self.schema[1].dataType)
        fields = [np.full(len(values), self._is_dense, np.int8), sizes, indices, values]
        return pa.StructArray.from_arrays(fields, layout.names).cast(layout)


def check_columns(schema: T.StructType) -> None:
    if [field.dataType for field in schema] != [T.DoubleType(), _vector_type()]:
        raise AnalysisException(
            f"A libsvm file holds a double and then a vector, not {schema.simpleString()}.",
            "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
        )


def _vector_type() -> T.DataType:
    """By its name, since the library that defines it is built on this package."""
    return T.UserDefinedType.fromJson({"pyClass": "pyspark.ml.linalg.VectorUDT"})


def _stated_size(options: Options, given: T.StructType | None) -> int | None:
    # Spark takes a number below 1 to mean that it is not known.
    size = None if options.get("numFeatures") == "-1" else options.count("numFeatures", least=0)
    if given is not None:
        check_columns(given)
        if not (size := size or given[1].metadata.get("numFeatures")):
            raise IllegalArgumentException("With a schema, libsvm needs the option numFeatures.")
    if size and size > _MOST_FEATURES:
        raise IllegalArgumentException(f"numFeatures is at most {_MOST_FEATURES}, not {size}.")
    return size


def _parsed(lines: pa.Array, size: int) -> _Rows:
    starts, words = split_lists(pc.ascii_split_whitespace(lines))
    starts = starts.to_numpy()
    is_label = np.zeros(len(words), bool)
    is_label[starts[:-1]] = True
    pairs, offsets = words.filter(~is_label), starts - np.arange(len(starts))

    def require(is_fine: Any, fault: str) -> None:
        for at in np.flatnonzero(~np.asarray(is_fine))[:1]:
            row = int(np.searchsorted(offsets, at, "right")) - 1
            raise _Malformed(row, f"has {pairs[at].as_py()!r:.60}, {fault}")

    halves = pc.split_pattern(pairs, ":")
    require(pc.equal(pc.list_value_length(halves), 2), "which is not of the form index:value")
    index_texts, value_texts = (pc.list_element(halves, at) for at in (0, 1))
    require(pc.ascii_is_decimal(index_texts), "whose index is not a whole number from 1 up")
    try:
        labels, values = (one.cast(pa.float64()) for one in (words.filter(is_label), value_texts))
    except pa.ArrowInvalid:
        require(matches(value_texts, _NUMBER), "whose value is not a number such as 0.5")
        row = int(np.argmin(matches(words.filter(is_label), _NUMBER)))
        label = words[starts[row]].as_py()
        raise _Malformed(
            row, f"starts with {label!r:.60}, and not with one number as its label"
        ) from None
    indices = index_texts.cast(pa.float64()).to_numpy()
    require(indices > 0, "but this format counts its indices from 1")
    require(indices <= size, f"but numFeatures allows no index above {size}")
    is_rising = np.append(np.diff(indices, prepend=0) > 0, True)
    is_rising[offsets] = True
    require(is_rising, "but a line's indices must rise, and none may come twice")
    return _Rows(labels, offsets, indices.astype(np.int32) - 1, values.to_numpy())


def lines(labels: pa.Array, vectors: pa.Array, spell: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Without their endings. `spell` gives the texts of doubles."""
    if labels.null_count or vectors.null_count:
        missing = "label" if labels.null_count else "vector"
        raise FormatError(f"A libsvm file cannot hold a null {missing}")
    forms, _, listed, stored = vectors.flatten()
    offsets, values = split_lists(stored)
    counts = np.diff(offsets)
    indices = np.arange(len(values)) - offsets.to_numpy()[:-1].repeat(counts)
    indices[(forms.to_numpy() == 0).repeat(counts)] = listed.flatten()
    numbers = pa.array(indices + 1).cast(pa.string())
    pairs = pc.binary_join_element_wise(" ", numbers, ":", spell(values), "")
    features = pc.binary_join(pa.ListArray.from_arrays(offsets, pairs), "")
    return pc.binary_join_element_wise(spell(labels), features, "")
