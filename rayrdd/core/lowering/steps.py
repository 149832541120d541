"""Running as many of a chain's first steps on a vector as is exact and worth it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rayrdd.core.lowering import NotLowered, sequences
from rayrdd.core.lowering.documents import Documents
from rayrdd.core.lowering.interpreter import Interpreter
from rayrdd.core.lowering.operations import MAX_BYTES, at_rows, items_of, spread
from rayrdd.core.lowering.source import Sources
from rayrdd.core.operators.steps import Kind, Step
from rayrdd_storage.batches import Columnar
from rayrdd_storage.vectors import Numbers, Objects, Tuples, Vector

_RANGE_ROWS = 1 << 16
_RETRY_EVERY = 16


def slices_of(span: range) -> Iterator[Iterable[int]]:
    while part := span[:_RANGE_ROWS]:
        span = span[_RANGE_ROWS:]
        fits = max(abs(part.start), abs(part.stop), abs(part.step)) < 1 << 62
        yield Numbers(np.arange(len(part)) * part.step + part.start) if fits else part


class Lowering:
    """One chain of steps, over the batches of one partition.

    `may_read[n]` says whether the code after the first `n` steps is sure to change no variable.
    Only then may those steps read one for a whole batch at once.
    """

    def __init__(self, steps: Sequence[Step], sources: Sources, may_read: Sequence[bool]) -> None:
        self._steps = steps
        self._sources = sources
        self._may_read = may_read
        self._batches = 0
        self._worth_trying = len(steps)

    def run(self, batch: Columnar) -> tuple[Columnar, int]:
        """The batch after some steps, and how many those were."""
        self._batches += 1
        # What failed may have been only a header, or a damaged line.
        if self._batches <= 2 or self._batches % _RETRY_EVERY == 0:
            self._worth_trying = len(self._steps)
        best = batch, 0
        try:
            with np.errstate(all="ignore"):
                for best in self._stopping_points(batch):  # noqa: B007
                    pass
        except Exception:
            pass  # Whatever it was, the functions themselves will meet it or settle it.
        records, done = best
        if not done or len(records):
            self._worth_trying = done
        return records.vector().compact() if done else batch, done

    def _stopping_points(self, batch: Columnar) -> Iterator[tuple[Vector, int]]:
        if not self._worth_trying:
            return
        interpreter = Interpreter(self._sources)
        records = source = batch.vector()
        for done, step in enumerate(self._steps[: self._worth_trying], 1):
            records = _after(step, records, interpreter)
            if records.mutable_parts > 1:
                raise NotLowered  # Two of them might be one list.
            is_over = not len(records)
            may_read = self._may_read[done] and not _holds_foreign_objects(records)
            if (may_read or not interpreter.has_read_variable) and (
                is_over or _is_worth_it(source, records)
            ):
                yield records, len(self._steps) if is_over else done
            if is_over:
                return


def _is_worth_it(source: Vector, result: Vector) -> bool:
    if result.nbytes > max(MAX_BYTES, 2 * source.nbytes) or _holds_documents(result):
        return False
    # Python makes a list or a document out of text sooner than we could hand it one.
    return bool(source.mutable_parts) or not result.mutable_parts or 2 * len(result) < len(source)


def _holds_documents(records: Vector) -> bool:
    """Beside a document, a record may hold one of its fields, which a copy would not share."""
    return any(isinstance(part, Documents) or _holds_documents(part) for part in records.parts)


def _holds_foreign_objects(records: Vector) -> bool:
    """Through their methods or contents, any function could reach a variable."""
    is_foreign = isinstance(records, Objects) and not records.is_plain
    return is_foreign or any(map(_holds_foreign_objects, records.parts))


def _after(step: Step, records: Vector, interpreter: Interpreter) -> Vector:
    rows = len(records)
    kind, function = step
    match kind:
        case Kind.MAP:
            return interpreter.record_of(function, records)
        case Kind.FILTER:
            kept = interpreter.truth(interpreter.call(function, [records], rows), rows)
            return records if kept.all() else records.take(np.flatnonzero(kept))
        case Kind.FLAT_MAP:
            return items_of(sequences.iterated(interpreter.call(function, [records], rows), rows))
        case Kind.KEY_BY:
            return Tuples(interpreter.record_of(function, records), records)
        case Kind.PAIR_WITH:
            return Tuples(records, spread(function, rows))
    if not isinstance(records, Tuples):
        raise NotLowered
    keys, values, *_ = records.fields
    match kind:
        case Kind.KEYS:
            return keys
        case Kind.VALUES:
            return values
        case Kind.MAP_VALUES:
            return Tuples(keys, interpreter.record_of(function, values))
        case Kind.FLAT_MAP_VALUES if not keys.mutable_parts:
            lists = sequences.iterated(interpreter.call(function, [values], rows), rows)
            items = items_of(lists)
            return Tuples(at_rows(keys, lists.owners), items)
    raise NotLowered
