"""Combining the values of each key in a hash table, which spills when it outgrows memory."""

from collections.abc import Generator, Iterable, Iterator
from itertools import chain, groupby
from typing import Any

from rayrdd.core.operators.columns import (
    MAX_SPILL_DEPTH,
    SPILL_FAN_OUT,
    VECTOR_OVERHEAD,
    Pair,
    SpilledParts,
    to_columns,
    to_pairs,
)
from rayrdd.core.operators.loops import Chain
from rayrdd.core.operators.steps import Combiner
from rayrdd.engine.task import workspace
from rayrdd_storage.batches import Batched, Columnar, batches_of, size_of
from rayrdd_storage.sizes import table_size

Table = dict[Any, Any]

_FIRST_ROUND = 16
_ROUND = 1 << 16
_VECTOR_ROUND = 1 << 18
# Emptying a table of a few huge values would free nothing for long.
_MIN_SPILLED_KEYS = 2


def combine_partially(combiner: Combiner, records: Iterable[Any]) -> Batched[Pair]:
    """For the map side: a key may come out several times, once for each table that filled."""
    return Batched(pairs for pairs, _ in _tables(combiner, records))


def combine_fully(
    combiner: Combiner, of_totals: Combiner, records: Iterable[Any], depth: int = 0
) -> Batched[Pair]:
    """Each key once. `of_totals` combines the pairs of tables that had to go to disk."""
    return Batched(_combine_fully(combiner, of_totals, records, depth))


def _combine_fully(
    combiner: Combiner, of_totals: Combiner, records: Iterable[Any], depth: int
) -> Iterator[Iterable[Pair]]:
    spilled: SpilledParts | None = None
    for pairs, is_last in _tables(combiner, records, may_fill=depth < MAX_SPILL_DEPTH):
        if is_last and not spilled:
            yield from (
                pairs.vector().slices(len(pairs) // _ROUND)
                if isinstance(pairs, Columnar)
                else [pairs]
            )
            return
        spilled = spilled or SpilledParts(depth)
        spilled.add(to_columns(Batched([pairs]), SPILL_FAN_OUT))
    assert spilled
    del pairs  # The last table, whose memory the parts need.
    for part in range(SPILL_FAN_OUT):
        yield from _combine_fully(of_totals, of_totals, to_pairs(spilled.read(part)), depth + 1)


def _tables(
    combiner: Combiner, records: Iterable[Any], may_fill: bool = True
) -> Iterator[tuple[Any, bool]]:
    """The pairs of a table each time that it fills, and whether this time is the last."""
    batches = batches_of(records)
    so_far, rest = yield from _in_vectors(combiner, batches, may_fill)
    if rest:
        yield from _in_dict(combiner, dict(so_far), chain(rest, batches), may_fill)
    else:
        yield so_far, True


def _in_vectors(
    combiner: Combiner, batches: Iterator[Iterable[Any]], may_fill: bool
) -> Generator[tuple[Any, bool], None, tuple[Any, list[Iterable[Any]]]]:
    """Absorb batches for as long as vectors can. Returns the pairs, and the batches left over."""
    limit = workspace().memory // VECTOR_OVERHEAD
    so_far: Any = []
    held: list[Any] = []
    rows = size = 0
    for batch in chain(batches, [None]):
        if isinstance(batch, Columnar | list):
            held.append(batch)
            rows, size = rows + len(batch), size + size_of(batch)
            # Each round hashes the keys so far again, so it must bring many more than those.
            if rows < max(_VECTOR_ROUND, 4 * len(so_far)) and size < limit:
                continue
        elif batch is not None:
            return so_far, [*held, batch]
        if rows:
            if (absorbed := _absorbed(combiner, so_far, held)) is None:
                return so_far, held
            so_far = absorbed
        held, rows, size = [], 0, 0
        if may_fill and batch is not None and size_of(so_far) > limit:
            yield so_far, False
            so_far = []
    return so_far, []


def _absorbed(combiner: Combiner, so_far: Any, batches: list[Any]) -> Columnar | None:
    if not any(isinstance(batch, Columnar) for batch in (so_far, *batches)):
        return None
    from rayrdd.core.lowering import keyed

    try:
        return keyed.combine(combiner, keyed.joined_up([so_far]), keyed.joined_up(batches))
    except Exception:
        return None  # Whatever it was, the functions themselves will meet it or settle it.


def _in_dict(
    combiner: Combiner, table: Table, batches: Iterable[Iterable[Any]], may_fill: bool
) -> Iterator[tuple[Any, bool]]:
    """Records go in as they come, never through a list: a generator may reuse its buffer."""
    limit = workspace().memory
    length = wanted = _FIRST_ROUND
    absorbed = len(table)
    for records in _as_chains(batches):
        loop = records.into(table, combiner)
        while not (wanted := loop.send(wanted)):
            absorbed += length
            size = table_size(table)
            if may_fill and size > limit and len(table) >= _MIN_SPILLED_KEYS:
                yield table.items(), False
                table.clear()
                length, absorbed = _FIRST_ROUND, 0
            else:
                # Measuring walks the table, so it is done less often as that grows, but in time.
                until_full = (
                    (limit - size) * absorbed // size + _FIRST_ROUND if size < limit else _ROUND
                )
                length = min(4 * length, max(_ROUND, 2 * len(table)), until_full)
            wanted = length
    yield table.items(), True


def _as_chains(batches: Iterable[Any]) -> Iterator[Chain]:
    """Setting up a loop costs more than a wide shuffle's tiny batches do, so those share one."""
    for is_chain, run in groupby(batches, lambda batch: isinstance(batch, Chain)):
        yield from run if is_chain else [Chain(chain.from_iterable(run), (), {})]  # noqa: B031
