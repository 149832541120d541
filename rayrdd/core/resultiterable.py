"""The values of one key, as `groupByKey` and `cogroup` give them."""

from collections.abc import Collection, Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class ResultIterable(Generic[T]):
    """Has a length, and can be read many times. The values of a huge group stay on disk."""

    # Pickle files name this class, so it must stay importable from there.
    __module__ = "rayrdd.resultiterable"
    __slots__ = ("data",)

    def __init__(self, data: Collection[T]) -> None:
        self.data = data

    @property
    def maxindex(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[T]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return ResultIterable, (self.data,)
