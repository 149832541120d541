"""Variables that tasks add to and the driver reads."""

import copy
import itertools
import pickle
import threading
import weakref
from typing import Any, Generic, Self, TypeVar

from rayrdd.engine.task import current_task
from rayrdd.errors import PySparkRuntimeError

T = TypeVar("T")

_ids = itertools.count()
_on_driver: "weakref.WeakValueDictionary[int, Accumulator[Any]]" = weakref.WeakValueDictionary()


class AccumulatorParam(Generic[T]):
    """Subclass this to accumulate a type of your own."""

    def zero(self, value: T) -> T:
        """The neutral value with the same shape as `value`."""
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        """The sum of the two, for which `value1` may be changed."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[T]):
    """Accumulates with `+=`, starting from `zero_value`."""

    def __init__(self, zero_value: T) -> None:
        self.zero_value = zero_value

    def zero(self, value: T) -> T:
        return self.zero_value

    def addInPlace(self, value1: T, value2: T) -> T:
        value1 += value2  # type: ignore[operator]
        return value1


class Accumulator(Generic[T]):
    """A total that counts each partition once, however often its task is retried or rebuilt.

    >>> blank = sc.accumulator(0)
    >>> sc.parallelize(["a", "", ""]).foreach(lambda line: blank.add(not line))
    >>> blank.value
    2
    """

    def __init__(self, value: T, accum_param: AccumulatorParam[T]) -> None:
        self.aid = next(_ids)
        self.accum_param = accum_param
        self._value = value
        self._lock = threading.Lock()
        _on_driver[self.aid] = self

    @property
    def value(self) -> T:
        """The total so far. Only the driver can read or set it."""
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._value = value

    def add(self, term: T) -> None:
        self._add(term)  # Pickled as a bound method, `add` arrives in a task as this very function.

    def _add(self, term: T) -> None:
        with self._lock:  # The scheduler's thread adds the tasks' updates.
            self._value = self.accum_param.addInPlace(self._value, term)

    def __iadd__(self, term: T) -> Self:
        self._add(term)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        zero = self.accum_param.zero(copy.deepcopy(self._value))
        return _unpickle, (self.aid, zero, self.accum_param)

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value}>"


class _InTask(Accumulator[T]):
    """An accumulator as a task sees it. What is added goes into the task's report."""

    def __init__(self, aid: int, zero: T, accum_param: AccumulatorParam[T]) -> None:
        self.aid = aid
        self.accum_param = accum_param
        self._value = zero
        task = current_task()
        self._born_in = (task.spec.info.serial, task.scope) if task else (None, None)
        self._serial: int | None = None
        self._updates: dict[int, T] = {}

    @property
    def value(self) -> T:
        raise _driver_only()

    @value.setter
    def value(self, value: T) -> None:
        raise _driver_only()

    def _add(self, term: T) -> None:
        task = current_task()
        if task is None:
            return  # The driver's own accumulator is gone, so nobody could read the total.
        if task.spec.info.serial != self._serial:
            # One that lives in a broadcast value or a class serves many tasks.
            self._serial = task.spec.info.serial
            born_here = self._born_in[0] == self._serial
            self._updates = task.updates.setdefault(self._born_in[1] if born_here else None, {})
            if self.aid not in self._updates:
                self._updates[self.aid] = copy.deepcopy(self._value)
        self._updates[self.aid] = self.accum_param.addInPlace(self._updates[self.aid], term)


def apply_updates(pickled: bytes) -> None:
    """Add what one partition reported to the driver's accumulators."""
    for aid, update in pickle.loads(pickled).items():
        if (accumulator := _on_driver.get(aid)) is not None:
            accumulator.add(update)


def _unpickle(aid: int, zero: T, accum_param: AccumulatorParam[T]) -> Accumulator[T]:
    original = None if current_task() else _on_driver.get(aid)
    return _InTask(aid, zero, accum_param) if original is None else original


def _driver_only() -> PySparkRuntimeError:
    return PySparkRuntimeError(
        "A task can only add to an accumulator; its value is the driver's.", "VALUE_NOT_ACCESSIBLE"
    )
