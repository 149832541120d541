"""Combining the values of each key in a hash table, which spills when it outgrows memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

from rayrdd.core.operators.columns import (
    MAX_SPILL_DEPTH,
    SPILL_FAN_OUT,
    Pair,
    SpilledParts,
    to_columns,
    to_pairs,
)
from rayrdd.engine.task import workspace
from rayrdd_storage.sizes import table_size

Table = dict[Any, Any]
Absorb = Callable[[Table, Iterable[Any]], None]
"""Adds records to a table. It is handed thousands at a time, so its loop stays tight."""

_FIRST_ROUND = 16
_ROUND = 1 << 16
# Emptying a table of a few huge values would free nothing for long.
_MIN_SPILLED_KEYS = 2


def reduce_into(merge: Callable[[Any, Any], Any], table: Table, pairs: Iterable[Pair]) -> None:
    absent = object()
    for key, value in pairs:
        held = table.get(key, absent)
        table[key] = value if held is absent else merge(held, value)


def combine_into(
    create: Callable[[Any], Any],
    merge: Callable[[Any, Any], Any],
    table: Table,
    pairs: Iterable[Pair],
) -> None:
    absent = object()
    for key, value in pairs:
        held = table.get(key, absent)
        table[key] = create(value) if held is absent else merge(held, value)


def distinct_into(table: Table, records: Iterable[Any]) -> None:
    table.update(zip(records, repeat(None)))


def combine_partially(absorb: Absorb, records: Iterable[Any]) -> Iterator[Pair]:
    """For the map side: a key may come out several times, once for each table that filled."""
    return chain.from_iterable(table.items() for table, _ in _tables(absorb, records))


def combine_fully(
    absorb: Absorb, merge: Absorb, records: Iterable[Any], depth: int = 0
) -> Iterator[Pair]:
    """Each key once. `merge` absorbs the pairs of tables that had to go to disk."""
    return chain.from_iterable(_combine_fully(absorb, merge, records, depth))


def _combine_fully(
    absorb: Absorb, merge: Absorb, records: Iterable[Any], depth: int
) -> Iterator[Iterable[Pair]]:
    spilled: SpilledParts | None = None
    for table, is_last in _tables(absorb, records, may_fill=depth < MAX_SPILL_DEPTH):
        if is_last and not spilled:
            yield table.items()
            return
        spilled = spilled or SpilledParts(depth)
        spilled.add(to_columns(table.items(), SPILL_FAN_OUT))
        table.clear()
    assert spilled
    for part in range(SPILL_FAN_OUT):
        yield from _combine_fully(merge, merge, to_pairs(spilled.read(part)), depth + 1)


def _tables(
    absorb: Absorb, records: Iterable[Any], may_fill: bool = True
) -> Iterator[tuple[Table, bool]]:
    """One table, emptied and filled again as often as it takes, and whether this time is the last.

    Records go in as they come, never through a list: a generator may reuse its buffer.
    """
    limit = workspace().memory
    remaining = iter(records)
    table: Table = {}
    length, absorbed = _FIRST_ROUND, 0
    for first in remaining:
        absorb(table, (first,))
        absorb(table, islice(remaining, length - 1))
        absorbed += length
        size = table_size(table)
        if may_fill and size > limit and len(table) >= _MIN_SPILLED_KEYS:
            yield table, False
            table.clear()
            length, absorbed = _FIRST_ROUND, 0
        else:
            # Measuring walks the table, so it is done less often as that grows, but in time.
            until_full = (
                (limit - size) * absorbed // size + _FIRST_ROUND if size < limit else _ROUND
            )
            length = min(4 * length, max(_ROUND, 2 * len(table)), until_full)
    yield table, True
