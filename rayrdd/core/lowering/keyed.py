"""Hashing, grouping, joining, combining and sorting vectors by key.

Results come in the order that a dict or a stable sort would give. Keys that are objects raise
`NotLowered` before anything is given out.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd.core.hashing import hashes_of_tuples, portable_hash, portable_hashes
from rayrdd.core.lowering import NotLowered
from rayrdd.core.lowering.folds import fold
from rayrdd.core.lowering.interpreter import Interpreter
from rayrdd.core.lowering.numbers import is_float, magnitude
from rayrdd.core.operators.steps import Combiner, Gathering
from rayrdd.core.partitioner import Partitioner
from rayrdd.core.resultiterable import ResultIterable
from rayrdd_storage.batches import BATCH_BYTES
from rayrdd_storage.vectors import (
    Array,
    Lists,
    Numbers,
    Objects,
    Optionals,
    Texts,
    Tuples,
    Vector,
    concat,
    offsets_of,
    to_arrow,
    to_numpy,
    vector_of,
)

_OUTPUT_ROWS = 1 << 16
_MAX_OUTPUT_PARTS = 16


def joined_up(batches: Sequence[Any]) -> Vector:
    return concat([vector_of(batch) for batch in batches])


def joined_columns(columns: Sequence[tuple[Any, Any]]) -> Vector:
    return Tuples(*(joined_up([pair[field] for pair in columns]) for field in (0, 1)))


def as_pairs(records: Vector) -> tuple[Vector, Vector]:
    if not len(records):
        return records, records
    if not isinstance(records, Tuples) or len(records.fields) != 2:
        raise NotLowered
    return records.fields[0], records.fields[1]


def hashes(keys: Any) -> Array:
    """`portable_hash` of each key of a list or a vector."""
    if isinstance(keys, Tuples):
        return hashes_of_tuples([hashes(field) for field in keys.fields])
    if isinstance(keys, Numbers) and not is_float(keys.values):
        values = keys.values.astype(np.int64)
        if magnitude(values) < sys.hash_info.modulus:
            return np.where(values == -1, -2, values)
    return np.fromiter(portable_hashes(list(keys)), np.int64, len(keys))


def partitions_of(partitioner: Partitioner, keys: Any) -> Array:
    if partitioner.partitionFunc is portable_hash:
        return hashes(keys) % partitioner.numPartitions
    return np.fromiter(partitioner.of(list(keys)), np.int64, len(keys))


def scatter(keys: Any, values: Any, targets: Any) -> Iterator[tuple[int, tuple[Vector, Vector]]]:
    """The pairs of each target, in their order."""
    targets = targets if isinstance(targets, np.ndarray) else np.fromiter(targets, np.int64)
    keys, values, order = vector_of(keys), vector_of(values), _stable_order(targets)
    edges = offsets_of(np.bincount(targets))
    for target in np.flatnonzero(np.diff(edges)).tolist():
        rows = order[edges[target] : edges[target + 1]]
        yield target, (keys.take(rows), values.take(rows))


def combine(combiner: Combiner, so_far: Vector, records: Vector) -> Vector:
    """The pairs `so_far`, whose keys all differ, after they have absorbed more `records`."""
    (old_keys, held), (keys, values) = as_pairs(so_far), as_pairs(records)
    all_keys = concat([old_keys, keys])
    numbers, firsts = _number(all_keys)
    new = firsts[len(held) :] - len(held)
    is_repeat = np.ones(len(keys), bool)
    is_repeat[new] = False
    repeats = np.flatnonzero(is_repeat)
    interpreter = Interpreter(combiner.sources)
    with np.errstate(all="ignore"):
        started = values.take(new)
        if combiner.create and len(new):
            started = interpreter.record_of(combiner.create, started)
        totals = concat([held, started])
        if combiner.merge and len(repeats):
            more = values.take(repeats)
            totals = fold(
                lambda held: interpreter.record_of(combiner.merge, held, more),
                totals,
                numbers[len(held) :][repeats],
            )
    if totals.mutable_parts > 1:
        raise NotLowered
    return Tuples(all_keys.take(firsts), totals)


def gather(gathering: Gathering, sides: Sequence[Vector]) -> Iterator[Vector]:
    """The groups, cogroups or join of some sides' pairs."""
    pairs = list(map(as_pairs, sides))
    all_keys = concat([keys for keys, _ in pairs])
    numbers, firsts = _number(all_keys)
    groups = []
    for (_, values), (start, stop) in zip(
        pairs, pairwise(offsets_of(np.array([*map(len, sides)])))
    ):
        counts = np.bincount(numbers[start:stop], minlength=len(firsts))
        order = _stable_order(numbers[start:stop])
        groups.append(Lists(ResultIterable, offsets_of(counts)[:-1], counts, order, values))
    keys = all_keys.take(firsts)
    match gathering:
        case Gathering.GROUP | Gathering.COGROUP:
            grouped = Tuples(keys, groups[0] if gathering is Gathering.GROUP else Tuples(*groups))
            return _in_batches(grouped, sum(group.counts for group in groups))
        case Gathering.INTERSECT:
            return iter([keys.take(np.flatnonzero(groups[0].counts * groups[1].counts))])
        case Gathering.SUBTRACT:
            kept = np.flatnonzero(groups[1].counts == 0)
            left = groups[0].take(kept)
            return iter([Tuples(keys.take(kept[left.owners]), left.items)])
    return _join(keys, groups[0], groups[1], gathering)


def sort(pairs: Vector, ascending: bool) -> Iterator[Vector]:
    columns = _sort_columns(as_pairs(pairs)[0])
    names = [str(number) for number in range(len(columns))]
    direction = "ascending" if ascending else "descending"
    table = pa.RecordBatch.from_arrays(columns, names)
    order = to_numpy(pc.sort_indices(table, [(name, direction) for name in names]), np.int64)
    return (pairs.take(order[at : at + _OUTPUT_ROWS]) for at in range(0, len(order), _OUTPUT_ROWS))


def _sort_columns(keys: Vector) -> list[pa.Array]:
    if isinstance(keys, Tuples):
        return [column for field in keys.fields for column in _sort_columns(field)]
    if not isinstance(keys, Numbers | Texts):
        raise NotLowered
    return [keys.arrow if isinstance(keys, Texts) else to_arrow(keys.values)]


def _in_batches(groups: Vector, sizes: Any) -> Iterator[Vector]:
    cuts = np.flatnonzero(np.diff(sizes.cumsum() // _OUTPUT_ROWS)) + 1
    return map(groups.take, np.split(np.arange(len(groups)), cuts))


def _join(keys: Vector, left: Lists, right: Lists, kind: Gathering) -> Iterator[Vector]:
    """Numbers the rows of the result, so that even one key's may be made a batch at a time."""
    lefts = np.maximum(left.counts, kind.keeps_right)
    rights = np.maximum(right.counts, kind.keeps_left)
    edges = offsets_of(lefts * rights)
    left, right = _shareable(left, rights), _shareable(right, lefts)
    for start in range(0, edges[-1], _OUTPUT_ROWS):
        rows = np.arange(start, min(start + _OUTPUT_ROWS, edges[-1]))
        owners = np.searchsorted(edges, rows, "right") - 1
        of_left, of_right = np.divmod(rows - edges[owners], rights[owners])
        values = Tuples(_matched(left, owners, of_left), _matched(right, owners, of_right))
        # Rows that hold lists, such as a graph's links, are about to be flattened.
        parts = min(values.nbytes // BATCH_BYTES, _MAX_OUTPUT_PARTS)
        yield from Tuples(keys.take(owners), values).slices(parts)


def _shareable(groups: Lists, matches: Array) -> Lists:
    """A list that has several matches must be one object in them all, and not a copy in each."""
    if not (groups.pool.mutable_parts and ((matches > 1) & (groups.counts > 0)).any()):
        return groups
    pool = Objects.of(groups.pool.tolist())
    return Lists(groups.kind, groups.starts, groups.counts, groups.picks, pool)


def _matched(groups: Lists, owners: Array, places: Array) -> Vector:
    present = groups.counts[owners] > 0
    return Optionals.of(
        present, groups.pool.take(groups.picks[(groups.starts[owners] + places)[present]])
    )


def _number(keys: Vector) -> tuple[Array, Array]:
    """A number for each row's key, counting keys as they first appear, and each key's first row."""
    column = keys.arrow if isinstance(keys, Texts) else to_arrow(_codes(keys))
    numbers = to_numpy(column.dictionary_encode().indices, np.int64)
    highest = np.maximum.accumulate(numbers)
    return numbers, np.flatnonzero(np.append(True, highest[1:] != highest[:-1]))


def _codes(keys: Vector) -> Array:
    """Numbers whose bits are equal where the keys are."""
    if isinstance(keys, Numbers):
        return keys.values + 0.0 if is_float(keys.values) else keys.values
    if isinstance(keys, Tuples):
        codes = np.zeros(len(keys), np.int64)
        for position, field in enumerate(keys.fields):
            codes = (_number(Numbers(codes))[0] if position > 1 else codes) << 31 | _number(field)[
                0
            ]
        return codes
    if not isinstance(keys, Optionals):
        raise NotLowered
    codes = np.full(len(keys), -1)
    codes[keys.present] = _number(keys.values)[0] if len(keys.values) else 0
    return codes


def _stable_order(numbers: Array) -> Array:
    if numbers.max(initial=0) < 1 << 16:
        return np.argsort(numbers.astype(np.uint16), kind="stable")  # A radix sort.
    return np.sort(numbers << 32 | np.arange(len(numbers))) & 0xFFFFFFFF
