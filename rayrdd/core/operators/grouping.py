"""Gathering the values of each key, from one input or several: groups, cogroups and joins."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import chain, repeat
from typing import Any

from rayrdd.core.lowering import NotLowered
from rayrdd.core.operators.columns import (
    MAX_SPILL_DEPTH,
    SPILL_FAN_OUT,
    VECTOR_OVERHEAD,
    Columns,
    Pair,
    SpilledParts,
    hold,
    read_columns,
    released,
    size_of_columns,
    to_columns,
)
from rayrdd.core.operators.steps import Gathering
from rayrdd.core.resultiterable import ResultIterable
from rayrdd.engine.lineage import Opener
from rayrdd.engine.task import workspace
from rayrdd_storage import codec
from rayrdd_storage.batches import Batched, Columnar
from rayrdd_storage.sizes import total_size
from rayrdd_storage.spill import Spool

Groups = Mapping[Any, Collection[Any]]

_BYTES_PER_KEY = 160  # A slot in the table, and a short list.
_MAX_HOT_KEYS = 8
_ABSENT = (None,)


def gather(gathering: Gathering, shuffled: Sequence[bool], _: int, *inputs: Opener) -> Batched[Any]:
    sides = [
        read_columns(side) if is_shuffled else _narrow_columns(side)
        for side, is_shuffled in zip(inputs, shuffled)
    ]
    return Batched(_gathered(gathering, sides, 0))


def _finish(gathering: Gathering, tables: Sequence[Groups]) -> Iterator[Any]:
    """The records of tables that hold all the values of their keys."""
    left, right = tables[0], tables[-1]
    match gathering:
        case Gathering.GROUP:
            return zip(left, map(ResultIterable, left.values()))
        case Gathering.COGROUP:
            return (
                (key, tuple([ResultIterable(table.get(key) or []) for table in tables]))
                for key in dict.fromkeys(chain(*tables))
            )
        case Gathering.SUBTRACT:
            return ((key, value) for key in left if key not in right for value in left[key])
        case Gathering.INTERSECT:
            return filter(right.__contains__, left)
    return _join(gathering, left, right)


def _join(kind: Gathering, left: Groups, right: Groups) -> Iterator[Pair]:
    unmatched = _ABSENT if kind.keeps_left else ()
    for key, values in left.items():
        if others := right.get(key, unmatched):
            for value in values:
                for other in others:
                    yield key, (value, other)
    for key, others in right.items() if kind.keeps_right else ():
        if key not in left:
            for other in others:
                yield key, (None, other)


def _narrow_columns(side: Opener) -> Iterator[Columns]:
    yield from to_columns(side())  # A generator, so that the side is opened in its turn.


def _gathered(
    gathering: Gathering, sides: Sequence[Iterator[Columns]], depth: int
) -> Iterator[Iterable[Any]]:
    room = workspace().memory // VECTOR_OVERHEAD
    held: list[deque[Columns]] = []
    for side in sides:
        some, room = hold(side, room, size_of_columns) if room >= 0 else (deque(), room)
        held.append(some)
    if room >= 0 and (batches := _in_vectors(gathering, held)):
        yield from batches
    else:
        sides = [chain(released(some), side) for some, side in zip(held, sides)]
        yield from _in_tables(gathering, sides, depth)


def _in_vectors(gathering: Gathering, sides: Sequence[deque[Columns]]) -> Iterator[Any] | None:
    if not any(isinstance(keys, Columnar) for side in sides for keys, _ in side):
        return None
    from rayrdd.core.lowering import keyed

    try:
        batches = keyed.gather(gathering, list(map(keyed.joined_columns, sides)))
    except NotLowered:
        return None
    for side in sides:
        side.clear()
    return batches


def _in_tables(
    gathering: Gathering, sides: Sequence[Iterator[Columns]], depth: int
) -> Iterator[Iterable[Any]]:
    """All the sides' groups at once if memory allows, or else one share of the keys at a time."""
    tables: list[dict[Any, list[Any]]] = [defaultdict(list) for _ in sides]
    if _fill(tables, sides, may_stop=depth < MAX_SPILL_DEPTH):
        yield _finish(gathering, tables)
        for table in tables:
            table.clear()
        return
    hot_keys = _hot_keys(tables)
    spilled = [SpilledParts(depth, hot_keys) for _ in sides]
    for parts, table in zip(spilled, tables):
        pairs = chain.from_iterable(zip(repeat(key), values) for key, values in table.items())
        parts.add(to_columns(pairs, SPILL_FAN_OUT))
        table.clear()
    for parts, side in zip(spilled, sides):
        parts.add(side)
    for part in range(SPILL_FAN_OUT):
        yield from _gathered(gathering, [parts.read(part) for parts in spilled], depth + 1)
    for part, key in enumerate(hot_keys, SPILL_FAN_OUT):
        spools = [parts.spools[part] for parts in spilled]
        yield _finish(
            gathering, [{key: _values_of_hot_key(one)} if one.size else {} for one in spools]
        )


def _fill(
    tables: Sequence[dict[Any, list[Any]]], sides: Sequence[Iterator[Columns]], may_stop: bool
) -> bool:
    """Returns whether everything fitted. If not, the sides still hold the rest."""
    room = workspace().memory
    for table, side in zip(tables, sides):
        for columns in side:
            keys, values = map(list, columns)
            known = len(table)
            for key, value in zip(keys, values):
                table[key].append(value)
            each_key = total_size(keys) // len(keys) + _BYTES_PER_KEY
            room -= total_size(values) + (len(table) - known) * each_key
            if room < 0 and may_stop:
                return False
    return True


def _hot_keys(tables: Sequence[Groups]) -> list[Any]:
    """The keys with so many rows that no hashing could make their part small."""
    rows = Counter[Any]()
    for table in tables:
        for key in nlargest(_MAX_HOT_KEYS, table, key=lambda key: len(table[key])):
            rows[key] += len(table[key])
    total = sum(sum(map(len, table.values())) for table in tables)
    return [key for key, count in rows.most_common() if count * _MAX_HOT_KEYS >= total]


def _values_of_hot_key(spool: Spool) -> Collection[Any]:
    values = _ValuesOnDisk(spool)
    # A join reads one side's values again for each of the other's, so few are better in memory.
    return list(values) if spool.size * 16 < workspace().memory else values


class _ValuesOnDisk(Collection[Any]):
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._count = codec.Encoded[Any](spool).count()

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(codec.decode(chunk)[1] for chunk in self._spool)

    def __len__(self) -> int:
        return self._count

    def __contains__(self, value: object) -> bool:
        return value in iter(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
