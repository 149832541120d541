"""PySpark's classes that rayrdd lacks can be imported, so only a program that uses one fails."""

from typing import Any

from rayrdd_dataframe.marks import Unsupported


class _AbsentClass(Unsupported, type):
    """A class, so that `isinstance` takes it, and a mark, so that `rayrdd check` finds its uses."""

    def __init__(cls, name: str, *_: Any) -> None:
        Unsupported.__init__(cls, cls.__doc__ or cls.__mro__[1].__doc__ or "", name)
        cls.load = cls.read = Unsupported.raising(cls.error())


class Absent(metaclass=_AbsentClass):
    """Making or loading a subclass raises. Its docstring, or its parent's, is the advice."""
