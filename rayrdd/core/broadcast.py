"""Read-only values that are sent to each worker once."""

import pickle
import weakref
from functools import cached_property
from typing import IO, Any, Generic, TypeVar

import cloudpickle

from rayrdd.engine import closure
from rayrdd.engine.task import current_task
from rayrdd.errors import PySparkRuntimeError

T = TypeVar("T")

_on_driver: "weakref.WeakValueDictionary[int, closure.SharedValue]" = weakref.WeakValueDictionary()


class Broadcast(Generic[T]):
    """A copy of a value, taken when `SparkContext.broadcast` was called.

    >>> codes = sc.broadcast({"no": "Norway"})
    >>> sc.parallelize(["no"]).map(lambda code: codes.value[code]).collect()
    ['Norway']
    """

    def __init__(self, id: int, shared: closure.SharedValue | None) -> None:
        self._id = id
        self._shared = shared

    @classmethod
    def _of(cls, value: T) -> "Broadcast[T]":
        shared = closure.SharedValue(value)
        _on_driver[shared.id] = shared
        return cls(shared.id, shared)

    @cached_property
    def value(self) -> T:
        """The value. Tasks on one worker share it, so they must not change it."""
        task = current_task()
        if task and self._id in task.spec.shared:
            return task.shared_value(self._id)  # type: ignore[no-any-return]
        if self._shared and self._shared.contents:
            return closure.load(self._shared.contents.blocks)  # type: ignore[return-value]
        raise PySparkRuntimeError(
            f"Broadcast {self._id} is not available: it has been destroyed, or it did not reach "
            "this task through the variables of its function.",
            "BROADCAST_VARIABLE_NOT_LOADED",
        )

    def unpersist(self, blocking: bool = False) -> None:
        """Have workers drop their copies at their next task. They fetch it again if need be."""
        self._driver_side("unpersisted").release()

    def destroy(self, blocking: bool = False) -> None:
        """Free the value everywhere, for good."""
        self._driver_side("destroyed").destroy()

    def dump(self, value: T, f: IO[bytes]) -> None:
        """Pickle `value` into a file, and close it."""
        with f:
            cloudpickle.dump(value, f)

    def load(self, file: IO[bytes]) -> T:
        """Read what `dump` wrote."""
        return pickle.load(file)  # type: ignore[no-any-return]

    def load_from_path(self, path: str) -> T:
        with open(path, "rb") as file:
            return self.load(file)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._shared.attach() if self._shared else self._id,)

    def _driver_side(self, action: str) -> closure.SharedValue:
        if self._shared is None:
            raise PySparkRuntimeError(
                f"A broadcast can be {action} only on the driver.", "INVALID_BROADCAST_OPERATION"
            )
        return self._shared


def _unpickle(id: int) -> Broadcast[Any]:
    return Broadcast(id, _on_driver.get(id))
