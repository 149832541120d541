"""What a task of `applyInPandasWithState` runs: the user's function, for each key."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.decoding import decode
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.data.results import coerce
from rayrdd_dataframe.python.batches import Batch, Cut, batch_of, gathered, groups
from rayrdd_dataframe.python.forms import Arrow, Columns, vectors_of
from rayrdd_dataframe.python.function import PythonFunction
from rayrdd_dataframe.python.transforms import iterated
from rayrdd_dataframe.streaming.group_state import GroupState

_CHANGES_PER_BATCH = 1024


class _Stored(NamedTuple):
    key: Cut
    value: Any
    timeout: int | None


class _Change(NamedTuple):
    key: Cut
    value: Any
    timeout: int | None
    existed: bool
    kept: bool


@dataclass(frozen=True)
class GroupCalls:
    """A function over a partition of Arrow batches, in which the stored rows come first.

    It takes the function's columns, the keys, the state, its timeout, whether the row is new, and
    the keys' bytes. It gives the function's columns, and then those of `_Change`. A row has
    values for only one of the two.
    """

    function: PythonFunction
    given: T.StructType
    result: T.StructType
    columns: Columns
    keys: Columns
    clock: str
    now: int
    watermark: int | None
    #: Timeouts before this have come.
    deadline: int | None

    def __call__(self, batches: Iterable[Batch]) -> Iterator[Any]:
        arrow = Arrow(replace(self.function, form="arrow"))
        physical = (one for batch in batches for one in arrow.from_table(batch, self.given, False))
        for batch in gathered(self._results(physical), self.function.options.batch_rows):
            yield arrow.table_cutter(batch.columns, self.result, len(batch))(0, len(batch))

    def _results(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        form, schema = vectors_of(self.function), self.function.result
        assert isinstance(schema, T.StructType)
        frame, key_of = form.tables(self.columns), form.keys(self.keys)
        changes: list[_Change] = []
        for first, cuts, stored, timed_out in self._calls(batches):
            _, value, timeout = stored or (None, None, None)
            state = GroupState(value, timeout, timed_out, self.clock, self.now, self.watermark)
            for table in iterated(self.function.body(key_of(first), map(frame, cuts), state)):
                for batch in form.from_table(table, schema, is_group=True):
                    yield self._padded(batch.columns, 0)
            kept = state.exists or state._timeout is not None
            if (kept or stored) and (state._is_changed or state._timeout != timeout):
                changes.append(_Change(first, state._value, state._timeout, bool(stored), kept))
            if len(changes) == _CHANGES_PER_BATCH:
                yield self._as_batch(changes)
                changes = []
        if changes:
            yield self._as_batch(changes)

    def _calls(
        self, batches: Iterable[Batch]
    ) -> Iterator[tuple[Cut, Iterable[Cut], _Stored | None, bool]]:
        """Each key that has rows, and then each other one that has timed out."""
        stored: dict[bytes, _Stored] = {}

        def new_rows() -> Iterator[Batch]:
            for batch in batches:
                old = batch.slice(0, batch.columns[-2].false_count)
                values, timeouts, _, keys = old.columns[-4:]
                found = zip(
                    keys.to_pylist(), decode(values, self.given[-4].dataType), timeouts.to_pylist()
                )
                for at, (key, value, timeout) in enumerate(found):
                    stored[key] = _Stored(Cut(key, old, at, at + 1), value, timeout)
                yield batch.slice(old.num_rows)

        for key, cuts in groups(new_rows(), self.function.options.batch_rows):
            first = next(cuts)
            yield first, chain([first], cuts), stored.pop(key, None), False
        for one in stored.values():
            if None not in (one.timeout, self.deadline) and one.timeout < self.deadline:  # type: ignore[operator]
                yield one.key, [one.key._replace(stop=one.key.start)], one, True

    def _as_batch(self, changes: Sequence[_Change]) -> Batch:
        cuts, *others = zip(*changes)
        keys = [
            pa.concat_arrays([cut.batch.column(at).slice(cut.start, 1) for cut in cuts])
            for at in self.keys.positions
        ]
        fields = self.result.fields[-len(others) :]
        arrays = [*keys, *map(coerce, map(list, others), fields)]
        return self._padded(arrays, len(self.result) - len(arrays))

    def _padded(self, arrays: Sequence[pa.Array], first: int) -> Batch:
        """A batch of the result, with these columns from a position on, and nulls elsewhere."""
        rows = len(arrays[0])
        columns = [pa.nulls(rows, arrow_type(field.dataType)) for field in self.result]
        columns[first : first + len(arrays)] = arrays
        return batch_of(columns, rows)
