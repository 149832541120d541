"""A parameter's one declaration, from which its getter, setter, default and check all come."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from rayrdd.ml.param.converters import TypeConverters

if TYPE_CHECKING:
    from rayrdd.ml.param.params import Params

T = TypeVar("T")

NO_OWNER = "undefined"


class Param(Generic[T]):
    """A named setting. Read from an object, it belongs to that one, and is a key of its maps."""

    def __init__(
        self, parent: Any, name: str, doc: str, typeConverter: Callable[[Any], T] | None = None
    ) -> None:
        self.parent: str = parent.uid if parent else NO_OWNER
        self.name = str(name)
        self.doc = str(doc)
        self.typeConverter = typeConverter or TypeConverters.identity

    def __get__(self, owner: "Params | None", kind: type | None = None) -> Self:
        return self if owner is None else self._changed(parent=owner.uid)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Param) and (self.parent, self.name) == (other.parent, other.name)

    def __hash__(self) -> int:
        return hash((self.parent, self.name))

    def __str__(self) -> str:
        return f"{self.parent}__{self.name}"

    def __repr__(self) -> str:
        return f"Param(parent={self.parent!r}, name={self.name!r}, doc={self.doc!r})"

    def _changed(self, **attributes: Any) -> Self:
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **attributes)
        return changed


@dataclass(frozen=True)
class Between:
    """A range for a number, or for each of a list's."""

    low: float
    high: float = math.inf
    #: Whether each end is allowed, as in mathematics: "[]", "(]", "[)" or "()".
    ends: str = "[]"

    def __call__(self, value: Any) -> Any:
        for one in value if isinstance(value, list) else [value]:
            is_above = one > self.low or (one == self.low and self.ends[0] == "[")
            is_below = one < self.high or (one == self.high and self.ends[1] == "]")
            if not (is_above and is_below):
                raise ValueError(
                    f"It must be in {self.ends[0]}{self.low}, {self.high}{self.ends[1]}"
                )
        return value


class OneOf:
    """A choice among words, in any letter case."""

    def __init__(self, *choices: str) -> None:
        self._choices = {one.lower(): one for one in choices}

    def __call__(self, value: str) -> str:
        if value.lower() not in self._choices:
            raise ValueError(f"It must be one of {', '.join(self._choices.values())}")
        return self._choices[value.lower()]


POSITIVE = Between(0, ends="(]")
NOT_NEGATIVE = Between(0)
SHARE = Between(0, 1)


class Declared(Param[T]):
    """A parameter of a built-in class, which gets `getName` and `setName` from it.

    >>> class Trimmer(Params):
    ...     width = Declared("How much is kept.", TypeConverters.toInt, 10, POSITIVE)

    A default may be a function of the owner. `check` raises `ValueError`, or gives the value.
    """

    def __init__(
        self,
        doc: str,
        convert: Callable[[Any], T],
        default: "T | Callable[[Params], T] | None" = None,
        check: Callable[[T], T] | None = None,
    ) -> None:
        super().__init__(None, "", doc, convert)
        self.default = default
        self.check = check

    def having(self, default: T | None = None, check: Callable[[T], T] | None = None) -> Self:
        """For a subclass that gives a shared parameter a default or a check of its own."""
        return self._changed(
            default=self.default if default is None else default, check=check or self.check
        )

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

        def getter(self: Any) -> Any:
            return self.getOrDefault(name)

        def setter(self: Any, value: Any) -> Any:
            return self._set(**{name: value})

        setter.__annotations__["return"] = Self
        for verb, accessor in (("get", getter), ("set", setter)):
            accessor.__name__ = verb + name[0].upper() + name[1:]
            accessor.__qualname__ = f"{owner.__name__}.{accessor.__name__}"
            accessor.__module__, accessor.__doc__ = owner.__module__, self.doc
            if not hasattr(owner, accessor.__name__):
                setattr(owner, accessor.__name__, accessor)
