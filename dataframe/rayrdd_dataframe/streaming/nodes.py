"""What the plan of a stream has that no other plan does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.expressions import Attribute, Expr
from rayrdd_dataframe.plan import Plan, Scan, Transform, Unary
from rayrdd_dataframe.sources import Source

Mode = Literal["append", "update", "complete"]


class Unbounded(Source):
    """Rows that keep coming. Each batch puts a source of its own rows in this one's place."""

    @property
    def rows(self) -> float:
        refuse_action()

    @property
    def size(self) -> float:
        refuse_action()

    @property
    def partitions(self) -> int:
        refuse_action()


@dataclass(frozen=True, eq=False)
class Watermark(Unary):
    """The promise that no row comes more than `delay` milliseconds behind the latest `time`."""

    time: Attribute
    delay: int

    @property
    def expressions(self) -> Sequence[Expr]:
        return (self.time,)


@dataclass(frozen=True, eq=False)
class Observed(Unary):
    """Each batch's progress has some aggregates of these rows, under `name`."""

    name: str
    columns: tuple[Attribute, ...]
    #: Gives the aggregates' row, for a plan of one batch's `columns`.
    measure: Callable[[Plan], object]

    @property
    def expressions(self) -> Sequence[Expr]:
        return self.columns


@dataclass(frozen=True, eq=False)
class Deduplication(Unary):
    """Its child is a grouping that keeps each key's first row, which can be given at once."""

    #: Its event times, which pruning must leave so that late rows can be told.
    times: tuple[Attribute, ...] = ()
    #: Whether a key is forgotten one delay after its first row.
    within_watermark: bool = False

    @property
    def expressions(self) -> Sequence[Expr]:
        return self.times


@dataclass(frozen=True, eq=False, kw_only=True)
class TransformWithState(Transform):
    """A function over the groups of one input, which keeps a value for each between batches."""

    state: T.StructType
    mode: Mode
    #: One of the names in `GroupStateTimeout`.
    timeout: str


@dataclass(frozen=True, eq=False)
class Static(Plan):
    """A part of the query that reads no stream. Rules pass it by, so that it finds its caches."""

    plan: Plan

    @property
    def output(self) -> tuple[Attribute, ...]:
        return self.plan.output


def is_streaming(plan: Plan) -> bool:
    stack, seen = [plan], {plan}
    while stack:
        # A scan of a table would list its files if it were asked for its source.
        if type(node := stack.pop()) is Scan and isinstance(node.source, Unbounded):
            return True
        stack += (unseen := [child for child in node.children if child not in seen])
        seen.update(unseen)
    return False


def refuse_action() -> NoReturn:
    raise AnalysisException("A streaming DataFrame runs only through writeStream.start().")


def cannot_stream(what: str, instead: str = "") -> AnalysisException:
    return AnalysisException(f"{what} cannot be streamed. {instead}".strip())
