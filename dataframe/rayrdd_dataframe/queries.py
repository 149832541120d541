"""SQL queries as the parser produces them."""

from dataclasses import dataclass
from typing import Literal

from rayrdd_dataframe.errors import IllegalArgumentException
from rayrdd_dataframe.syntax import Call, Node, Order

JoinKind = Literal["inner", "left", "right", "full", "semi", "anti"]
SetOperator = Literal["union", "intersect", "except"]

VERSION_AS_OF, TIMESTAMP_AS_OF = "versionAsOf", "timestampAsOf"
"""Time travel is a `TableFunction` of a `Name` and a value. No other call's name has capitals."""


class Query:
    """Anything that gives rows."""


@dataclass(frozen=True)
class Table(Query):
    """A view or a CTE by name, or files as in parquet.`/path`."""

    parts: tuple[str, ...]


@dataclass(frozen=True)
class Values(Query):
    rows: tuple[tuple[Node, ...], ...]


@dataclass(frozen=True)
class TableFunction(Query):
    """`range(...)`, or a generator such as `explode(...)`, in FROM."""

    call: Call


@dataclass(frozen=True)
class Aliased(Query):
    """`(query) AS name(columns)`. A subquery in FROM that has no alias has no `name`."""

    query: Query
    name: str | None
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Join(Query):
    """A comma or CROSS JOIN is an inner join with no condition."""

    left: Query
    right: Query
    kind: JoinKind = "inner"
    on: Node | None = None
    using: tuple[str, ...] = ()
    natural: bool = False
    lateral: bool = False


@dataclass(frozen=True)
class LateralView(Query):
    source: Query
    generator: Call
    outer: bool
    name: str | None
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Pivot(Query):
    """Several keys are one struct. The columns that it does not name are grouped by."""

    source: Query
    aggregates: tuple[Node, ...]
    key: Node
    values: tuple[Node, ...]


@dataclass(frozen=True)
class Unpivot(Query):
    """Each of `groups` is the columns that fill `values` in one row, and perhaps its `label`."""

    source: Query
    label: str
    values: tuple[str, ...]
    groups: tuple[tuple[tuple[Node, ...], str | None], ...]
    keeps_nulls: bool


@dataclass(frozen=True)
class Sampled(Query):
    source: Query
    fraction: float
    seed: Node | None


@dataclass(frozen=True)
class Grouping:
    """GROUP BY. `sets` spells out ROLLUP, CUBE and GROUPING SETS as positions in `keys`."""

    keys: tuple[Node, ...] = ()
    sets: tuple[tuple[int, ...], ...] | None = None
    all: bool = False


@dataclass(frozen=True)
class Arrangement:
    """What may follow a query. CLUSTER BY is `distribute` and `sort_within` together."""

    order: tuple[Order, ...] = ()
    distribute: tuple[Node, ...] = ()
    sort_within: tuple[Order, ...] = ()
    limit: Node | None = None
    offset: Node | None = None


@dataclass(frozen=True)
class Select(Query):
    """Named windows have been written out in place."""

    items: tuple[Node, ...]
    source: Query | None = None
    where: Node | None = None
    grouping: Grouping | None = None
    having: Node | None = None
    qualify: Node | None = None
    distinct: bool = False
    hints: tuple[Call, ...] = ()
    arrangement: Arrangement = Arrangement()


@dataclass(frozen=True)
class SetOperation(Query):
    operator: SetOperator
    left: Query
    right: Query
    keep_repeats: bool


@dataclass(frozen=True)
class Arranged(Query):
    """ORDER BY, LIMIT and the like, after anything but a plain SELECT."""

    query: Query
    arrangement: Arrangement


@dataclass(frozen=True)
class Tolerance:
    """A relative error or a time that a query may take, and the confidence of its intervals."""

    error: float | None = None
    seconds: float | None = None
    confidence: float = 0.95

    def __post_init__(self) -> None:
        if (self.error is None) == (self.seconds is None):
            raise IllegalArgumentException("Give either an error or a time.")
        if self.seconds is not None and not self.seconds > 0:
            raise IllegalArgumentException(f"The time must be above 0, not {self.seconds:g}.")
        for name, share in ("error", self.error), ("confidence", self.confidence):
            if share is not None and not 0 < share < 1:
                raise IllegalArgumentException(
                    f"The {name} must be above 0% and below 100%, not {100 * share:g}%."
                )

    def __str__(self) -> str:
        bound = (
            f"ERROR WITHIN {100 * self.error:g}%"
            if self.error
            else f"WITHIN {self.seconds:g} SECONDS"
        )
        return f"{bound} AT CONFIDENCE {100 * self.confidence:g}%"


@dataclass(frozen=True)
class Approximate(Query):
    query: Query
    tolerance: Tolerance


@dataclass(frozen=True)
class With(Query):
    """Each of `tables` can read those before it."""

    tables: tuple[Aliased, ...]
    query: Query
    #: With RECURSIVE, each table's MAX RECURSION LEVEL, or 0 for the session's.
    levels: tuple[int, ...] | None = None
