"""What a task is asked to do to records, whether it then runs Python or works on vectors."""

import operator
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

from rayrdd.core.lowering.source import Sources, sources_of


class Kind(Enum):
    """What a step does to the record `x` with its function `{f}`, as lines of a loop's body."""

    MAP = ("x = {f}(x)",)
    FILTER = ("if not {f}(x): continue",)
    FLAT_MAP = ("for x in {f}(x):",)
    MAP_VALUES = ("key = x[0]", "x = x[1]", "x = (key, {f}(x))")
    FLAT_MAP_VALUES = ("{f}_key = x[0]", "x = x[1]", "for x in {f}(x):", "x = ({f}_key, x)")
    KEY_BY = ("x = ({f}(x), x)",)
    KEYS = ("x = x[0]",)
    VALUES = ("x = x[1]",)
    #: Has a constant in place of a function.
    PAIR_WITH = ("x = (x, {f})",)
    # The rest take a whole partition: ours as it comes, a user's as an ordinary iterable.
    OPERATOR = "operator"
    INDEXED_OPERATOR = "indexed operator"
    PARTITION = "partition"
    INDEXED_PARTITION = "indexed partition"

    @property
    def is_per_record(self) -> bool:
        return isinstance(self.value, tuple)


class Step(NamedTuple):
    kind: Kind
    function: Any = None


class Combiner(NamedTuple):
    """How a key's first value starts its total, and how the others join it.

    With no `create` the first value is the total, and with no `merge` the others are dropped.
    """

    create: Callable[[Any], Any] | None
    merge: Callable[[Any, Any], Any] | None
    sources: Sources

    @classmethod
    def of(cls, create: Any = ..., merge: Any = ...) -> "Combiner":
        # A user's None, or a callable that is false, must be called all the same.
        create, merge = (
            None if given is ... else given or partial(operator.call, given)
            for given in (create, merge)
        )
        return cls(create, merge, sources_of([create, merge]))


class Gathering(Enum):
    """What is made of the values that each key has on one side or several."""

    GROUP = auto()
    COGROUP = auto()
    JOIN = auto()
    LEFT_JOIN = auto()
    RIGHT_JOIN = auto()
    FULL_JOIN = auto()
    SUBTRACT = auto()
    INTERSECT = auto()

    @property
    def keeps_left(self) -> bool:
        return self in (Gathering.LEFT_JOIN, Gathering.FULL_JOIN)

    @property
    def keeps_right(self) -> bool:
        return self in (Gathering.RIGHT_JOIN, Gathering.FULL_JOIN)
