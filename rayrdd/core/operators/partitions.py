"""Operators that count, join up, pair off and deal out whole partitions."""

from collections import deque
from collections.abc import Iterable, Iterator, Sized
from itertools import chain, count, product
from typing import Any

from rayrdd.engine.lineage import Opener
from rayrdd.engine.task import workspace
from rayrdd.errors import PySparkValueError
from rayrdd_storage import codec
from rayrdd_storage.batches import BATCH_ROWS, Batched, Columnar, batches, batches_of, rebatched
from rayrdd_storage.spill import SpillFile, Spool


def count_records(records: Iterable[Any]) -> list[int]:
    if isinstance(records, codec.Encoded):
        return [records.count()]
    return [sum(map(_length, batches_of(records)))]


def _length(records: Iterable[Any]) -> int:
    if isinstance(records, list | range | Columnar):
        return len(records)
    counter = count()
    deque(zip(records, counter), maxlen=0)
    return next(counter)


def unchanged(records: Iterable[Any]) -> Iterable[Any]:
    return records


def concatenate(_: int, *inputs: Opener) -> Iterable[Any]:
    if len(inputs) == 1:
        records = inputs[0]()
        return iter(records) if isinstance(records, Sized) else records
    return Batched(chain.from_iterable(batches_of(start()) for start in inputs))


def zip_records(_: int, left: Opener, right: Opener) -> Iterator[tuple[Any, Any]]:
    try:
        yield from zip(left(), right(), strict=True)
    except ValueError as error:
        # With no frame beneath this one, it came from `zip` and not from a user's function.
        if error.__traceback__ and error.__traceback__.tb_next:
            raise
        raise PySparkValueError(
            "Can only zip RDDs with the same number of elements in each partition."
        ) from None


def cross(_: int, left: Opener, right: Opener) -> Iterator[tuple[Any, Any]]:
    space = workspace()
    chunks = Spool(SpillFile(space.folder, space.memory), codec.to_chunks(right()))
    return chain.from_iterable(
        product(batch, codec.decode(chunk)) for batch in batches(left()) for chunk in chunks
    )


def number(
    starts: list[int], checked: bool, index: int, records: Iterable[Any]
) -> Iterator[tuple[Any, int]]:
    """Pair records with consecutive numbers; `starts` ends with the total."""
    numbers = count(starts[index])
    yield from zip(records, numbers)
    if checked and next(numbers) != starts[index + 1]:
        raise PySparkValueError(
            "zipWithIndex would repeat or skip numbers: this partition's size changed after it "
            "was counted. Cache or checkpoint an RDD whose contents are random."
        )


def deal(outputs: int, index: int, records: Iterable[Any]) -> Iterator[tuple[int, bytes]]:
    """The map side of `repartition`: round robin, each partition starting with another output."""
    turn = index
    for batch in rebatched(records, max(BATCH_ROWS, 256 * outputs)):
        for offset in range(min(outputs, len(batch))):
            hand = (
                batch[offset::outputs]
                if isinstance(batch, list)
                else batch.strided(offset, outputs)
            )
            yield (turn + offset) % outputs, codec.to_chunk(hand)
        turn += len(batch)


def whole(index: int, records: Iterable[Any]) -> Iterator[tuple[int, bytes]]:
    """The map side of an exchange in which every partition stays as it is."""
    return ((index, chunk) for chunk in codec.to_chunks(records))
