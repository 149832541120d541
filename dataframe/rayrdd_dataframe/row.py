"""`Row`: a tuple whose values can be reached by name."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, Self

from rayrdd_dataframe.errors import (
    PySparkAttributeError,
    PySparkKeyError,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
)

_item = tuple.__getitem__


class Row(tuple[Any, ...]):
    """A record with named fields.

    >>> row = Row(city="Oslo", rain=763)
    >>> row.city, row["rain"]
    ('Oslo', 763)
    >>> Row("city", "rain")("Lima", 16)
    Row(city='Lima', rain=16)
    """

    # Pickle files name this class and `named_row`, so both must stay importable from there.
    __module__ = "rayrdd.sql.types"
    __fields__: Sequence[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if args and kwargs:
            raise PySparkValueError(
                "A Row takes values by position or by name, not both.", "CANNOT_SET_TOGETHER"
            )
        row = super().__new__(cls, kwargs.values() if kwargs else args)
        if kwargs:
            row.__dict__["__fields__"] = list(kwargs)
        return row

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        """The fields as a dict; with `recursive`, nested rows become dicts too."""
        if "__fields__" not in self.__dict__:
            raise PySparkTypeError("A Row without field names has no dict.", "CANNOT_CONVERT_TYPE")
        return dict(zip(self.__fields__, map(_plain, self) if recursive else self))

    def __call__(self, *values: Any) -> "Row":
        """A row that takes this one's values as its field names."""
        if len(values) > len(self):
            raise PySparkValueError(
                f"{self!r} names {len(self)} fields, but got {len(values)} values.",
                "TOO_MANY_VALUES",
            )
        return named_row(self, values)

    def __contains__(self, item: object) -> bool:
        fields = self.__dict__.get("__fields__")
        return super().__contains__(item) if fields is None else item in fields

    def __getitem__(self, item: Any) -> Any:
        if not isinstance(item, str):
            return _item(self, item)
        try:
            return _item(self, self.__fields__.index(item))
        except IndexError:
            raise PySparkKeyError(item) from None
        except ValueError:
            raise PySparkValueError(item) from None

    def __getattr__(self, name: str) -> Any:
        try:
            value = _item(self, self.__dict__["__fields__"].index(name))
        except (KeyError, ValueError, IndexError):
            raise PySparkAttributeError(
                f"This Row has no field `{name}`.", "ATTRIBUTE_NOT_SUPPORTED"
            ) from None
        if not name.startswith("_"):
            setattr(Row, name, _Shortcut(name))
        return value

    def __dir__(self) -> Iterable[str]:
        return [name for name in super().__dir__() if type(vars(Row).get(name)) is not _Shortcut]

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "__fields__":
            raise PySparkRuntimeError("A Row is read-only.", "READ_ONLY")
        # Collected rows share one attribute dict, so it is replaced and never changed.
        super().__setattr__("__dict__", {name: value})

    def __reduce__(self) -> tuple[Any, ...]:
        if "__fields__" in self.__dict__:
            return named_row, (self.__fields__, tuple(self))
        return Row, tuple(self)

    def __repr__(self) -> str:
        if "__fields__" in self.__dict__:
            fields = (f"{name}={value!r}" for name, value in zip(self.__fields__, self))
            return f"Row({', '.join(fields)})"
        return f"<Row({', '.join(map(repr, self))})>"


class _Shortcut:
    """Finds a field that has been asked for before.

    Python calls `__getattr__` only after it has raised an error, which is most of the cost.
    """

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, row: Any, _: object = None) -> Any:
        try:
            return _item(row, row.__fields__.index(self._name))
        except (AttributeError, ValueError, IndexError):
            raise AttributeError(self._name) from None


def named_row(fields: Sequence[str], values: Sequence[Any]) -> Row:
    """A row with the given field names."""
    row = tuple.__new__(Row, values)
    row.__dict__["__fields__"] = fields
    return row


named_row.__module__ = Row.__module__


def named_rows(fields: Sequence[str], records: Iterable[tuple[Any, ...]]) -> list[Row]:
    rows: list[Any] = list(map(tuple.__new__, repeat(Row), records))
    # One attribute dict serves all of the rows, which halves their time and memory.
    deque(map(vars(Row)["__dict__"].__set__, rows, repeat({"__fields__": fields})), maxlen=0)
    return rows


def _plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value
